"""Choosing the checkout in which a claimed task is worked on, and taking the task's first snapshot.

Git runs here, so the board's lock is not held.
"""

from pathlib import Path
from typing import NamedTuple

from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import ownership
from flybridge.changes import dependency_base
from flybridge.changes.diffs import attribution, collisions, task_diffs, version_sync, work_location
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError, GitError, InvalidError
from flybridge.model.evidence import Changes, Foundation
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.repo.branches import worktrees
from flybridge.repo.worktree_list import worktrees_of
from flybridge.store import progress
from flybridge.store.folder import Folder
from flybridge.store.transaction import Transaction


class Place(NamedTuple):
    """Where the caller wants to work."""

    isolate: bool = False
    worktree: str | None = None


class _Start(NamedTuple):
    checkout: Path
    snapshot_id: str = ""
    problem: str = ""  # why there is no snapshot


def checkout_for(caller: Caller, place: Place) -> Path:
    """Return the existing checkout that the caller works in. Raises if the requested place is not possible."""
    folder = caller.store.folder
    if place.isolate and place.worktree:
        raise InvalidError("isolate makes a worktree, and worktree names one that exists. Give only one of them.")
    if place.isolate and not worktrees.has_commit(folder.root):
        raise GitError(f"isolate needs a git repository with a commit, and {folder.root} is none. Leave isolate out.")
    if place.worktree:
        return _listed_worktree(folder, place.worktree)
    agent = caller.store.read().get(Agent, caller.name)
    if agent and agent.checkout and folder.holds(seen := folder.locate(agent.checkout)):
        return seen
    return folder.checkout


def is_elsewhere(folder: Folder, task: Task, checkout: Path, *, isolate: bool) -> bool:
    """True if a task that has started is not in the place that the caller asks for."""
    if isolate:
        return not task.branch
    return folder.checkout_of(task) != checkout


def set_out(caller: Caller, task: Task, checkout: Path, *, isolate: bool) -> Task:
    """Give a claimed task its checkout and its first snapshot, and return the updated task.

    With `isolate` the task gets a new worktree. A task that has already changed files keeps its place and its snapshot.
    """
    folder = caller.store.folder
    lineage = caller.store.read().lineage(task)
    base = next((folder.checkout_of(ancestor) for ancestor in lineage if ancestor.branch), checkout)
    _unignore_worktrees(folder)
    if attribution.has_set_out(task) and not _can_move(caller, task, base, isolate=isolate):
        return _renew_path(caller, task)
    checkout, branch, foundation = base, "", Foundation()
    if isolate:
        path = folder.worktrees / f"task_{task.id}"
        folder.reconnect(folder.root)
        foundation = dependency_base.build_base(caller.store, task)
        start = foundation.commit or "HEAD"
        _, checkout, branch = worktrees.create(folder.root, path, f"flybridge/task-{task.id}", start)
        _unignore_worktrees(folder)
    above: list[int] = []  # the ancestors that start with this task
    if not task.observed:
        above = [one.id for one in lineage if not attribution.has_set_out(one)]
    if isolate:
        own = family = _start_in(caller, checkout, [task.id])
        if above:
            family = _start_in(caller, base, above)
    else:
        own = family = _start_in(caller, checkout, [task.id, *above])
    return _note_start(caller, task.id, own, family, branch, foundation)


def follow(caller: Caller, task: Task) -> Task:
    """Update the task's record to the checkout where its work really is. Call this before the work is checked."""
    caller.store.folder.reconnect(caller.store.folder.checkout_of(task))
    moved = work_location.at_real_checkout(caller.store, task)
    if moved.worktree == task.worktree:
        return _renew_path(caller, task)
    fields = {"worktree": moved.worktree, "snapshot_id": moved.snapshot_id, "changes": None}
    return caller.commit(lambda tx: tx.update(tx.task(task.id), **fields))


def follow_if_possible(caller: Caller, task: Task) -> Task:
    """Update the task's record to the checkout where its work really is, or leave it as it is if that fails.

    This is for work that ends whether or not it can be checked. Its diff then says what went wrong.
    """
    try:
        return follow(caller, task)
    except (GitError, ConflictError):
        return task


def _unignore_worktrees(folder: Folder) -> None:
    """Write a `.gitignore` that un-ignores everything in the worktrees' folder, so that hosts see the files there.

    Git never reads it, since it ignores the folder above. A host that `init` has let into the folder does read it.
    """
    if folder.worktrees.is_dir() and not (file := folder.worktrees / ".gitignore").exists():
        file.write_text("!*\n", encoding="utf-8")


def _renew_path(caller: Caller, task: Task) -> Task:
    """Correct a task's recorded worktree path after the project was moved or copied.

    The old path would send the agent to the old place.
    """
    folder = caller.store.folder
    path = folder.checkout_of(task)
    if not task.worktree or task.worktree == str(path) or task.machine != caller.store.log.machine or not path.exists():
        return task
    folder.reconnect(path)
    return caller.commit(lambda tx: tx.update(tx.task(task.id), worktree=str(path)))


def _listed_worktree(folder: Folder, name: str) -> Path:
    """Return the path of the named worktree. Raises InvalidError if it is not one of this project's."""
    listed = filter(folder.holds, worktrees_of(folder.checkout))  # a copy of a project lists the original's too
    if "\0" not in name and (path := (folder.root / name).resolve()) in listed:
        return path
    raise InvalidError(
        f"worktree: '{one_line(name)}' is not a worktree of this repository. Give a path from `git worktree list`."
    )


def _can_move(caller: Caller, task: Task, checkout: Path, *, isolate: bool) -> bool:
    """True if a started task is wanted in another place and may move there, since it has changed nothing yet."""
    if task.branch or not is_elsewhere(caller.store.folder, task, checkout, isolate=isolate):
        return False
    if not caller.store.folder.checkout_of(task).exists():
        return True
    changes = task_diffs.so_far(caller.store, task).changes
    return not (changes.files or changes.unavailable)


def _start_in(caller: Caller, checkout: Path, task_ids: list[int]) -> _Start:
    """Take the first snapshot for these tasks and, if hooks are in use, mark their start in the journal."""
    folder = caller.store.folder
    try:
        snapshots = task_diffs.snapshots_of(folder, checkout)
        if version_sync.is_watched(folder, checkout) or any(agent.hooks for agent in caller.store.read().agents()):
            snapshots.prepare(checkout)
            version_sync.begin(folder, checkout, task_ids)
        return _Start(checkout, progress.during("Taking a snapshot of the files", lambda: snapshots.take(checkout)))
    except GitError as error:
        return _Start(checkout, problem=str(error))


@transactional
def _note_start(
    tx: Transaction, task_id: int, own: _Start, family: _Start, branch: str, foundation: Foundation
) -> Task:
    """Record a task's start, and the start of each ancestor that has none yet.

    A parent's diff includes its subtasks' changes, so it starts where the first subtask starts.
    """
    laid = foundation if foundation.commit or foundation.gaps else None
    task = tx.update(_store_start(tx, tx.task(task_id), own), branch=branch, foundation=laid)
    for ancestor in tx.lineage(task):
        if not (attribution.has_set_out(ancestor) or task.observed):
            tx.update(_store_start(tx, ancestor, family), started_at=ancestor.started_at or task.started_at)
    ownership.show_workload(tx, task.owner)
    collisions.flag_at_start(tx, task)
    return task


def _store_start(tx: Transaction, task: Task, start: _Start) -> Task:
    """Store a start in the task's record.

    If the snapshot failed, the failure is stored for good: a later snapshot would miss the work done until then.
    """
    changes = None
    if start.problem:
        changes = Changes(unavailable=start.problem)
    return tx.update(
        task,
        snapshot_id=start.snapshot_id,
        changes=changes,
        worktree=tx.folder.name_of(start.checkout),
        machine=tx.machine,
    )
