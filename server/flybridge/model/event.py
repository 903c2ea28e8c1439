"""Events, and the commit that carries them into the log together with the changes that they caused."""

from typing import Final, Literal, NamedTuple

from flybridge.model.record import Document, Key

DecisionCategory = Literal["architecture", "library_choice", "trade_off", "workaround", "other"]
IssueType = Literal["documentation_gap", "bug_encountered", "dependency_conflict", "unclear_requirement", "other"]

MILESTONE: Final = "milestone.logged"
DECISION: Final = "decision.logged"
ISSUE: Final = "issue.logged"


class Event(NamedTuple):
    seq: int  # also the id of a milestone, decision, issue or removal
    time: float
    type: str  # one of EVENT_TYPES
    actor: str
    task_id: int | None
    workflow_id: int | None
    summary: str
    data: Document


class Change(NamedTuple):
    """The fields of one record that differ, before and after. None means that the record does not exist."""

    table: str
    key: Key
    was: Document | None
    now: Document | None

    @classmethod
    def between(cls, table: str, key: Key, old: Document | None, new: Document | None) -> "Change":
        if old is None or new is None:
            return cls(table, key, old, new)
        return cls(table, key, _differing(old, new), _differing(new, old))

    def applied_to(self, document: Document | None) -> Document | None:
        if self.was is None or self.now is None:
            return self.now
        return {name: value for name, value in (document or {}).items() if name not in self.was} | self.now

    def reversed(self) -> "Change":
        return self._replace(was=self.now, now=self.was)


def _differing(one: Document, other: Document) -> Document:
    return {name: value for name, value in one.items() if name not in other or other[name] != value}


class Commit(NamedTuple):
    """One line of the log. It is there whole or not at all."""

    number: int
    time: float
    events: list[Event]
    changes: list[Change]


class Hit(NamedTuple):
    """What a search found: a task, or the event of a decision or an issue."""

    kind: Literal["task", "event"]
    id: int
