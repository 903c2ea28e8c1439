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
    """How a change of status is reported: in the log, to the owner from before the change, and to the coordinator."""

    event: EventType
    summary: str
    data: Document | None = None
    to_owner: str = ""
    to_coordinator: str = ""
    is_work: bool = False  # the notice gives the owner work, and so may wake it


class StatusChange(NamedTuple):
    task: Task
    unblocked: list[int]


def change_status(
    tx: Transaction, task: Task, status: Status, news: News | None, /, owner: str | None = None, **fields: object
) -> StatusChange:
    """Set a task's status, update its edges, alerts and review request, and send the `news`.

    The caller checks that the change is allowed. A merge calls this too: the status stays, but the dependents are
    unblocked.
    """
    old = tx.task(task.id)
    if news and not news.event.startswith(("agent.", "work.")):  # what hooks see is told as an event of the agent
        ownership.declared(old)
    if owner is None:
        owner = old.owner
    handover = {"owner": owner, "past_owners": ownership.past_owners_after(old, owner)}
    task = tx.write_status(old, status, **_implied_fields(old, status, tx.now) | handover | fields)
    withdraw_review_request(tx, old)
    if status == "in_progress":
        alerts.close_for_task(tx, task, "stale")
    else:
        alerts.close_earlier(tx, task)
    for name in {old.owner, owner}:
        ownership.show_workload(tx, name)
    unblocked = []
    if task.open != old.open:
        unblocked = edges.settle_around(tx, task)
    if news:
        _send_news(tx, old, task, news, unblocked)
    if status == "in_review":
        task = reviewers.request_review(tx, task)
    return StatusChange(task, unblocked)


def tell_assignees(tx: Transaction) -> None:
    """Notify the owner of each assigned task that became ready in this transaction.

    This runs last in every commit, so that it covers every cause: a finish, a removal or an edited edge.
    """
    for place, task in list(tx.after.items()):
        if isinstance(task, Task) and task.owner and task.open and task.ready:
            old = tx.before[place]
            if isinstance(old, Task) and old.owner == task.owner and not (old.open and old.ready):
                notify(tx, task.owner, f"Task #{task.id}, assigned to you, is ready.", task)


def _implied_fields(task: Task, status: Status, now: float) -> dict[str, object]:
    """Return the field values that go with a new status. The caller of `change_status` can override them."""
    finished = {"finished_at": task.finished_at or now}
    by_status: dict[Status, dict[str, object]] = {
        "pending": {"finished_at": None, "result": None, "reason": ""},
        "in_progress": {"finished_at": None, "result": None},
        "blocked": {"finished_at": None, "result": None},
        "in_review": {**finished},
        "completed": {**finished, "progress": 100, "reason": ""},
        "failed": {**finished},
        "cancelled": {**finished, "result": None},
    }
    return {"interrupted": False, "offered": False, "reviewer": "", "review_asked_at": None} | by_status[status]


def _send_news(tx: Transaction, old: Task, task: Task, news: News, unblocked: list[int]) -> None:
    data = dict(news.data or {})
    if task.status == "completed" or unblocked:
        data["unblocked"] = unblocked
    tx.emit(news.event, news.summary, task, **data)
    ready = f" Now ready: {task_numbers(unblocked)}." if unblocked else ""
    if news.to_owner:
        notify(tx, old.owner, news.to_owner + ready, task, is_work=news.is_work)
    if news.to_coordinator and not (news.to_owner and coordinator_of(tx, task) == old.owner):
        notify(tx, coordinator_of(tx, task), news.to_coordinator + ready, task)
    if old.reviewer == HUMAN and tx.actor not in (HUMAN, FLYBRIDGE, old.owner):
        tell_the_person(
            tx, f"#{task.id} no longer waits for your review. {_describe_takeover(tx, old, task, news)}", task
        )


def _describe_takeover(tx: Transaction, old: Task, task: Task, news: News) -> str:
    """Return a text for the person on what an agent did with a task that was waiting for the person's review."""
    if task.status == "completed" and task.verdicts:
        return f"{task.verdicts[-1].told(1000)} `flybridge reopen {task.id}` sends it back."
    if task.verdicts != old.verdicts:
        return task.verdicts[-1].told(1000)
    return f"{tx.actor}: {one_line(news.summary)}"
