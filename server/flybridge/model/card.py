"""A small summary of a task, for views of the whole board."""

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
    interrupted: bool  # half done, and its owner has stopped or is stopping
    awaits_merge: bool
    complexity: Level
    started_at: float | None
    finished_at: float | None
    lines_changed: int
    reworks: int
    observed: bool
    todo: bool
    reviewer: str

    @classmethod
    def of(cls, task: Task) -> "Card":
        lines_changed = task.changes.lines if task.changes else 0
        return cls(
            id=task.id,
            subject=task.subject,
            status=task.status,
            owner=task.owner,
            priority=task.priority,
            workflow_id=task.workflow_id,
            parent_task_id=task.parent_task_id,
            dependencies=task.dependencies,
            waits_for=task.waits_for,
            ready=task.ready,
            progress=task.progress,
            interrupted=task.is_stopping or (task.interrupted and not task.offered),
            awaits_merge=task.awaits_merge,
            complexity=assess(task).level,
            started_at=task.started_at,
            finished_at=task.finished_at,
            lines_changed=lines_changed,
            reworks=task.reworks,
            observed=task.observed,
            todo=bool(task.todo),
            reviewer=task.reviewer,
        )
