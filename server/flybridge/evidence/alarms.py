"""The flags that enter the person's queue: each once, and for as long as its cause lasts."""

from typing import get_args

from flybridge.board import alerts
from flybridge.model.evidence_words import flag_line
from flybridge.model.task import Task
from flybridge.model.work_evidence import AlarmKind, Flag
from flybridge.store.transaction import Transaction

KINDS: tuple[AlarmKind, ...] = get_args(AlarmKind)


def follow(tx: Transaction, task: Task) -> None:
    """Raise an alert for each of a task's alarms that has had none, and close those whose cause is gone.

    An observed task leaves that to the task above it, which has the same flags.
    """
    if task.evidence is None or (task.observed and task.parent_task_id):
        return
    alarms = _one_for_each_file(task.evidence.alarms)
    standing = {flag.identity for flag in task.evidence.alarms}
    for alert in tx.alerts():
        if alert.kind in KINDS and alert.task_id == task.id and alert.about not in standing:
            tx.update(alert, open=False, about=f"{alert.about}, gone")  # so that its return is news
    for kind in KINDS:
        for flag in (flag for flag in alarms if flag.kind == kind):
            text, earlier = f"#{task.id}: {flag_line(flag)}.", tx.last_alert(kind, flag.identity)
            if earlier is None:
                alerts.raise_alert(tx, kind, flag.identity, text, task_id=task.id, agent=task.owner or None)
            elif earlier.open and earlier.task_id == task.id:
                tx.update(earlier, text=text)


def _one_for_each_file(alarms: list[Flag]) -> list[Flag]:
    """Return the first alarm of each kind in each file, since a file of keys or a run of commits is one matter."""
    return list({(flag.kind, flag.file): flag for flag in reversed(alarms)}.values())
