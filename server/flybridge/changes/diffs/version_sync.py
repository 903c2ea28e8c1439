"""Looking at a checkout's files from outside a hook: when a task starts, a diff is read, or a check or merge runs."""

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
from flybridge.board.task_state import pieces
from flybridge.edits.rewrite import Write
from flybridge.model.errors import GitError
from flybridge.model.task import FINISHED, Task
from flybridge.repo.worktree_list import worktrees_of
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.store import Store

KEPT_DAYS = 7


@contextmanager
def locked_versions(folder: Folder, checkout: Path) -> Iterator[Versions]:
    """Lock a checkout's folder of versions for a `with` block. An OSError is raised as a GitError."""
    try:
        with Versions(str(folder.path), str(checkout)) as versions:
            yield versions
    except OSError as error:
        raise GitError(f"The files of {checkout} cannot be followed: {error}.") from error


def is_watched(folder: Folder, checkout: Path) -> bool:
    """True if the checkout has a journal of versions."""
    return os.path.exists(journal_file(str(folder.path), str(checkout)))


def begin(folder: Folder, checkout: Path, task_ids: Collection[int]) -> None:
    """Look at all files, and mark in the journal that these tasks begin.

    Call this before their first snapshot. If it fails, their changes are attributed by whole files.
    """
    with suppress(GitError), locked_versions(folder, checkout) as versions:
        versions.look()
        versions.note(begins=list(task_ids))


def present(folder: Folder, checkout: Path) -> Journal:
    """Look at all files, and return the up-to-date journal.

    The journal is empty if the checkout has none, or if the look cannot be saved, since it would be out of date.
    """
    if is_watched(folder, checkout):
        with suppress(GitError):
            with locked_versions(folder, checkout) as versions:
                versions.look()
            return journal.read(folder.path, checkout)
    return Journal(checkout)


@contextmanager
def as_work_of(
    folder: Folder, checkout: Path, task: Task | None, seconds: float, paths: Collection[str] = ()
) -> Iterator[None]:
    """Record the `with` block as a call, so that files which change during it get the right author.

    That is the task, as when its checks run, or git if there is no task, as in a merge. If the process dies, the call
    expires after `seconds`. `paths` are the files that the block is known to write.
    """
    if not (paths or is_watched(folder, checkout)):
        yield
        return
    if task:
        reach = Reach(task.owner, is_command=True)
        reach.tasks[str(checkout)] = [task.id]
        reach.may_write_more = True
    else:
        reach = Reach("", is_command=True)
        reach.tasks[str(checkout)] = []
        reach.brings_from_git = True
    reach.writes = [Write(str(folder.root / path)) for path in paths]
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
    """Return the task and all tasks below it, without to-do items."""
    return [task, *(member for member in board.descendants(task.id, observed_too=True) if not member.todo)]


def has_hooks(board: Board, task: Task) -> bool:
    """True if every agent that has worked on the task or its subtasks has hooks."""
    family = (member for member in family_of(board, task) if member.started_at)
    agents = (board.find_agent(name) for member in family for name in (member.owner, *member.past_owners) if name)
    return all(agent and agent.hooks for agent in agents)


def is_followed(board: Board, seen: Journal, task: Task) -> bool:
    """True if hooks have seen every call made for the task, so that its lines can be read from the journal.

    It is false for an isolated task, since all changes in its worktree are its own.
    """
    if task.piece:
        turns = [turn for turn in board.subtasks(task.id, observed_too=True) if turn.snapshot_id]
        return all(turn.id in seen.starts for turn in turns) and has_hooks(board, task)
    return task.id in seen.starts and not task.branch and has_hooks(board, task)


def prune(store: Store) -> None:
    """Delete the versions that are older than `KEPT_DAYS` and that no unfinished or recent task needs."""
    board, folder = store.read(), store.folder
    if not (folder.path / stored_paths.ACTIVITY).is_dir():
        return

    def is_needed(task_id: int) -> bool:
        task = board.get(Task, task_id)
        if task is None or task.removed_in is not None:
            return False
        task = pieces.piece_above(board, task) or task  # a piece needs all of its turns
        return task.status not in FINISHED or store.now() - (task.finished_at or 0) < KEPT_DAYS * 86_400

    checkouts = {folder.root}
    if journal.count(folder.path):
        checkouts.update(filter(Path.is_dir, worktrees_of(folder.root)))
    cleanup.prune(folder.path, checkouts, is_needed, time.time() - KEPT_DAYS * 86_400)
