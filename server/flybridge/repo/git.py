"""The one runner of plain git, and the terms on which every git call is made."""

import os
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.model.wording import one_line

TIMEOUT_SECONDS = 300
SETTINGS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "gc.auto=0")
# Without optional locks, we never get in the way of the person's own git.
ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
# Set when we are run from a git hook. They would point every call at that hook's repository.
INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX"),
    "GIT_LITERAL_PATHSPECS",
)


def git(
    cwd: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b"", ok: Collection[int] = (0,)
) -> str:
    """Its output, in which bytes that are not UTF-8 are surrogates, as in Python's file names."""
    return git_with_warnings(cwd, *arguments, env=env, stdin=stdin, ok=ok)[0]


def git_with_warnings(
    cwd: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b"", ok: Collection[int] = (0,)
) -> tuple[str, bool]:
    """Its output, and whether it warned of anything."""
    inherited = {name: os.environ.get(name, "") for name in os.environ if name not in INHERITED}
    try:
        done = subprocess.run(
            ["git", *SETTINGS, *arguments],
            cwd=cwd,
            env={**inherited, **ENVIRONMENT, **(env or {})},
            input=stdin,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise could_not_run(cwd, error) from error
    if done.returncode not in ok:
        raise failed(cwd, done.stderr or done.stdout or b"exit status %d, with no message." % done.returncode)
    return done.stdout.decode(errors="surrogateescape"), bool(done.stderr)


def could_not_run(cwd: Path, cause: object) -> GitError:
    return GitError(f"git could not run in {cwd}: {one_line(str(cause), 400)}.")


def failed(cwd: Path, output: bytes) -> GitError:
    return GitError(f"git failed in {cwd}: {one_line(output.decode(errors='replace'), 400)}")


def entries(output: str) -> list[str]:
    """The output of a command that was given `-z`."""
    return output.split("\0")[:-1]
