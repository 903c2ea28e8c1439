"""Committing given contents, while the working tree and the rest of the index stay as they are.

It goes as `git commit --only` does: the index is locked throughout, and the commit is made from a copy of it. The
contents are staged before that, so at no moment does the index hold a change that would take the commit back.

A file in the folder `notes` says that a commit is under way, and its process keeps that note locked.
If it is killed, `finish_interrupted` puts the index right and removes the lock.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from flybridge import system
from flybridge.model.contents import LINK, File
from flybridge.model.errors import ConflictError, GitError
from flybridge.repo.git import ended, entries, git
from flybridge.repo.repository import opened
from flybridge.repo.snapshots.file_contents import Files, storing

_NOTE = "commit-"
_UNDER_WAY = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


class Contents(NamedTuple):
    committed: Files
    staged: Files  # the same files, as the index is to have them afterwards


class Commit(NamedTuple):
    id: str
    altered: list[str]  # the files that the person's hooks changed or added


def head_of(checkout: Path) -> str:
    return git(checkout, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)).strip()


def count_files(checkout: Path, commit: str) -> int:
    """Return how many files a commit changes, where a rename is one."""
    return len(entries(git(checkout, "diff-tree", "-r", "-z", "-M", "--root", "--no-commit-id", "--name-only", commit)))


class _Attempt(NamedTuple):
    """The files of one commit. All but the lock are in a folder of its own, beside the index."""

    checkout: Path
    real_index: Path
    token: str

    @property
    def lock(self) -> Path:
        return self.real_index.with_name(f"{self.real_index.name}.lock")

    def file(self, name: str = "") -> Path:
        return self.real_index.parent / f"flybridge-{self.token}" / name


def commit(checkout: Path, notes: Path, contents_on: Callable[[str], Contents], message: str) -> Commit:
    """Make the commit. `contents_on` is given the last commit, if there is one, once nobody else can commit."""
    for file, operation in _UNDER_WAY.items():
        if _git_path(checkout, file).exists():
            raise ConflictError(f"A {operation} is under way in {checkout}. Finish or abort it first.")
    finish_interrupted(notes)
    attempt = _Attempt(checkout, _git_path(checkout, "index"), os.urandom(8).hex())
    note = notes / f"{_NOTE}{attempt.token}"
    notes.parent.mkdir(exist_ok=True)
    notes.mkdir(exist_ok=True)
    failure = None
    with _holding(note):
        try:
            note.write_bytes(os.fsencode(os.path.relpath(checkout, notes)))
            _lock_index(attempt)
            _stage(attempt, contents_on)
            with opened(checkout) as repo, repo.git.custom_environment(GIT_INDEX_FILE=str(attempt.file("commit"))):
                try:
                    repo.git.commit("--cleanup=whitespace", message=message, quiet=True)
                except GitError as error:
                    failure = error  # a post-commit hook may have been interrupted, and then the commit stands
        finally:
            made = _settle(attempt)
            note.unlink(missing_ok=True)
    if made is None:
        raise GitError(f"Nothing was committed: {str(failure).rstrip('.')}.{_advice(checkout)}") from failure
    return made


def finish_interrupted(notes: Path) -> None:
    """Settle each commit whose process was killed. One whose git still runs is left for later."""
    for note in notes.glob(f"{_NOTE}*"):
        with suppress(Timeout, FileNotFoundError), _holding(note):
            named = note.read_bytes()  # nothing, if it was killed as it began
            if named and (checkout := (notes / os.fsdecode(named)).resolve()).is_dir():
                attempt = _Attempt(checkout, _git_path(checkout, "index"), note.name.removeprefix(_NOTE))
                if _is_in_use(attempt):
                    continue
                _settle(attempt)
            note.unlink()


@contextmanager
def _holding(note: Path) -> Iterator[None]:
    """Hold a lock that the system frees when this process dies. Raises Timeout if another process has it."""
    lock_file = note.with_name(f".{note.name}.lock")
    with FileLock(lock_file, timeout=0):
        try:
            yield
        finally:
            if not note.exists():
                with suppress(OSError):  # Windows deletes it as it is released
                    lock_file.unlink()


def _lock_index(attempt: _Attempt) -> None:
    """Take git's own lock. It holds the token, by which it is later known to be ours."""
    attempt.file().mkdir()
    attempt.file("lock").write_text(attempt.token, encoding="utf-8")
    try:
        try:
            os.link(attempt.file("lock"), attempt.lock)  # so that it never exists without the token
        except OSError:  # a file system may have no hard links
            with attempt.lock.open("x", encoding="utf-8") as lock:
                lock.write(attempt.token)
    except FileExistsError:
        raise ConflictError(f"Another git command is running, or left {attempt.lock} behind. Try again.") from None


def _stage(attempt: _Attempt, contents_on: Callable[[str], Contents]) -> None:
    """Make the index from which git is to commit, and stage the same lines in the real one."""
    checkout, head = attempt.checkout, head_of(attempt.checkout)
    contents = contents_on(head)
    for name in ("commit", "staged", "before") if attempt.real_index.exists() else ():
        shutil.copy2(attempt.real_index, attempt.file(name))
    in_index(checkout, attempt.file("commit"), "read-tree", *(["--reset", head] if head else ["--empty"]))
    enter(checkout, attempt.file("commit"), contents.committed)
    enter(checkout, attempt.file("staged"), contents.staged)
    meant = in_index(checkout, attempt.file("commit"), "write-tree").strip()
    attempt.file("draft").write_text(json.dumps([head, meant]), encoding="utf-8")
    system.replace(attempt.file("draft"), attempt.file("plan"))
    system.replace(attempt.file("staged"), attempt.real_index)


def _settle(attempt: _Attempt) -> Commit | None:
    """Bring the index in line with whether the commit was made, and let go of it. Returns the commit, if it was."""
    made = None
    is_ours = attempt.lock.is_file() and attempt.lock.read_bytes() == attempt.token.encode()
    if attempt.file("plan").exists():
        head, meant = json.loads(attempt.file("plan").read_bytes())
        if (now := head_of(attempt.checkout)) != head:
            made = Commit(now, entries(git(attempt.checkout, "diff-tree", "-r", "-z", "--name-only", meant, now)))
            if is_ours:
                _follow_hooks(attempt, meant, made.altered)
        elif is_ours and attempt.file("before").exists():
            shutil.copy2(attempt.file("before"), attempt.file("draft"))
            system.replace(attempt.file("draft"), attempt.real_index)
        elif is_ours:
            attempt.real_index.unlink(missing_ok=True)  # there was none
    if is_ours:
        attempt.lock.unlink()
    shutil.rmtree(attempt.file(), ignore_errors=True)
    return made


def _is_in_use(attempt: _Attempt) -> bool:
    """Return whether the attempt's git has outlived the process that started it."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError, SystemError):  # it has ended, or is not ours to look at
            is_git = Path(process.name()).stem == "git"
            if is_git and attempt.token in process.environ().get("GIT_INDEX_FILE", ""):
                return True
    return False


def enter(checkout: Path, index: Path, files: Files) -> None:
    gone = [path for path, file in files.items() if not file]
    lines = [f"{file.mode} {_object(checkout, index, path, file)}\t{path}" for path, file in files.items() if file]
    in_index(checkout, index, "update-index", "-z", "--force-remove", "--stdin", stdin=ended(gone))
    in_index(checkout, index, "update-index", "-z", "--add", "--replace", "--index-info", stdin=ended(lines))


def _advice(checkout: Path) -> str:
    has_hook = _git_path(checkout, "hooks/commit-msg").exists()
    return " If a hook objects to the message, give one with -m." if has_hook else ""


def _object(checkout: Path, index: Path, path: str, file: File) -> str:
    """As in `git add`, a file that was committed with carriage returns keeps them."""
    ends = (
        in_index(checkout, index, "--literal-pathspecs", "ls-files", "--eol", "--", path)
        if b"\r" in file.content
        else ""
    )
    as_it_is = file.mode == LINK or ends.startswith(("i/crlf", "i/mixed"))
    return git(checkout, *storing(path, as_it_is=as_it_is), stdin=file.content).strip()


def _follow_hooks(attempt: _Attempt, meant: str, altered: list[str]) -> None:
    """Stage what a hook changed in the commit. It would otherwise look like a staged change that takes that back."""
    if not altered:
        return
    checkout, index = attempt.checkout, attempt.file(f"followed-{os.getpid()}")
    shutil.copy2(attempt.real_index, index)
    staged = entries(in_index(checkout, index, "diff-index", "--cached", "-z", "--name-only", meant))
    if unstaged := sorted(set(altered) - set(staged)):
        reset = ("--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD")
        in_index(checkout, index, *reset, stdin=ended(unstaged))
        system.replace(index, attempt.real_index)


def in_index(checkout: Path, index: Path, *arguments: str, stdin: bytes = b"") -> str:
    return git(checkout, "-c", "core.splitIndex=false", *arguments, env={"GIT_INDEX_FILE": str(index)}, stdin=stdin)


def _git_path(checkout: Path, name: str) -> Path:
    return checkout / git(checkout, "rev-parse", "--git-path", name).strip()
