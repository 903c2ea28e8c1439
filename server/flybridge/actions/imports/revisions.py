"""Finding a document's tasks on the board again after it was edited. Its numbers shift, so they are no ids."""

from collections import defaultdict, deque
from collections.abc import Callable

from flybridge.actions.imports.batch import Batch, identity_of
from flybridge.model.task import Task
from flybridge.store.board import Board

# In `source.fields`, where editing the task here does not change them: its subject, and its parent's or its heading.
TITLE, UNDER = "title", "under"


def earlier_tasks(board: Board, batch: Batch) -> dict[str, Task]:
    """By key. The surest likeness goes first, and a task on the board stands for at most one in the document."""
    here = [task for task in board.every(Task) if identity_of(task).startswith(f"{batch.document}:")]
    listed = [(incoming.key, incoming.task.unpacked()) for incoming in batch.tasks]
    found: dict[str, Task] = {}

    def pair(likeness: Callable[[Task], object], fits: Callable[[Task, Task], bool] = lambda *_: True) -> None:
        taken = {task.id for task in found.values()}
        alike = defaultdict[object, deque[Task]](deque)
        for task in here:
            if task.id not in taken:
                alike[likeness(task)].append(task)
        for key, new in listed:
            tasks = alike[likeness(new)]
            if key not in found and tasks and fits(tasks[0], new):
                found[key] = tasks.popleft()

    pair(lambda task: (_field(task, UNDER), _field(task, TITLE)))
    pair(lambda task: _field(task, TITLE))
    pair(lambda task: task.source and task.source.id, _has_a_remark)
    return found


def _field(task: Task, name: str) -> str:
    return str(task.source.fields.get(name, "") if task.source else "").casefold()


def _has_a_remark(old: Task, new: Task) -> bool:
    """Whoever ticks a box often adds `(done in a.py)` or `✅`. More words alone may well be another task."""
    before, after = _field(old, TITLE), _field(new, TITLE)
    return bool(before) and after.startswith(before) and not after[len(before) :].lstrip()[:1].isalnum()
