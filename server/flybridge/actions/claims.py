"""Claiming a task: choosing it, taking it atomically, and noting where the work starts."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge.actions import budgets, collisions, diffs, ownership, presence, tasks
from flybridge.actions.caller import Caller, transactional
from flybridge.actions.post import notify
from flybridge.model.agent import Agent
from flybridge.model.diff import SnapshotType
from flybridge.model.drafts import TaskDraft, TaskReference
from flybridge.model.errors import BlockedError, ConflictError, GitError, InvalidError
from flybridge.model.scope import areas_overlap
from flybridge.model.task import Task
from flybridge.model.wording import one_line, task_numbers
from flybridge.repo import worktrees
from flybridge.store import location
from flybridge.store.transaction import Transaction

_PAGE = 16


class Place(NamedTuple):
    """Where the caller wants to work."""

    isolate: bool = False
    worktree: str | None = None


class Claim(NamedTuple):
    task: Task
    snapshot_type: SnapshotType
    resumed: bool  # there is earlier work on it
    problem: str  # why its diff will be unavailable


def claim(caller: Caller, reference: TaskReference | None, workflow_id: int | None, place: Place) -> Claim | None:
    """That task, or the best ready one. None if nothing is ready."""

    def choose(tx: Transaction) -> Task | None:
        if workflow_id is not None:
            tx.workflow(workflow_id)
        return _best(tx, workflow_id) if reference is None else tx.task(reference)

    return _begin(caller, choose, place)


def start(caller: Caller, draft: TaskDraft, workflow_id: int | None, place: Place) -> Claim:
    """Create unplanned work and claim it."""
    started = _begin(caller, lambda tx: tasks.create(tx, draft, workflow_id), place)
    assert started
    return started


def _begin(caller: Caller, choose: Callable[[Transaction], Task | None], place: Place) -> Claim | None:
    checkout = _checkout(caller, place)
    presence.refresh(caller.store)

    def decide(tx: Transaction) -> tuple[Task, Task] | None:
        chosen = choose(tx)
        return (chosen, take(tx, chosen)) if chosen else None

    if not (taken := caller.commit(decide)):
        return None
    before, task = taken
    problem = ""
    if not task.snapshot_id:
        task, problem = _set_out(caller, task, checkout, isolate=place.isolate)
    in_git = location.checkout_of(str(diffs.checkout_of(caller.store.folder, task)))
    return Claim(
        task,
        "git" if in_git else "checksum",
        bool(before.past_owners or before.interrupted or before.verdicts),
        problem,
    )


def _checkout(caller: Caller, place: Place) -> Path:
    folder = caller.store.folder
    if place.isolate and worktrees.first_commit(folder.root) is None:
        raise GitError(f"isolate needs a git repository with a commit, and {folder.root} is none. Leave isolate out.")
    if not place.worktree:
        agent = caller.store.read().get(Agent, caller.name)
        return Path(agent.checkout) if agent and agent.checkout else folder.checkout
    if place.isolate:
        raise InvalidError("isolate makes a worktree, and worktree names one that exists. Give only one of them.")
    if "\0" not in place.worktree and (path := (folder.root / place.worktree).resolve()) in worktrees.listed(
        folder.root
    ):
        return path
    raise InvalidError(
        f"worktree: '{one_line(place.worktree)}' is not a worktree of this repository. Give a path from `git worktree list`."
    )


def _best(tx: Transaction, workflow_id: int | None) -> Task | None:
    """One assigned to the caller; one left half done; then by priority, no overlap, and the longest chain."""
    half_done = [
        task
        for task in tx.interrupted()
        if workflow_id in (None, task.workflow_id) and not (task.waits_for or task.open_subtasks)
    ]
    own = [task for task in half_done if task.owner == tx.actor]
    own += tx.tasks("ready", workflow_id=workflow_id, owner=tx.actor, limit=1)
    if first := own + [task for task in half_done if not ownership.is_taken(tx, task)]:
        return first[0]

    free: list[Task] = []
    offset = 0
    while len(free) < _PAGE and (page := tx.tasks("ready", workflow_id=workflow_id, limit=_PAGE, offset=offset)):
        free += [task for task in page if not ownership.is_taken(tx, task)]
        offset += _PAGE
    if not free or not free[0].scope:
        return free[0] if free else None
    running = tx.tasks("in_progress", limit=200)
    held = [
        area for task in running if task.owner != tx.actor and not task.branch for area in collisions.reach(tx, task)
    ]
    equals = (task for task in free if task.priority == free[0].priority)
    return next((task for task in equals if not areas_overlap(task.scope, held)), free[0])


def take(tx: Transaction, task: Task) -> Task:
    if task.status not in ("pending", "in_progress"):
        raise _not_claimable(task)
    if ownership.is_taken(tx, task):
        verb = "claimed by" if task.status == "in_progress" else "assigned to"
        raise ConflictError(
            f"Task #{task.id} is {verb} {task.owner}. Call execute_task without an id to take a ready task."
        )
    if task.status == "in_progress" and task.owner == tx.actor:
        return tx.update(task, interrupted=False)
    if task.waits_for:
        raise BlockedError(
            f"Task #{task.id} waits for {task_numbers(task.waits_for)}. Call execute_task without an id to take a ready task."
        )
    budgets.check_tokens(tx, None if task.workflow_id is None else tx.workflow(task.workflow_id))
    elsewhere = task.machine != tx.machine  # its snapshot and its worktree are out of reach
    taken = ownership.hand_to(
        tx,
        task,
        tx.actor,
        status="in_progress",
        interrupted=False,
        started_at=task.started_at or tx.now,
        finished_at=None,
        machine=tx.machine,
        **({"snapshot_id": "", "worktree": "", "branch": ""} if elsewhere else {}),
    )
    if task.status == "in_progress" and task.owner:
        tx.emit("task.taken_over", f"took over from {task.owner}, who was gone", task, previous=task.owner)
        notify(tx, task.owner, f"{tx.actor} took over your task while you were silent. Stop work on it.", task)
    else:
        tx.emit("task.started", task.subject, task)
    return taken


def _not_claimable(task: Task) -> Exception:
    if task.status == "blocked":
        return BlockedError(
            f"Task #{task.id} is held: {one_line(task.reason)}. update_task with status pending releases it."
        )
    retry = " update_task with status pending reopens it." if task.status in ("failed", "cancelled") else ""
    return ConflictError(
        f"Task #{task.id} is {task.status}.{retry} Call execute_task without an id to take a ready task."
    )


def set_out(caller: Caller, task: Task) -> Task:
    """For a task that was taken inside another action."""
    return _set_out(caller, task, _checkout(caller, Place()), isolate=False)[0]


def _set_out(caller: Caller, task: Task, checkout: Path, *, isolate: bool) -> tuple[Task, str]:
    """Git's part of a claim, which runs after the lock is released."""
    folder = caller.store.folder
    lineage = caller.store.read().lineage(task)
    base = next((diffs.checkout_of(folder, ancestor) for ancestor in lineage if ancestor.branch), checkout)
    checkout, branch = (diffs.checkout_of(folder, task), task.branch) if task.branch else (base, "")
    if isolate and not branch:
        checkout, branch = folder.path / "worktrees" / f"task_{task.id}", f"flybridge/task-{task.id}"
        try:
            worktrees.create(folder.root, checkout, branch)
        except GitError as error:
            reason = str(error)
            caller.commit(lambda tx: tasks.set_status(tx, tx.task(task.id), "pending", reason))
            raise
    snapshot_id = base_id = problem = ""
    try:
        snapshot_id = diffs.snapshot(folder, checkout)
    except GitError as error:
        problem = str(error)
    if any(not ancestor.snapshot_id for ancestor in lineage):
        with suppress(GitError):
            base_id = snapshot_id if base == checkout else diffs.snapshot(folder, base)
    return _note_start(caller, task.id, (checkout, snapshot_id), (base, base_id), branch), problem


@transactional
def _note_start(tx: Transaction, task_id: int, own: tuple[Path, str], base: tuple[Path, str], branch: str) -> Task:
    """A parent's diff includes its subtasks', so it starts where the first of them starts."""
    task = tx.task(task_id)
    for member, (checkout, snapshot_id) in ((task, own), *((ancestor, base) for ancestor in tx.lineage(task))):
        if not member.snapshot_id:
            worktree = "" if checkout == tx.folder.root else str(checkout)
            started_at = member.started_at or task.started_at
            tx.update(member, snapshot_id=snapshot_id, worktree=worktree, started_at=started_at, machine=tx.machine)
    task = tx.update(task, branch=branch)
    collisions.flag_declared(tx, task)
    return task
