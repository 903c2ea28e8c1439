"""What must hold of an isolated task's worktree before the person merges, discards or reopens it."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from flybridge.changes.diffs import task_diffs
from flybridge.model.errors import ConflictError, GitError
from flybridge.model.task import Task
from flybridge.repo.branches import leftovers, main_merge, trial_merge, worktrees
from flybridge.repo.branches.worktrees import Worktree
from flybridge.repo.checkout import is_checkout
from flybridge.store.locks.file_lock import try_lock
from flybridge.store.store import Store

_POLL_SECONDS = 0.2


def refuse_to_wait() -> None:
    raise ConflictError("A merge is running, and may be using this worktree. Try again when it is done.")


def turn(store: Store, waiting: Callable[[], None] = refuse_to_wait) -> AbstractContextManager[None]:
    """Hold the merge lock, so that merges run one at a time and each is checked against the last.

    `waiting` is called repeatedly while another process holds the lock, and by default raises. The board's own lock
    stays free.
    """
    return _locked(store, ".merging", waiting)


def discard_turn(store: Store, waiting: Callable[[], None] = refuse_to_wait) -> AbstractContextManager[None]:
    """Hold the discard lock, which tells a running discard from a killed one. It does not need the merge lock."""
    return _locked(store, ".discarding", waiting)


@contextmanager
def _locked(store: Store, name: str, waiting: Callable[[], None]) -> Iterator[None]:
    with store.named_failures():
        store.folder.worktrees.mkdir(exist_ok=True)
        while not (release := try_lock(store.folder.worktrees / name)):
            waiting()
            time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        release()


def worktree_of(store: Store, task: Task) -> Worktree:
    if not task.branch:
        raise ConflictError(
            f"Task #{task.id} has no worktree of its own: it was not isolated, or is already merged or discarded."
        )
    if task.machine != store.log.machine:
        raise ConflictError(f"The worktree of task #{task.id} is on {task.machine}. Merge or discard it there.")
    worktree = Worktree(store.folder.root, store.folder.checkout_of(task), task.branch)
    store.folder.reconnect(worktree.path)
    return worktree


def hand_in_of(task: Task) -> str:
    """Return a key for the task's latest hand-in. The key changes when the task is sent back or finished again."""
    return f"{task.reworks} {task.finished_at}"


def changed_nothing(task: Task) -> bool:
    """True if the task's saved diff is known to be empty."""
    return task.changes is not None and not (task.changes.files or task.changes.unavailable)


def end_trial(task: Task, worktree: Worktree) -> Path | None:
    """Undo a trial merge, unless it was sent back to the owner with the task, and put back the files that it hid.

    Returns the path of a patch with what was written in the worktree during the trial, if anything was.
    """
    set_aside = None
    if trial := _own_trial(task, worktree):
        main_merge.tidy_up(worktree, trial)
        set_aside = trial_merge.take_back(worktree, trial)
        trial_merge.forget(worktree)
    leftovers.put_back(worktree.path)
    return set_aside


def is_in_trial(task: Task, worktree: Worktree) -> bool:
    """True if the worktree has a trial merge to undo, or hidden files to put back."""
    return _own_trial(task, worktree) is not None or leftovers.is_hiding(worktree.path)


def _own_trial(task: Task, worktree: Worktree) -> trial_merge.Trial | None:
    trial = trial_merge.last(worktree)
    if trial and trial.hand_in == hand_in_of(task):
        return trial
    return None


def refuse_unsaved_work(store: Store, task: Task, worktree: Worktree) -> None:
    """Raise if the worktree has uncommitted changes that were made, or may have been made, after the task finished."""
    if not (uncommitted := tuple(worktrees.uncommitted(worktree))):
        return
    try:
        touched = task_diffs.touched_since_finish(store, task)
    except GitError as error:
        raise ConflictError(
            f"{worktree.path} has unsaved work that may never have been judged. Commit it there or undo it, "
            f"then merge again. {error}"
        ) from error
    if later := sorted(path for path in touched if path.startswith(uncommitted)):
        raise ConflictError(
            f"{worktree.path} has unsaved work from after task #{task.id} finished: {worktrees.names(later)}. "
            "Commit it there or undo it, then merge again."
        )


def refuse_missing_work(store: Store, task: Task, worktree: Worktree) -> None:
    """Raise if the task's work is neither in its worktree nor committed.

    An empty or missing worktree may have been merged by hand, which is fine, or may have lost the work.
    """
    if worktrees.has_work(worktree):
        return
    diff = task_diffs.diff_of(store, task)
    if diff.changes.unavailable:
        if is_checkout(worktree.path) or worktrees.is_unmerged(worktree):
            return
        raise ConflictError(
            f"The worktree of task #{task.id} is gone, and nothing shows whether its work was merged: "
            f"{diff.changes.unavailable} `flybridge discard {task.id}` fails the task, so that it can be done again."
        )
    if not worktrees.holds(worktree.root, [f"refs/heads/{worktree.branch}", "HEAD"], diff.files):
        state = "no longer holds its work, which" if is_checkout(worktree.path) else "is gone, and its work"
        raise ConflictError(
            f"The worktree of task #{task.id} {state} is not committed in {worktree.root}. "
            f"`flybridge diff {task.id} | git apply` brings it back; commit it, then try again."
        )
