"""Plain git, with its failures as errors that name the cause."""

import os
import subprocess
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.model.wording import one_line
from flybridge.repo import git_process


def git(
    cwd: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b"", ok: Collection[int] = (0,)
) -> str:
    """Its output, in which bytes that are not UTF-8 are surrogates, as in Python's file names."""
    return git_with_warnings(cwd, *arguments, env=env, stdin=stdin, ok=ok)[0]


def git_with_warnings(
    cwd: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b"", ok: Collection[int] = (0,)
) -> tuple[str, bool]:
    """Its output, and whether it warned of anything."""
    try:
        done = git_process.run(cwd, arguments, env, stdin)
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


def ended(lines: Iterable[str]) -> bytes:
    """The input of one."""
    return b"".join(os.fsencode(line) + b"\0" for line in lines)
