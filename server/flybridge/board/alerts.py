"""Raising and closing alerts, as a part of other actions."""

from typing import Any, get_args

from flybridge.model.agent import HUMAN
from flybridge.model.alert import Alert, AlertKind
from flybridge.model.errors import BudgetExceededError
from flybridge.model.task import Task
from flybridge.model.work_evidence import AlarmKind
from flybridge.store.transaction import Transaction


def raise_alert(tx: Transaction, kind: AlertKind, about: str, text: str, **fields: Any) -> Alert:
    """Open an alert. If an alert of this kind is already open about the same thing, update that one instead."""
    if (alert := tx.last_alert(kind, about)) and alert.open:
        return tx.update(alert, text=text, **fields)
    return tx.put(Alert(id=tx.next_id(Alert), kind=kind, about=about, text=text, time=tx.now).changed(**fields))


def close(tx: Transaction, kind: AlertKind, about: str) -> None:
    if alert := tx.last_alert(kind, about):
        tx.update(alert, open=False)


def close_for_task(tx: Transaction, task: Task, *kinds: AlertKind) -> None:
    """Close the task's alerts of these kinds, or all of its alerts if no kind is given."""
    for alert in tx.alerts():
        if alert.task_id == task.id and (not kinds or alert.kind in kinds):
            tx.update(alert, open=False)


def close_earlier(tx: Transaction, task: Task) -> None:
    """Close the task's alerts, except those that this commit raised or changed.

    A collision alert on an observed task stays open until the person sees it, since nobody reviews such a task. An
    alert from the task's evidence stays for as long as its cause.
    """
    for alert in tx.alerts():
        is_kept = (task.observed and alert.kind == "collision") or alert.kind in get_args(AlarmKind)
        if alert.task_id == task.id and not is_kept and (alert.table, alert.id) not in tx.after:
            tx.update(alert, open=False)


def budget_hit(tx: Transaction, refusal: BudgetExceededError) -> None:
    """Log that a budget refused a call, and alert the person."""
    outcome = "No agent was started" if tx.actor == HUMAN else f"{tx.actor} was refused"
    text = f"{outcome}: {refusal.cause}"
    tx.emit("budget.exceeded", text, workflow_id=refusal.workflow_id, budget=refusal.budget, needed=refusal.needed)
    raise_alert(
        tx,
        "budget",
        f"{refusal.budget} {refusal.workflow_id or ''}".strip(),
        text,
        agent=tx.actor,
        budget=refusal.budget,
        needed=refusal.needed,
        workflow_id=refusal.workflow_id,
    )
