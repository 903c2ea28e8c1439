"""A host's own to-do list, mirrored as subtasks of whatever its agent works on."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from flybridge.board.agents import waits
from flybridge.board.caller import transactional
from flybridge.board.task_state.status import change_status
from flybridge.model.limits import SUBJECT_CHARACTERS
from flybridge.model.task import FINISHED, TODO_CHECKSUM, Status, Task
from flybridge.model.wording import one_line
from flybridge.sessions import observed_tasks
from flybridge.store.transaction import Transaction

_MOST_ITEMS = 200
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("pending", "open"), "pending"),
    **dict.fromkeys(("completed", "closed"), "completed"),
    "in_progress": "in_progress",
    "blocked": "blocked",
    "cancelled": "cancelled",
}
_VERBS: dict[Status, str] = {"in_progress": "started", "completed": "done", "cancelled": "dropped", "blocked": "held"}


class Item(NamedTuple):
    id: str  # the host's; where it gives none, the text
    text: str  # empty leaves it as it is, and so does an empty status
    status: str  # in the host's words


@transactional
def mirror(tx: Transaction, list_name: str, items: Sequence[Item], *, whole: bool) -> None:
    """Add, change and drop the subtasks that mirror a to-do list. With `whole`, items that are not given are dropped.

    A list outlasts a turn: finished items stay with the task in which they were done, and the others move on.
    """
    parent = waits.task_of(tx, tx.actor)
    if parent is None or tx.settings.observe != "work":
        return
    known = {_key(list_name, task.todo.removeprefix(f"{list_name} ")): task for task in tx.todos(list_name)}
    given = {_key(list_name, item.id): item for item in items[:_MOST_ITEMS]}
    news, dropped = [], [task for key, task in known.items() if whole and key not in given]
    for key, item in given.items():
        task, text, status = known.get(key), one_line(item.text, SUBJECT_CHARACTERS), _STATUSES.get(item.status)
        if task and item.status == "deleted":
            dropped.append(task)
        elif task is None and text:
            task = _set_status(tx, observed_tasks.add(tx, text, parent, key), status)
            news.append(f"planned: {text}")
        elif task and (task.status not in FINISHED or status not in (None, task.status)):
            is_reworded = text and item.id != item.text  # else it is as before, and may have been erased here
            tx.update(_carried_along(tx, task, parent), subject=text if is_reworded else task.subject)
            if status and status != task.status:
                news.append(f"{_VERBS.get(status, 'reopened')}: {_set_status(tx, task, status).subject}")
    news += [f"dropped: {task.subject}" for task in dropped if task.status not in FINISHED]
    if news:
        seq = tx.emit("agent.planned", "; ".join(news), parent, agent=tx.actor).seq
        for task in dropped:
            if task.status not in FINISHED:
                tx.update(task, removed_in=seq)


def _key(list_name: str, item_id: str) -> str:
    """Return what an item is known by. A text that serves as its id may hold a secret, and gives its checksum."""
    if not (item_id.isdecimal() or re.fullmatch(TODO_CHECKSUM, item_id)):  # format 2 stored the text itself
        item_id = f"#{zlib.crc32(item_id[:SUBJECT_CHARACTERS].encode(errors='replace')):08x}"
    return f"{list_name} {item_id}"


def _carried_along(tx: Transaction, item: Task, parent: Task) -> Task:
    """Move an item under the agent's present task, unless its own task still runs."""
    if item.parent_task_id is not None and tx.task(item.parent_task_id).status == "in_progress":
        return item
    return tx.update(item, parent_task_id=parent.id, workflow_id=parent.workflow_id)


def _set_status(tx: Transaction, item: Task, status: Status | None) -> Task:
    if status is None or status == item.status:
        return item
    started_at = item.started_at
    if status == "in_progress" and not started_at:
        started_at = tx.now
    return change_status(tx, item, status, None, started_at=started_at).task
