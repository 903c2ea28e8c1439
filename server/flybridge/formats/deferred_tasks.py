"""Keeping work that was put aside in its own tool from being offered here."""

from collections import defaultdict
from collections.abc import Iterable

from flybridge.formats.imports.batch import Incoming, PackedTask
from flybridge.model.task import Status
from flybridge.model.wording import one_line


def held(incoming: Incoming, reason: str, status: Status = "blocked") -> Incoming:
    """Unchanged if there is no reason, or if no agent would be offered it anyway."""
    if not reason or incoming.task.status not in ("pending", "in_progress"):
        return incoming
    task = incoming.task.unpacked().model_copy(update={"status": status, "reason": reason})
    return incoming._replace(task=PackedTask.of(task))


def shelve_subtasks(tasks: list[Incoming], shelved: Iterable[str]) -> list[Incoming]:
    """Holds or cancels what lies under the tasks with these keys. Here, a parent's status alone holds nothing."""
    by_key = {task.key: task for task in tasks}
    below = defaultdict[str | None, list[str]](list)
    for task in tasks:
        below[task.parent].append(task.key)
    for key in shelved:
        top = by_key[key].task.unpacked()
        state = "held" if top.status == "blocked" else top.status
        reason = f"It is part of '{one_line(top.subject, 80)}', which was {state} at the import."
        keys = below.pop(key, [])
        while keys:
            inner = keys.pop()
            by_key[inner] = held(by_key[inner], reason, "cancelled" if top.status == "cancelled" else "blocked")
            keys += below.pop(inner, [])
    return list(by_key.values())
