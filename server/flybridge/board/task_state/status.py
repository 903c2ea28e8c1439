"""The one place where a task's status changes, with all that follows from it."""

from typing import NamedTuple

from flybridge.board import alerts
from flybridge.board.notices import coordinator_of, notify, tell_the_person, withdraw_review_request
from flybridge.board.task_state import edges, ownership, reviewers
from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.event_types import EventType
from flybridge.model.record import Document
from flybridge.model.task import Status, Task
from flybridge.model.wording import one_line, task_numbers
from flybridge.store.transaction import Transaction


class News(NamedTuple):
    """How a change is told: in the log, to the task's owner so far, and to its coordinator."""

    event: EventType
    summary: str
    data: Document | None = None
    to_owner: str = ""
    to_coordinator: str = ""
    is_work: bool = False  # for the owner


class StatusChange(NamedTuple):
    task: Task
    unblocked: list[int]


def change_status(
    tx: Transaction, task: Task, status: Status, news: News | None, /, owner: str | None = None, **fields: object
) -> StatusChange:
    """Also for a merge, which keeps the status and lets the dependents start. Whether it may is the caller's rule."""
    old = tx.task(task.id)
    if news and not news.event.startswith(("agent.", "work.")):  # what hooks see is told as an event of the agent
        ownership.declared(old)
    owner = old.owner if owner is None else owner
    handover = {"owner": owner, "past_owners": ownership.past_owners_after(old, owner)}
    task = tx.write_status(old, status, **_implied(old, status, tx.now) | handover | fields)
    withdraw_review_request(tx, old)
    if status == "in_progress":
        alerts.close_for_task(tx, task, "stale")
    else:
        alerts.close_earlier(tx, task)
    for name in {old.owner, owner}:
        ownership.show_workload(tx, name)
    unblocked = edges.settle_around(tx, task) if task.open != old.open else []
    if news:
        _tell(tx, old, task, news, unblocked)
    return StatusChange(reviewers.request_review(tx, task) if status == "in_review" else task, unblocked)


def tell_assignees(tx: Transaction) -> None:
    """Last in every commit, so that it holds whatever made a task ready: a finish, a removal or an edited edge."""
    for place, task in list(tx.after.items()):
        if isinstance(task, Task) and task.owner and task.open and task.ready:
            old = tx.before[place]
            if isinstance(old, Task) and old.owner == task.owner and not (old.open and old.ready):
                notify(tx, task.owner, f"Task #{task.id}, assigned to you, is ready.", task)


def _implied(task: Task, status: Status, now: float) -> dict[str, object]:
    """The fields that a status settles, unless its caller knows better."""
    put_down = {"finished_at": task.finished_at or now}
    by_status: dict[Status, dict[str, object]] = {
        "pending": {"finished_at": None, "result": None, "reason": ""},
        "in_progress": {"finished_at": None, "result": None},
        "blocked": {"finished_at": None, "result": None},
        "in_review": {**put_down},
        "completed": {**put_down, "progress": 100, "reason": ""},
        "failed": {**put_down},
        "cancelled": {**put_down, "result": None},
    }
    return {"interrupted": False, "offered": False, "reviewer": "", "review_asked_at": None} | by_status[status]


def _tell(tx: Transaction, old: Task, task: Task, news: News, unblocked: list[int]) -> None:
    freed: Document = {"unblocked": unblocked} if task.status == "completed" or unblocked else {}
    tx.emit(news.event, news.summary, task, **(news.data or {}) | freed)
    ready = f" Now ready: {task_numbers(unblocked)}." if unblocked else ""
    if news.to_owner:
        notify(tx, old.owner, news.to_owner + ready, task, is_work=news.is_work)
    if news.to_coordinator and not (news.to_owner and coordinator_of(tx, task) == old.owner):
        notify(tx, coordinator_of(tx, task), news.to_coordinator + ready, task)
    if old.reviewer == HUMAN and tx.actor not in (HUMAN, FLYBRIDGE, old.owner):
        tell_the_person(tx, f"#{task.id} no longer waits for your review. {_in_their_stead(tx, old, task, news)}", task)


def _in_their_stead(tx: Transaction, old: Task, task: Task, news: News) -> str:
    if task.status == "completed" and task.verdicts:
        return f"{task.verdicts[-1].told(1000)} `flybridge reopen {task.id}` sends it back."
    return task.verdicts[-1].told(1000) if task.verdicts != old.verdicts else f"{tx.actor}: {one_line(news.summary)}"
