"""Setting a task aside: releasing it, holding it or cancelling it."""

from typing import Literal

from flybridge.board.notices import tell_the_person
from flybridge.board.task_state import gates, ownership
from flybridge.board.task_state.status import News, change_status
from flybridge.model.agent import HUMAN
from flybridge.model.errors import BlockedError, ConflictError, ForbiddenError, InvalidError
from flybridge.model.event_types import EventType
from flybridge.model.task import NO_SUBTASKS, Status, Task
from flybridge.model.wording import one_line, task_numbers
from flybridge.store.transaction import Transaction

Aside = Literal["pending", "blocked", "cancelled"]
_SETTING_ASIDE: dict[Aside, tuple[EventType, str]] = {
    "pending": ("task.released", "released"),
    "blocked": ("task.held", "held"),
    "cancelled": ("task.cancelled", "cancelled"),
}
_REOPENING: tuple[EventType, str] = ("task.reopened", "reopened")


def open_parent(parent: Task, workflow_id: int | None) -> Task:
    """Return `parent` if it can take a new subtask in this workflow. Raises otherwise."""
    if ownership.declared(parent).status in NO_SUBTASKS:
        raise ConflictError(f"Task #{parent.id} is {parent.status}, so it takes no subtask. Leave the parent out.")
    if workflow_id not in (None, parent.workflow_id):
        raise InvalidError(f"A subtask is in the workflow of its parent, #{parent.id}. Leave workflow_id out.")
    return parent


def set_aside(tx: Transaction, task: Task, status: Aside, reason: str) -> None:
    """Release or retry a task (`pending`), hold it (`blocked`) or cancel it, and tell its owner and coordinator."""
    is_assigned = task.status == "pending" and task.owner != ""
    if status == task.status and not is_assigned:
        if reason not in ("", task.reason):
            tx.emit("task.updated", "changed reason", tx.update(task, reason=reason), fields=["reason"])
        return
    _guard_status(tx, task, status, reason)
    reopens = status == "pending" and task.status in ("failed", "cancelled")
    event, verb = _REOPENING if reopens else _SETTING_ASIDE[status]
    why = f": {reason}" if reason else ""
    news = News(
        event,
        f"{verb}{why}",
        {"reason": reason},
        to_owner=f"{tx.actor} {verb} your task{one_line(why, 500)}. Stop work on it.",
        to_coordinator=f"{tx.actor} {verb} #{task.id}{one_line(why, 500)}",
    )
    if status == "pending":
        change_status(tx, task, status, news, owner="")
    else:
        change_status(tx, task, status, news, reason=reason)
    if status != "cancelled":
        return
    agent = tx.find_agent(tx.actor)
    if agent and agent.started and task.owner == agent.name:
        kept = f" Its work stays in {task.worktree}." if task.branch else ""
        tell_the_person(tx, f"{agent.name} cancelled #{task.id}, for which it was started{why}.{kept}", task)


def _guard_status(tx: Transaction, task: Task, status: Status, reason: str) -> None:
    if status == "blocked" and not reason.strip():
        raise InvalidError(f"reason: is required to hold task #{task.id}. Say what it waits for.")
    if status == "cancelled" and task.status == "in_review" and tx.actor == task.owner and tx.actor != HUMAN:
        raise ForbiddenError(
            f"Task #{task.id} is in review, and cancelling it would unblock its dependents. "
            f"Wait for the verdict, or ask {task.reviewer} to cancel it."
        )
    if status == "cancelled":
        gates.refuse_to_free_dependents(tx, task)
    if status == "cancelled" and task.open_subtasks:
        subtasks = task_numbers(tx.open_subtasks(task.id))
        raise BlockedError(f"Task #{task.id} has open subtasks, {subtasks}. Cancel or complete them first.")
    if not task.open and task.parent_task_id is not None:
        open_parent(tx.task(task.parent_task_id), None)
