"""What a format's reader hands to the import, and what the import reports back."""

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
    """A task as JSON, which takes a fifth of the memory, with the few facts that planning an import needs."""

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
        """Those that do not have their default."""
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
    key_prefix: str = ""  # what its key and its references have in front of the ids in the source
    journal: Sequence[Event] = ()  # its milestones, decisions and issues
    patch: str = ""


class LogEntry(NamedTuple):
    """One entry of a conversation log."""

    id: str
    time: float | None
    participant: str
    summary: str
    task: str | None  # a key
    fields: Document  # the rest


class WholeBoard(NamedTuple):
    """Everything in one of our own exports."""

    records: Sequence[Record]
    events: Sequence[Event]
    patches: Mapping[int, str]

    @property
    def tasks(self) -> list[Task]:
        """Those that were not removed."""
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
    document: str = ""  # of a text whose tasks have no lasting ids: what all their identities begin with


class DroppedEdge(NamedTuple):
    task_id: int  # the task that has the note
    relation: str  # "depends on", "blocks" or "is a subtask of"
    other: str  # as the source names it
    cause: str

    @property
    def note(self) -> str:
        return f"Dropped on import: this task {self.relation} {self.other}, which {self.cause}."


@dataclass(frozen=True)
class ImportReport:
    format: str
    dry_run: bool
    statuses: Mapping[Status, int]  # of the new tasks
    edges: int = 0  # dependencies and parents
    workflows: int = 0
    log_entries: int = 0
    already_here: int = 0
    deleted: int = 0
    dropped_edges: Sequence[DroppedEdge] = ()
    warnings: Sequence[str] = ()
    revised: int = 0  # of the tasks that were here already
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
        opening = f"{'Would import' if self.dry_run else 'Imported'} {listing(added)} from {self.format}"
        return "; ".join([opening, *(remark for remark, applies in remarks.items() if applies)]) + "."


def identity_of(record: Task | Workflow) -> str:
    """The same on every board that the record is taken to, and in every format that it travels in."""
    if record.source:
        return record.source if isinstance(record.source, str) else record.source.identity
    return f"{NATIVE}:{record.id}:{record.created_at!r}"


def entry_id_of(event: Event) -> str:
    """Likewise, for an event as an entry of a conversation log."""
    return str(event.data["id"]) if event.type == LOG_ENTRY else uuid_of(f"{event.seq}:{event.time!r}")


def uuid_of(identity: str) -> str:
    """Shaped as version 4, which is what Shrimp's tools accept. `uuid5` gives the same digits, but slowly."""
    digits = sha1(_NAMESPACE + identity.encode(), usedforsecurity=False).hexdigest()
    variant = "89ab"[int(digits[16], 16) % 4]
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:32]}"
