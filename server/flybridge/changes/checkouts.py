"""Where a claimed task is worked on, and its first snapshot. Git runs here, so the lock is not held."""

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
    """The existing checkout that the caller works in. Refuses a place that cannot be had."""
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
    """Whether a task that has set out is not where the caller would work."""
    return not task.branch if isolate else folder.checkout_of(task) != checkout


def set_out(caller: Caller, task: Task, checkout: Path, *, isolate: bool) -> Task:
    """Work that has begun keeps its place and its first snapshot."""
    folder = caller.store.folder
    lineage = caller.store.read().lineage(task)
    base = next((folder.checkout_of(ancestor) for ancestor in lineage if ancestor.branch), checkout)
    _open_to_hosts(folder)
    if attribution.has_set_out(task) and not _can_move(caller, task, base, isolate=isolate):
        return _renew_path(caller, task)
    checkout, branch, foundation = base, "", Foundation()
    if isolate:
        path = folder.worktrees / f"task_{task.id}"
        folder.reconnect(folder.root)
        foundation = dependency_base.lay(caller.store, task)
        start = foundation.commit or "HEAD"
        _, checkout, branch = worktrees.create(folder.root, path, f"flybridge/task-{task.id}", start)
        _open_to_hosts(folder)
    above = [] if task.observed else [one.id for one in lineage if not attribution.has_set_out(one)]
    own = family = _start_in(caller, checkout, [task.id] if isolate else [task.id, *above])
    if isolate and above:
        family = _start_in(caller, base, above)
    return _note_start(caller, task.id, own, family, branch, foundation)


def follow(caller: Caller, task: Task) -> Task:
    """Record where the work is, before it is judged there."""
    caller.store.folder.reconnect(caller.store.folder.checkout_of(task))
    moved = work_location.followed(caller.store, task)
    if moved.worktree == task.worktree:
        return _renew_path(caller, task)
    fields = {"worktree": moved.worktree, "snapshot_id": moved.snapshot_id, "changes": None}
    return caller.commit(lambda tx: tx.update(tx.task(task.id), **fields))


def follow_if_possible(caller: Caller, task: Task) -> Task:
    """For work that ends whether or not it can be judged. Its diff then says what is in the way."""
    try:
        return follow(caller, task)
    except (GitError, ConflictError):
        return task


def _open_to_hosts(folder: Folder) -> None:
    """Git never reads this file, in a folder that it ignores. A host that `init` has let into the folder does."""
    if folder.worktrees.is_dir() and not (file := folder.worktrees / ".gitignore").exists():
        file.write_text("!*\n", encoding="utf-8")


def _renew_path(caller: Caller, task: Task) -> Task:
    """In a project that was moved or copied, the recorded one would send the agent to the old place."""
    folder = caller.store.folder
    path = folder.checkout_of(task)
    if not task.worktree or task.worktree == str(path) or task.machine != caller.store.log.machine or not path.exists():
        return task
    folder.reconnect(path)
    return caller.commit(lambda tx: tx.update(tx.task(task.id), worktree=str(path)))


def _listed_worktree(folder: Folder, name: str) -> Path:
    listed = filter(folder.holds, worktrees_of(folder.checkout))  # a copy of a project lists the original's too
    if "\0" not in name and (path := (folder.root / name).resolve()) in listed:
        return path
    raise InvalidError(
        f"worktree: '{one_line(name)}' is not a worktree of this repository. Give a path from `git worktree list`."
    )


def _can_move(caller: Caller, task: Task, checkout: Path, *, isolate: bool) -> bool:
    """Only a task that has changed nothing yet."""
    if task.branch or not is_elsewhere(caller.store.folder, task, checkout, isolate=isolate):
        return False
    if not caller.store.folder.checkout_of(task).exists():
        return True
    changes = task_diffs.so_far(caller.store, task).changes
    return not (changes.files or changes.unavailable)


def _start_in(caller: Caller, checkout: Path, task_ids: list[int]) -> _Start:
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
    """A parent's diff includes its subtasks', so it starts where the first of them starts."""
    laid = foundation if foundation.commit or foundation.gaps else None
    task = tx.update(_started(tx, tx.task(task_id), own), branch=branch, foundation=laid)
    for ancestor in tx.lineage(task):
        if not (attribution.has_set_out(ancestor) or task.observed):
            tx.update(_started(tx, ancestor, family), started_at=ancestor.started_at or task.started_at)
    ownership.show_workload(tx, task.owner)
    collisions.flag_at_start(tx, task)
    return task


def _started(tx: Transaction, task: Task, start: _Start) -> Task:
    """A failure is kept, since a later snapshot would leave out what was done until then."""
    return tx.update(
        task,
        snapshot_id=start.snapshot_id,
        changes=Changes(unavailable=start.problem) if start.problem else None,
        worktree=tx.folder.name_of(start.checkout),
        machine=tx.machine,
    )
