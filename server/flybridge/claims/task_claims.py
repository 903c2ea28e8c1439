"""Claiming a task: choosing it, and taking it atomically."""

from collections.abc import Callable
from typing import NamedTuple

from flybridge.board import budgets
from flybridge.board.agents import presence
from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import ownership
from flybridge.board.task_state.status import News, change_status
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskDraft
from flybridge.changes import checkouts
from flybridge.changes.checkouts import Place
from flybridge.claims import ready_queue, shared_checkout
from flybridge.model.agent import Agent
from flybridge.model.diff import SnapshotType
from flybridge.model.errors import BlockedError, ConflictError, FlybridgeError, GitError
from flybridge.model.task import Task, TaskReference
from flybridge.model.wording import one_line, task_numbers
from flybridge.repo.checkout import is_checkout
from flybridge.sessions import observed_tasks
from flybridge.store.transaction import Transaction

_TAKE_ANOTHER = "Call execute_task without an id to take a ready task."
_TAKEN_FIELDS = ("past_owners", "interrupted", "started_at", "finished_at")


class Claim(NamedTuple):
    task: Task
    snapshot_type: SnapshotType
    resumed: bool  # there is earlier work on it
    elsewhere: bool  # it is not in the place that the caller asked for or works in
    left_behind: tuple[str, ...] = ()  # changed by somebody in the checkout that it has just left

    @property
    def problem(self) -> str:
        """Return why the task will have no diff. Empty if it will have one."""
        if self.task.changes and not self.task.snapshot_id:
            return self.task.changes.unavailable
        return ""


def claim(caller: Caller, reference: TaskReference | None, workflow_id: int | None, place: Place) -> Claim | None:
    """Claim the given task or, if `reference` is None, the best ready task. Returns None if no task is ready."""

    def choose(tx: Transaction) -> Task | None:
        if workflow_id is not None:
            tx.workflow(workflow_id)
        if reference is None:
            return ready_queue.best(tx, workflow_id)
        return tx.task(reference)

    return _claim_and_prepare(caller, choose, place)


def start(caller: Caller, draft: TaskDraft, workflow_id: int | None, place: Place) -> Claim:
    """Create unplanned work and claim it."""
    started = _claim_and_prepare(caller, lambda tx: task_edits.create(tx, draft, workflow_id), place)
    assert started
    return started


def take(tx: Transaction, task: Task) -> Task:
    """Make the actor the owner of a task and set it running, inside a transaction. This takes no snapshot."""
    _guard(tx, task)
    if task.status == "in_progress" and task.owner == tx.actor:
        return tx.update(task, interrupted=False)
    if task.waits_for:
        raise BlockedError(f"Task #{task.id} waits for {task_numbers(task.waits_for)}. {_TAKE_ANOTHER}")
    workflow = None if task.workflow_id is None else tx.workflow(task.workflow_id)
    budgets.check_tokens(tx, workflow)
    news = News("task.started", task.subject)
    if task.status == "in_progress" and task.owner:
        news = News(
            "task.taken_over",
            f"took over from {task.owner}, who was gone",
            {"previous": task.owner},
            to_owner=f"{tx.actor} took over your task while you were silent. Stop work on it.",
        )
    taken = change_status(tx, task, "in_progress", news, owner=tx.actor, started_at=task.started_at or tx.now).task
    if task.machine != tx.machine:  # its snapshot and its worktree are out of reach
        return tx.update(taken, machine=tx.machine, snapshot_id="", worktree="", branch="", changes=None)
    return taken


def set_out(caller: Caller, task: Task) -> Task:
    """Take the first snapshot for a task that another action has claimed with `take`, in the caller's checkout."""
    observed_tasks.give_way(caller.store, task)
    return checkouts.set_out(caller, task, checkouts.checkout_for(caller, Place()), isolate=False)


def _claim_and_prepare(caller: Caller, choose: Callable[[Transaction], Task | None], place: Place) -> Claim | None:
    folder = caller.store.folder
    checkout = checkouts.checkout_for(caller, place)
    presence.refresh(caller.store)

    def decide(tx: Transaction) -> tuple[Task, Task] | None:
        chosen = choose(tx)
        if chosen is None:
            return None
        return chosen, take(tx, chosen)

    if not (taken := caller.commit(decide)):
        return None
    before, task = taken
    observed_tasks.give_way(caller.store, task)
    # An owner that only asks for its briefing again does not mean to move.
    if before.owner == caller.name and task.snapshot_id and place == Place():
        place_of_work = folder.checkout_of(task)
    else:
        place_of_work = checkout
    left_behind = []
    if place.isolate:
        left_behind = shared_checkout.others_changes(caller, task)
    if left_behind:
        task = task.model_copy(update={"snapshot_id": ""})  # so that a new first snapshot is taken
    try:
        task = checkouts.set_out(caller, task, place_of_work, isolate=place.isolate)
    except GitError as error:
        _give_back(caller, before)
        raise GitError(f"Task #{task.id} got no worktree, and stays as it was: {error}") from error
    snapshot_type: SnapshotType = "git" if is_checkout(folder.checkout_of(task)) else "checksum"
    return Claim(
        task,
        snapshot_type,
        resumed=bool(before.past_owners or before.interrupted or before.verdicts),
        elsewhere=checkouts.is_elsewhere(folder, task, checkout, isolate=place.isolate),
        left_behind=tuple(left_behind),
    )


@transactional
def _give_back(tx: Transaction, before: Task) -> None:
    """Undo a claim whose worktree could not be made."""
    news = None
    if before.status == "pending":
        news = News("task.released", "released: git could not make its worktree")
    change_status(
        tx, before, before.status, news, before.owner, **{name: getattr(before, name) for name in _TAKEN_FIELDS}
    )


def _guard(tx: Transaction, task: Task) -> None:
    if ownership.declared(task).status not in ("pending", "in_progress"):
        raise _not_claimable(task)
    agent = tx.get(Agent, tx.actor)
    run = agent.started if agent else None
    if run and run.task_id not in (task.id, *(parent.id for parent in tx.lineage(task))):
        raise ConflictError(
            f"You were started for task #{run.task_id}, and take only that and its subtasks. "
            "Other tasks get agents of their own. End your turn when yours is done."
        )
    if ownership.is_taken(tx, task):
        verb = "claimed by" if task.status == "in_progress" else "assigned to"
        raise ConflictError(f"Task #{task.id} is {verb} {task.owner}. {_TAKE_ANOTHER}")


def _not_claimable(task: Task) -> FlybridgeError:
    if task.status == "blocked":
        return BlockedError(
            f"Task #{task.id} is held: {one_line(task.reason)}. update_task with status pending releases it."
        )
    text = f"Task #{task.id} is {task.status}."
    if task.status in ("failed", "cancelled"):
        text += " update_task with status pending reopens it."
    return ConflictError(f"{text} {_TAKE_ANOTHER}")
