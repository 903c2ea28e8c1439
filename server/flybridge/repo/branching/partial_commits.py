"""Committing given contents, while the working tree and the rest of the index stay as they are.

It goes as `git commit --only` does: the index is locked throughout, and the commit is made from a copy of it.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import system
from flybridge.model.contents import LINK, File
from flybridge.model.errors import ConflictError, GitError
from flybridge.repo.git import ended, entries, git
from flybridge.repo.repository import opened
from flybridge.repo.snapshotting.file_contents import Files, storing

_UNDER_WAY = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


class Contents(NamedTuple):
    committed: Files
    staged: Files  # the same files, as the index is to have them afterwards


class Commit(NamedTuple):
    id: str
    altered: list[str]  # the files that the person's hooks changed or added


def head_of(checkout: Path) -> str:
    return git(checkout, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)).strip()


def commit(checkout: Path, contents_on: Callable[[str], Contents], message: str) -> Commit:
    """`contents_on` is given the last commit, if there is one, once nobody else can commit."""
    for file, operation in _UNDER_WAY.items():
        if _git_path(checkout, file).exists():
            raise ConflictError(f"A {operation} is under way in {checkout}. Finish or abort it first.")
    index = _git_path(checkout, "index")
    with _locked(index) as lock, tempfile.TemporaryDirectory(prefix="flybridge-", dir=index.parent) as scratch:
        head = head_of(checkout)
        contents = contents_on(head)
        for_commit, afterwards = Path(scratch, "commit"), Path(scratch, "afterwards")
        for copy in (for_commit, afterwards) if index.exists() else ():
            shutil.copy2(index, copy)
        in_index(checkout, for_commit, "read-tree", *(["--reset", head] if head else ["--empty"]))
        enter(checkout, for_commit, contents.committed)
        enter(checkout, afterwards, contents.staged)
        meant = in_index(checkout, for_commit, "write-tree").strip()
        with opened(checkout) as repo, repo.git.custom_environment(GIT_INDEX_FILE=str(for_commit)):
            try:
                repo.git.commit("--cleanup=whitespace", message=message, quiet=True)
            except GitError as error:
                raise GitError(f"Nothing was committed: {str(error).rstrip('.')}.{_advice(checkout)}") from error
        altered = _follow_hooks(checkout, afterwards, meant)
        shutil.copy2(afterwards, lock)
        system.replace(lock, index)
    return Commit(head_of(checkout), altered)


def enter(checkout: Path, index: Path, files: Files) -> None:
    gone = [path for path, file in files.items() if not file]
    lines = [f"{file.mode} {_object(checkout, index, path, file)}\t{path}" for path, file in files.items() if file]
    in_index(checkout, index, "update-index", "-z", "--force-remove", "--stdin", stdin=ended(gone))
    in_index(checkout, index, "update-index", "-z", "--add", "--replace", "--index-info", stdin=ended(lines))


def _advice(checkout: Path) -> str:
    has_hook = _git_path(checkout, "hooks/commit-msg").exists()
    return " If a hook objects to the message, give one with -m." * has_hook


def _object(checkout: Path, index: Path, path: str, file: File) -> str:
    """As in `git add`, a file that was committed with carriage returns keeps them."""
    ends = (
        in_index(checkout, index, "--literal-pathspecs", "ls-files", "--eol", "--", path)
        if b"\r" in file.content
        else ""
    )
    as_it_is = file.mode == LINK or ends.startswith(("i/crlf", "i/mixed"))
    return git(checkout, *storing(path, as_it_is=as_it_is), stdin=file.content).strip()


def _follow_hooks(checkout: Path, index: Path, meant: str) -> list[str]:
    """What a hook changed in the commit would otherwise look like a staged change that takes it back."""
    altered = entries(git(checkout, "diff-tree", "-r", "-z", "--name-only", meant, "HEAD"))
    staged = entries(in_index(checkout, index, "diff-index", "--cached", "-z", "--name-only", meant))
    if unstaged := sorted(set(altered) - set(staged)):
        reset = ("--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD")
        in_index(checkout, index, *reset, stdin=ended(unstaged))
    return altered


@contextmanager
def _locked(index: Path) -> Iterator[Path]:
    lock = index.with_name(f"{index.name}.lock")
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        raise ConflictError(f"Another git command is running, or left {lock} behind. Try again.") from None
    try:
        yield lock
    except BaseException:
        with suppress(FileNotFoundError):
            lock.unlink()
        raise


def in_index(checkout: Path, index: Path, *arguments: str, stdin: bytes = b"") -> str:
    return git(checkout, "-c", "core.splitIndex=false", *arguments, env={"GIT_INDEX_FILE": str(index)}, stdin=stdin)


def _git_path(checkout: Path, name: str) -> Path:
    return checkout / git(checkout, "rev-parse", "--git-path", name).strip()
