"""Holds imported tasks that their own tool had deferred, so that no agent is offered them here."""

from collections import defaultdict
from collections.abc import Iterable

from flybridge.formats.imports.batch import Incoming, PackedTask
from flybridge.model.task import Status
from flybridge.model.wording import one_line


def hold_task(incoming: Incoming, reason: str, status: Status = "blocked") -> Incoming:
    """Return the task with this status and reason, so that no agent is offered it.

    The task is returned unchanged if the reason is empty, or if it is neither pending nor in progress.
    """
    if not reason or incoming.task.status not in ("pending", "in_progress"):
        return incoming
    task = incoming.task.unpacked().model_copy(update={"status": status, "reason": reason})
    return incoming._replace(task=PackedTask.of(task))


def hold_subtasks(tasks: list[Incoming], shelved: Iterable[str]) -> list[Incoming]:
    """Return the tasks, with all descendants of the `shelved` keys held, or cancelled if that ancestor is cancelled.

    This is needed because on a board a parent's status does not keep its subtasks from being offered.
    """
    by_key = {task.key: task for task in tasks}
    below = defaultdict[str | None, list[str]](list)
    for task in tasks:
        below[task.parent].append(task.key)
    for key in shelved:
        top = by_key[key].task.unpacked()
        state = "held" if top.status == "blocked" else top.status
        reason = f"It is part of '{one_line(top.subject, 80)}', which was {state} at the import."
        status: Status = "cancelled" if top.status == "cancelled" else "blocked"
        keys = below.pop(key, [])
        while keys:
            inner = keys.pop()
            by_key[inner] = hold_task(by_key[inner], reason, status)
            keys += below.pop(inner, [])
    return list(by_key.values())
