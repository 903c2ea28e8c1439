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
    """Run git and return its output. Raises GitError unless the exit status is in `ok`.

    Bytes that are not UTF-8 become surrogates, as in Python's file names.
    """
    return git_with_warnings(cwd, *arguments, env=env, stdin=stdin, ok=ok)[0]


def git_with_warnings(
    cwd: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b"", ok: Collection[int] = (0,)
) -> tuple[str, bool]:
    """Run git as `git` does, and return its output and whether it wrote anything to stderr."""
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
    """Split the NUL-terminated output of a git command that was given `-z`."""
    return output.split("\0")[:-1]


def nul_terminated(lines: Iterable[str]) -> bytes:
    """Join lines into the NUL-terminated input of a git command that is given `-z`."""
    return b"".join(os.fsencode(line) + b"\0" for line in lines)
