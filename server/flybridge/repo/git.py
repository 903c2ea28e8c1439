"""Running git."""

import os
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.model.wording import one_line

_TIMEOUT_SECONDS = 300
_SETTINGS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "gc.auto=0")
# Set when we are run from a git hook. They would point every call at that hook's repository.
_INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX"),
    "GIT_LITERAL_PATHSPECS",
)


def git(
    cwd: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b"", ok: Collection[int] = (0,)
) -> str:
    """Its output, in which bytes that are not UTF-8 are surrogates, as in Python's file names.

    It takes no optional lock, so it never gets in the way of the person's own git.
    """
    inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    try:
        done = subprocess.run(
            ["git", *_SETTINGS, *arguments],
            cwd=cwd,
            env={**inherited, "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **(env or {})},
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git could not run in {cwd}: {one_line(str(error), 400)}.") from error
    if done.returncode not in ok:
        cause = one_line((done.stderr or done.stdout).decode(errors="replace"), 400)
        raise GitError(f"git failed in {cwd}: {cause}")
    return done.stdout.decode(errors="surrogateescape")


def entries(output: str) -> list[str]:
    """The output of a command that was given `-z`."""
    return output.split("\0")[:-1]


def is_checkout(folder: Path) -> bool:
    """A worktree's or a submodule's `.git` is a file. A `.git` folder without a HEAD is nothing to git."""
    return os.path.isfile(folder / ".git") or os.path.lexists(folder / ".git" / "HEAD")
