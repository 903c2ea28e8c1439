"""The light stand-in for a task in views of the whole board."""

from typing import NamedTuple

from flybridge.model.complexity import Level, assess
from flybridge.model.task import Status, Task


class Card(NamedTuple):
    """The few facts about a task that a view of the whole board needs."""

    id: int
    subject: str
    status: Status
    owner: str
    priority: int
    workflow_id: int | None
    parent_task_id: int | None
    dependencies: tuple[int, ...]
    waits_for: tuple[int, ...]
    ready: bool
    progress: int | None
    interrupted: bool
    awaits_merge: bool
    complexity: Level
    started_at: float | None
    finished_at: float | None
    lines_changed: int
    reworks: int

    @classmethod
    def of(cls, task: Task) -> "Card":
        return cls(
            *(task.id, task.subject, task.status, task.owner, task.priority, task.workflow_id, task.parent_task_id),
            *(task.dependencies, task.waits_for, task.ready, task.progress, task.interrupted, task.awaits_merge),
            assess(task).level,
            *(task.started_at, task.finished_at, task.changes.lines if task.changes else 0, task.reworks),
        )
