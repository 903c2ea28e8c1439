"""The form in which the person edits a task, and merging it with changes that someone else made meanwhile."""

from typing import Any, NamedTuple, Self

from flybridge.model.errors import ConflictError
from flybridge.model.task import Task
from flybridge.model.wording import listing

PRIORITIES = ("most urgent", "high", "normal", "low", "least urgent")
LABELS = {
    "subject": "subject",
    "description": "description",
    "dependencies": "dependencies",
    "parent_task_id": "parent",
    "priority": "priority",
    "checks": "checks",
    "areas": "areas",
    "verification_criteria": "criteria",
    "implementation_guide": "guide",
    "notes": "notes",
}


class Form(NamedTuple):
    """A task's editable fields, named as in `Task`. It is not validated, so it can hold an invalid draft."""

    subject: str = ""
    description: str = ""
    dependencies: tuple[int, ...] = ()
    parent_task_id: int | None = None
    priority: int = 2
    checks: tuple[str, ...] = ()
    areas: tuple[str, ...] = ()
    verification_criteria: str = ""
    implementation_guide: str = ""
    notes: str = ""

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(*(getattr(task, name) for name in cls._fields))

    def changes_from(self, other: "Form") -> dict[str, Any]:
        """Return this form's value of each field that differs from `other`."""
        return {name: value for name, value in self._asdict().items() if value != getattr(other, name)}


class Revision(NamedTuple):
    """A form as the person found it, and as they want it."""

    found: Form
    wanted: Form

    @property
    def changes(self) -> dict[str, Any]:
        return self.wanted.changes_from(self.found)

    def clashes(self, present: Form) -> dict[str, Any]:
        """Return the present value of each field that both the person and someone else have changed, to different
        values.
        """
        theirs = present.changes_from(self.found)
        return {name: theirs[name] for name, mine in self.changes.items() if theirs.get(name, mine) != mine}

    def onto(self, present: Form) -> "Revision":
        """Return this revision rebased on the task's present form.

        Fields that the person left alone take their present values. Changed fields keep the value that the person
        found, so that a clash still shows.
        """
        return Revision(present._replace(**self.found.changes_from(self.wanted)), present._replace(**self.changes))


class ClashError(ConflictError):
    def __init__(self, task_id: int, by: str, theirs: dict[str, Any]) -> None:
        fields = listing(LABELS[name] for name in theirs)
        super().__init__(f"{by} changed the {fields} of #{task_id} meanwhile, so nothing was saved.")
        self.theirs = theirs
