"""What a caller can say about a task when creating or changing it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from flybridge.model.limits import Subject, Text
from flybridge.model.record import Value
from flybridge.model.task import Priority, RelatedFile, TaskReference

SplitMode = Literal["append", "overwrite", "selective", "clear_all_tasks"]
Area = Annotated[str, Field(max_length=4096)]
Owner = Annotated[str, Field(max_length=200)]


class TaskFields(Value):
    """None means "leave as it is"."""

    description: Text | None = None
    notes: Text | None = None
    dependencies: tuple[TaskReference, ...] | None = None
    priority: Priority | None = None
    areas: tuple[Area, ...] | None = None
    related_files: tuple[RelatedFile, ...] | None = None
    implementation_guide: Text | None = None
    verification_criteria: Text | None = None
    checks: tuple[Subject, ...] | None = Field(None, description="Names, not commands")

    def given(self) -> dict[str, Any]:
        """Return the fields that were given, except `dependencies`, which cannot be copied to the task as it is."""
        values = {name: getattr(self, name) for name in TaskFields.model_fields if name != "dependencies"}
        return {name: value for name, value in values.items() if value is not None}


class TaskDraft(TaskFields):
    name: Subject
    parent_task_id: TaskReference | None = None


class TaskEdit(TaskFields):
    name: Subject | None = None
    owner: Owner | None = None
    reviewer: Owner | None = None
    status: Literal["pending", "blocked", "cancelled"] | None = None
    reason: Text | None = None


class TaskMove(TaskEdit):
    """An edit that also sets the parent, where None takes it away. No tool offers it."""

    parent_task_id: int | None
