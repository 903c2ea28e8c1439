"""Keeping the versions of a checkout's files up to date from the board's side. Hooks do the rest."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flybridge import stored_paths
from flybridge.authorship import call_events, cleanup, journal
from flybridge.authorship.calls import Call, Reach
from flybridge.authorship.checkout_folder import journal_file
from flybridge.authorship.journal import Journal
from flybridge.authorship.versions import Versions
from flybridge.edits.rewrite import Write
from flybridge.model.errors import GitError
from flybridge.model.task import FINISHED, Task
from flybridge.repo.worktree_list import worktrees_of
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.store import Store

KEPT_DAYS = 7


@contextmanager
def held(folder: Folder, checkout: Path) -> Iterator[Versions]:
    try:
        with Versions(str(folder.path), str(checkout)) as versions:
            yield versions
    except OSError as error:
        raise GitError(f"The files of {checkout} cannot be followed: {error}.") from error


def is_watched(folder: Folder, checkout: Path) -> bool:
    return os.path.exists(journal_file(str(folder.path), str(checkout)))


def begin(folder: Folder, checkout: Path, task_ids: Collection[int]) -> None:
    """Call before the tasks' first snapshot. If it fails, they are judged by whole files."""
    with suppress(GitError), held(folder, checkout) as versions:
        versions.look()
        versions.note(begins=list(task_ids))


def present(folder: Folder, checkout: Path) -> Journal:
    """Return the journal after a look at the files. It is empty if that cannot be noted, since it would be behind."""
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
    """Count what changes meanwhile as a call of the task's, as when its checks run, or with no task as a merge."""
    if not (paths or is_watched(folder, checkout)):
        yield
        return
    reach = Reach(task.owner if task else "", is_command=True)
    reach.tasks[str(checkout)] = [task.id] if task else []
    reach.writes = [Write(str(folder.root / path)) for path in paths]
    reach.may_write_more, reach.brings_from_git = task is not None, task is None
    call = Call("", os.urandom(8).hex(), "", reach)
    call.expires_at = time.time() + seconds
    with suppress(OSError):
        call_events.opened(str(folder.path), call)
    try:
        yield
    finally:
        with suppress(OSError):
            call_events.closed(str(folder.path), [call], "ended")


def family_of(board: Board, task: Task) -> list[Task]:
    return [task, *(member for member in board.descendants(task.id, observed_too=True) if not member.todo)]


def has_hooks(board: Board, task: Task) -> bool:
    """Return whether hooks watch every agent that has worked on it."""
    family = (member for member in family_of(board, task) if member.started_at)
    agents = (board.find_agent(name) for member in family for name in (member.owner, *member.past_owners) if name)
    return all(agent and agent.hooks for agent in agents)


def is_followed(board: Board, seen: Journal, task: Task) -> bool:
    """Return whether hooks have seen every call made for it. All that is in an isolated task's worktree is its own."""
    return task.id in seen.starts and not task.branch and has_hooks(board, task)


def prune(store: Store) -> None:
    board, folder = store.read(), store.folder
    if not (folder.path / stored_paths.ACTIVITY).is_dir():
        return

    def is_needed(task_id: int) -> bool:
        task = board.get(Task, task_id)
        if task is None or task.removed_in is not None:
            return False
        return task.status not in FINISHED or store.now() - (task.finished_at or 0) < KEPT_DAYS * 86_400

    others = filter(Path.is_dir, worktrees_of(folder.root)) if journal.count(folder.path) else ()
    cleanup.prune(folder.path, {folder.root, *others}, is_needed, time.time() - KEPT_DAYS * 86_400)
