"""The records that a format's reader passes to the import, and the report that the import returns."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha1
from typing import NamedTuple

from pydantic_core import from_json

from flybridge.model.event import Event
from flybridge.model.record import Document, Record
from flybridge.model.task import Status, Task
from flybridge.model.wording import counted, listing
from flybridge.model.workflow import Workflow

NATIVE = "flybridge"
LOG_ENTRY = "log.imported"
_NAMESPACE = uuid.NAMESPACE_OID.bytes


class PackedTask(NamedTuple):
    """A task stored as JSON, which takes a fifth of the memory, plus the few fields that planning an import needs."""

    document: bytes
    status: Status
    open: bool
    priority: int
    old_id: str
    identity: str

    @classmethod
    def of(cls, task: Task) -> "PackedTask":
        document = task.__pydantic_serializer__.to_json(task, exclude_defaults=True)
        old_id = task.source.id if task.source else ""
        return cls(document, task.status, task.open, task.priority, old_id, identity_of(task))

    def fields(self) -> Document:
        """Return the task's fields, leaving out those that have their default value."""
        fields: Document = from_json(self.document)
        return fields

    def unpacked(self) -> Task:
        return Task.model_validate_json(self.document)


class Incoming(NamedTuple):
    """A task without an id or edges on this board. Its references are the keys of other incoming tasks."""

    key: str
    task: PackedTask  # with a `source`
    needs: Sequence[str] = ()
    blocks: Sequence[str] = ()
    parent: str | None = None
    workflow: str | None = None  # the `source` of an incoming workflow
    key_prefix: str = ""  # the prefix that its key and references add to the ids in the source file
    journal: Sequence[Event] = ()  # its milestones, decisions and issues
    patch: str = ""


class LogEntry(NamedTuple):
    """One entry of a conversation log."""

    id: str
    time: float | None
    participant: str
    summary: str
    task: str | None  # the key of the task that it is about
    fields: Document  # its other fields


class WholeBoard(NamedTuple):
    """Everything in one of our own exports."""

    records: Sequence[Record]
    events: Sequence[Event]
    patches: Mapping[int, str]

    @property
    def tasks(self) -> list[Task]:
        """Return the export's tasks, except removed ones."""
        return [record for record in self.records if isinstance(record, Task) and record.removed_in is None]


@dataclass
class Batch:
    format: str
    tasks: list[Incoming] = field(default_factory=list)
    workflows: list[Workflow] = field(default_factory=list)  # each with a `source`
    log: list[LogEntry] = field(default_factory=list)
    deleted: int = 0  # records that their own tool had deleted
    warnings: list[str] = field(default_factory=list)
    whole_board: WholeBoard | None = None
    document: str = ""  # set for a plan, whose tasks have no stable ids: the prefix of all their identities


class DroppedEdge(NamedTuple):
    task_id: int  # the task that gets a note about the dropped edge
    relation: str  # "depends on", "blocks" or "is a subtask of"
    other: str  # the task at the other end, as `#id`, or as the source names it if it is not on the board
    cause: str

    @property
    def note(self) -> str:
        return f"Dropped on import: this task {self.relation} {self.other}, which {self.cause}."


@dataclass(frozen=True)
class ImportReport:
    format: str
    dry_run: bool
    statuses: Mapping[Status, int]  # how many of the new tasks have each status
    edges: int = 0  # dependencies and parents
    workflows: int = 0
    log_entries: int = 0
    already_here: int = 0
    deleted: int = 0
    dropped_edges: Sequence[DroppedEdge] = ()
    warnings: Sequence[str] = ()
    revised: int = 0  # how many of the tasks that were already here are changed
    revisions: Sequence[str] = ()  # a sentence for each kind of change that a revised plan made

    @property
    def tasks(self) -> int:
        return sum(self.statuses.values())

    @property
    def summary(self) -> str:
        others = {"edge": self.edges, "workflow": self.workflows, "log item": self.log_entries}
        added = [counted(self.tasks, "task"), *(counted(number, noun) for noun, number in others.items() if number)]
        remarks = {
            f"{self.already_here:,} already here": self.already_here,
            f"{self.revised:,} revised": self.revised,
            f"{self.deleted:,} deleted and skipped": self.deleted,
            f"{counted(len(self.dropped_edges), 'edge')} dropped": self.dropped_edges,
            counted(len(self.warnings), "warning"): self.warnings,
        }
        verb = "Would import" if self.dry_run else "Imported"
        opening = f"{verb} {listing(added)} from {self.format}"
        return "; ".join([opening, *(remark for remark, applies in remarks.items() if applies)]) + "."


def identity_of(record: Task | Workflow) -> str:
    """Return a string that identifies the record on every board and in every format that it is exported to."""
    if not record.source:
        return f"{NATIVE}:{record.id}:{record.created_at!r}"
    if isinstance(record.source, str):
        return record.source
    return record.source.identity


def entry_id_of(event: Event) -> str:
    """Return the event's id as an entry of a conversation log. The id stays the same across exports and imports."""
    if event.type == LOG_ENTRY:
        return str(event.data["id"])
    return uuid_of(f"{event.seq}:{event.time!r}")


def uuid_of(identity: str) -> str:
    """Return a UUID derived from the string, marked as version 4 because Shrimp's tools accept only that.

    `uuid.uuid5` computes the same hash, but is slower.
    """
    digits = sha1(_NAMESPACE + identity.encode(), usedforsecurity=False).hexdigest()
    variant = "89ab"[int(digits[16], 16) % 4]
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:32]}"
