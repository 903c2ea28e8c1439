"""The workflow record, and the tally of tasks that its status follows."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import Field

from flybridge.model.effort import Effort
from flybridge.model.evidence import Result
from flybridge.model.limits import Id, Subject, Text
from flybridge.model.record import Record, Value
from flybridge.model.task import Status

Mode = Literal["direct", "collaboration"]


class PlanStep(Value):
    step: Text
    goal: Text = ""


class Tally(NamedTuple):
    statuses: Mapping[Status, int]  # only those that occur
    ready: int

    @property
    def total(self) -> int:
        return sum(self.statuses.values())

    def count(self, *statuses: Status) -> int:
        return sum(self.statuses.get(status, 0) for status in statuses)

    @property
    def finished(self) -> int:
        return self.count("completed", "cancelled")


class Workflow(Record):
    table = "workflows"

    id: Id
    name: Subject
    description: Text = ""
    plan: tuple[PlanStep, ...] = ()
    mode: Mode = "direct"
    budgets: dict[str, int] = Field(default={})  # raised by the person, for this workflow alone
    coordinator: str = ""  # the agent that started it
    created_at: float = 0.0
    completed_at: float | None = None
    result: Result | None = None
    summary: Text = ""
    achievements: tuple[Text, ...] = ()
    limitations: tuple[Text, ...] = ()
    effort: Effort | None = None  # of its agents, with and without a task
    source: str = ""  # of an imported workflow: the same whenever it is imported

    def status_given(self, tally: Tally) -> Status:
        """Return the workflow's status: by its result if it has one, and otherwise by the tally of its tasks."""
        if self.result == "failed":
            return "failed"
        if self.result:
            return "completed"
        if tally.total == tally.count("pending"):
            return "pending"
        if tally.finished == tally.total:
            return "completed"
        stuck = tally.count("failed") and not (tally.ready or tally.count("in_progress", "in_review"))
        return "failed" if stuck else "in_progress"
