"""Committing given contents, while the working tree and the rest of the index stay as they are.

It works like `git commit --only`: the index is locked throughout, and the commit is made from a copy of it. The
contents are first staged in the real index too, so that index never holds a change that would revert the commit.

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
from flybridge.repo.git import entries, git, nul_terminated
from flybridge.repo.repository import opened
from flybridge.repo.snapshots.file_contents import Files, hash_object_arguments

_NOTE = "commit-"
_UNDER_WAY = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


class Contents(NamedTuple):
    committed: Files
    staged: Files  # the same files, as the index is to have them afterwards


class Commit(NamedTuple):
    id: str
    altered: list[str]  # the files that the person's hooks changed or added


def head_of(checkout: Path) -> str:
    """Return the id of the checkout's last commit, or an empty string if it has none."""
    return git(checkout, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)).strip()


def count_files(checkout: Path, commit: str) -> int:
    """Return how many files a commit changes. A rename counts as one file."""
    return len(entries(git(checkout, "diff-tree", "-r", "-z", "-M", "--root", "--no-commit-id", "--name-only", commit)))


class _Attempt(NamedTuple):
    """The paths that one attempt to commit uses. All but the lock are in a temporary folder beside the index."""

    checkout: Path
    real_index: Path
    token: str

    @property
    def lock(self) -> Path:
        return self.real_index.with_name(f"{self.real_index.name}.lock")

    def file(self, name: str = "") -> Path:
        return self.real_index.parent / f"flybridge-{self.token}" / name


def commit(checkout: Path, notes: Path, contents_on: Callable[[str], Contents], message: str) -> Commit:
    """Commit the contents that `contents_on` returns, and return the new commit.

    `contents_on` is called once the index is locked, so that nobody else can commit. It gets the id of the last commit,
    or an empty string if there is none.
    """
    for file, operation in _UNDER_WAY.items():
        if git_path(checkout, file).exists():
            raise ConflictError(f"A {operation} is under way in {checkout}. Finish or abort it first.")
    finish_interrupted(notes)
    attempt = _Attempt(checkout, git_path(checkout, "index"), os.urandom(8).hex())
    note = notes / f"{_NOTE}{attempt.token}"
    notes.parent.mkdir(exist_ok=True)
    notes.mkdir(exist_ok=True)
    failure = None
    with _note_locked(note):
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
    """Clean up after each commit whose process was killed. A commit whose git is still running is left for later."""
    for note in notes.glob(f"{_NOTE}*"):
        with suppress(Timeout, FileNotFoundError), _note_locked(note):
            named = note.read_bytes()  # the checkout's path; empty if the process was killed as it began
            if named and (checkout := (notes / os.fsdecode(named)).resolve()).is_dir():
                attempt = _Attempt(checkout, git_path(checkout, "index"), note.name.removeprefix(_NOTE))
                if _is_in_use(attempt):
                    continue
                _settle(attempt)
            note.unlink()


@contextmanager
def _note_locked(note: Path) -> Iterator[None]:
    """Hold the note's lock, which the system frees if this process dies. Raises Timeout if another process has it."""
    lock_file = note.with_name(f".{note.name}.lock")
    with FileLock(lock_file, timeout=0):
        try:
            yield
        finally:
            if not note.exists():
                with suppress(OSError):  # Windows deletes it as it is released
                    lock_file.unlink()


def _lock_index(attempt: _Attempt) -> None:
    """Take git's own `index.lock`. The attempt's token is written into it, so that it can be recognised as ours."""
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
    """Build the temporary index from which git will commit, and stage the same lines in the real index."""
    checkout, head = attempt.checkout, head_of(attempt.checkout)
    contents = contents_on(head)
    if attempt.real_index.exists():
        for name in ("commit", "staged", "before"):
            shutil.copy2(attempt.real_index, attempt.file(name))
    if head:
        in_index(checkout, attempt.file("commit"), "read-tree", "--reset", head)
    else:
        in_index(checkout, attempt.file("commit"), "read-tree", "--empty")
    put_in_index(checkout, attempt.file("commit"), contents.committed)
    put_in_index(checkout, attempt.file("staged"), contents.staged)
    planned_tree = in_index(checkout, attempt.file("commit"), "write-tree").strip()
    attempt.file("draft").write_text(json.dumps([head, planned_tree]), encoding="utf-8")
    system.replace(attempt.file("draft"), attempt.file("plan"))
    system.replace(attempt.file("staged"), attempt.real_index)


def _settle(attempt: _Attempt) -> Commit | None:
    """End an attempt and unlock the index. Returns the commit, or None if none was made.

    Without a commit, the index is restored to what it was. With one, what the hooks changed is staged too.
    """
    made = None
    is_ours = attempt.lock.is_file() and attempt.lock.read_bytes() == attempt.token.encode()
    if attempt.file("plan").exists():
        head, planned_tree = json.loads(attempt.file("plan").read_bytes())
        if (now := head_of(attempt.checkout)) != head:
            altered = git(attempt.checkout, "diff-tree", "-r", "-z", "--name-only", planned_tree, now)
            made = Commit(now, entries(altered))
            if is_ours:
                _stage_hook_changes(attempt, planned_tree, made.altered)
        elif is_ours and attempt.file("before").exists():
            shutil.copy2(attempt.file("before"), attempt.file("draft"))
            system.replace(attempt.file("draft"), attempt.real_index)
        elif is_ours:
            attempt.real_index.unlink(missing_ok=True)  # there was no index before
    if is_ours:
        attempt.lock.unlink()
    shutil.rmtree(attempt.file(), ignore_errors=True)
    return made


def _is_in_use(attempt: _Attempt) -> bool:
    """True if the attempt's `git commit` is still running, although the process that started it has gone."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError, SystemError):  # it has ended, or is not ours to look at
            is_git = Path(process.name()).stem == "git"
            if is_git and attempt.token in process.environ().get("GIT_INDEX_FILE", ""):
                return True
    return False


def put_in_index(checkout: Path, index: Path, files: Files) -> None:
    """Write these files into the given index file. A path whose file is None is removed from the index."""
    gone = [path for path, file in files.items() if not file]
    lines = [f"{file.mode} {write_object(checkout, index, path, file)}\t{path}" for path, file in files.items() if file]
    in_index(checkout, index, "update-index", "-z", "--force-remove", "--stdin", stdin=nul_terminated(gone))
    in_index(checkout, index, "update-index", "-z", "--add", "--replace", "--index-info", stdin=nul_terminated(lines))


def _advice(checkout: Path) -> str:
    if git_path(checkout, "hooks/commit-msg").exists():
        return " If a hook objects to the message, give one with -m."
    return ""


def write_object(checkout: Path, index: Path, path: str, file: File) -> str:
    """Store the file as a git object, and return the object's id.

    As in `git add`, a file that was committed with carriage returns keeps them.
    """
    line_endings = ""
    if b"\r" in file.content:
        line_endings = in_index(checkout, index, "--literal-pathspecs", "ls-files", "--eol", "--", path)
    as_it_is = file.mode == LINK or line_endings.startswith(("i/crlf", "i/mixed"))
    return git(checkout, *hash_object_arguments(path, as_it_is=as_it_is), stdin=file.content).strip()


def _stage_hook_changes(attempt: _Attempt, planned_tree: str, altered: list[str]) -> None:
    """Stage what the person's hooks changed in the commit. The index would otherwise seem to revert those changes."""
    if not altered:
        return
    checkout, index = attempt.checkout, attempt.file(f"followed-{os.getpid()}")
    shutil.copy2(attempt.real_index, index)
    staged = entries(in_index(checkout, index, "diff-index", "--cached", "-z", "--name-only", planned_tree))
    if unstaged := sorted(set(altered) - set(staged)):
        reset = ("--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD")
        in_index(checkout, index, *reset, stdin=nul_terminated(unstaged))
        system.replace(index, attempt.real_index)


def in_index(checkout: Path, index: Path, *arguments: str, stdin: bytes = b"") -> str:
    """Run git with the given index file in place of the checkout's own, and return its output."""
    return git(checkout, "-c", "core.splitIndex=false", *arguments, env={"GIT_INDEX_FILE": str(index)}, stdin=stdin)


def git_path(checkout: Path, name: str) -> Path:
    return checkout / git(checkout, "rev-parse", "--git-path", name).strip()
