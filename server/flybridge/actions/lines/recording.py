"""Keeping the versions of a checkout's files up to date from the board's side. Hooks do the rest."""

import os
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flybridge.model import hints
from flybridge.model.errors import GitError
from flybridge.model.task import FINISHED, Task
from flybridge.repo.branching import worktrees
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.live import journal
from flybridge.store.live.journal import Journal
from flybridge.store.live.versions import Versions, journal_file
from flybridge.store.store import Store

KEPT_DAYS = 7
_FAILURES = (OSError, subprocess.TimeoutExpired)


@contextmanager
def held(folder: Folder, checkout: Path) -> Iterator[Versions]:
    try:
        with Versions(str(folder.path), str(checkout)) as versions:
            yield versions
    except _FAILURES as error:
        raise GitError(f"The files of {checkout} cannot be followed: {error}.") from error


def is_watched(folder: Folder, checkout: Path) -> bool:
    return os.path.exists(journal_file(str(folder.path), str(checkout)))


def begin(folder: Folder, checkout: Path, task_ids: Collection[int]) -> None:
    """Call before the tasks' first snapshot. If it fails, they are judged by whole files."""
    with suppress(GitError), held(folder, checkout) as versions:
        versions.look()
        versions.note(begins=list(task_ids))


def present(folder: Folder, checkout: Path) -> Journal:
    """After a look at the files. It knows nothing if that fails, since what it holds would be behind."""
    if is_watched(folder, checkout):
        with suppress(GitError):
            with held(folder, checkout) as versions:
                versions.look()
            return journal.read(folder.path, checkout)
    return Journal(checkout)


@contextmanager
def as_work_of(
    folder: Folder, checkout: Path, task: Task | None, seconds: float, paths: Collection[str] = ()
) -> Iterator[None]:
    """What changes meanwhile is the task's, as when its checks run. With no task it is git's, as in a merge."""
    author: dict[str, object] = {"kind": "git", "name": "", "tasks": []}
    if task:
        author = {"kind": "agent", "name": task.owner, "tasks": [task.id]}
    key = os.urandom(8).hex()
    call = author | {"id": "", "key": key, "names": [hints.name_of(path) for path in paths], "state": "runs"}
    watched = bool(paths) or is_watched(folder, checkout)
    if watched:
        with suppress(GitError), held(folder, checkout) as versions:
            versions.look()
            versions.calls.append(call | {"began": time.time(), "until": time.time() + seconds})
    try:
        yield
    finally:
        if watched and checkout.is_dir():
            with suppress(GitError), held(folder, checkout) as versions:
                versions.look()
                versions.calls[:] = [other for other in versions.calls if other["key"] != key]


def family_of(board: Board, task: Task) -> list[Task]:
    return [task, *(member for member in board.descendants(task.id, observed_too=True) if not member.todo)]


def is_followed(board: Board, seen: Journal, task: Task) -> bool:
    """Whether hooks have seen every call made for it. All that is in an isolated task's worktree is its own."""
    names = {
        name for member in family_of(board, task) if member.started_at for name in (member.owner, *member.past_owners)
    }
    agents = [board.find_agent(name) for name in names if name]
    return task.id in seen.starts and not task.branch and all(agent and agent.hooks for agent in agents)


def prune(store: Store) -> None:
    board, folder = store.read(), store.folder
    if not (folder.path / "activity" / "lines").is_dir():
        return

    def is_needed(task_id: int) -> bool:
        task = board.get(Task, task_id)
        if task is None or task.removed_in is not None:
            return False
        return task.status not in FINISHED or store.now() - (task.finished_at or 0) < KEPT_DAYS * 86_400

    checkouts = {folder.root, *filter(Path.is_dir, worktrees.listed(folder.root))}
    journal.prune(folder.path, checkouts, is_needed, time.time() - KEPT_DAYS * 86_400)
