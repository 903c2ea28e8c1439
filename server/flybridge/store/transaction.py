"""A board that can be changed, for as long as the lock is held. It sees its own changes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from flybridge.model.agent import Agent
from flybridge.model.errors import FlybridgeError
from flybridge.model.event import Change, Event
from flybridge.model.event_types import EVENT_TYPES, EventType, no_such_type
from flybridge.model.record import Document, Key, Record
from flybridge.model.settings import Settings
from flybridge.model.task import Status, Task
from flybridge.model.wording import one_line
from flybridge.store.board import Board, R
from flybridge.store.folder import Folder
from flybridge.store.index.database import Index
from flybridge.store.index.entries import TASKS_AT_ONCE, Indexer
from flybridge.store.masked_records import masked_record

_FIRST_OBSERVED = 1001  # observed tasks' ids start here, so that the ids which people and agents type stay short
_FIRST_PIECE = 5001  # pieces of work count apart, so that one turn's id follows another's
Versions = dict[tuple[str, Key], Record | None]


def document_of(record: Record | None) -> Document | None:
    if record is None:
        return None
    return record.document()


class Transaction(Board):
    def __init__(self, index: Index, folder: Folder, actor: str, now: float, machine: str, settings: Settings) -> None:
        super().__init__(index)
        self.folder = folder
        self.actor = actor
        self.now = now
        self.machine = machine
        self.settings = settings
        self.events: list[Event] = []
        self.before: Versions = {}
        self.after: Versions = {}
        self.added: set[int] = set()  # new tasks that only the index holds, and that are not in `after`
        self.indexer = Indexer(index)
        self.files_seen: dict[int, str] = {}  # task files that were read, with their stamps
        self.files_to_rewrite: set[int] = set()
        self.afterwards: list[Callable[[], object]] = []  # changes to files, made under the lock once the commit stands
        self._read: Versions = {}
        self._undo: list[tuple[tuple[str, Key], Record | None, bool]] = []

    def get(self, kind: type[R], key: Key) -> R | None:
        if (kind.table, key) not in self._read:
            self._read[kind.table, key] = super().get(kind, key)
            if kind is Task and key in self.added:  # it may now be changed, like one that was `put`
                self.added.remove(int(key))
                self.before[kind.table, key], self.after[kind.table, key] = None, self._read[kind.table, key]
        record = self._read[kind.table, key]
        assert record is None or isinstance(record, kind)
        return record

    def put(self, record: R) -> R:
        """Store a record, with its secrets masked, and return what was stored."""
        old = self.get(type(record), record.key)
        record = masked_record(record, old)
        self.indexer.put(old, record)
        self._note(record.table, record.key, old, record)
        return record

    def add_tasks(self, tasks: Iterable[Task]) -> None:
        """Store many new tasks, whose ids must be unused, without keeping them in memory.

        Do not call in an `attempt`.
        """
        rest = map(masked_record, tasks)
        with self.index.with_large_cache():
            while some := list(islice(rest, TASKS_AT_ONCE)):
                self.indexer.add_tasks([task for task in some if task.removed_in is None])
                for task in some:
                    if task.removed_in is None:
                        self.added.add(task.id)
                        self._read.pop((Task.table, task.id), None)
                    else:
                        self.put(task)  # it gets no file

    def update(self, record: R, /, **fields: object) -> R:
        """Change fields of the latest version of a record. A wrong field or value is refused at once."""
        if "status" in fields:
            raise TypeError("a status has consequences: call change_status in board/task_state/status.py")
        return self._revise(record, fields)

    def write_status(self, task: Task, status: Status, /, **fields: object) -> Task:
        """Set a task's status and other fields.

        Only `change_status` may call this, since it handles the consequences.
        """
        return self._revise(task, fields | {"status": status})

    def drop(self, agent: Agent) -> None:
        self._note(agent.table, agent.name, self.get(Agent, agent.name), None)
        self.indexer.drop_agent(agent.name)

    def next_id(self, kind: type[Record], *, observed: bool = False) -> int:
        """Return the id for a new record.

        It was never used, and is not that of a task file that was just added by hand.
        """
        number = self.last_id(kind) + 1
        if observed:
            number = max(self.last_id_without_pieces() + 1, _FIRST_OBSERVED)
        elif kind is Task and number > _FIRST_OBSERVED and (short := self.last_declared_id() + 1) < _FIRST_OBSERVED:
            number = short
        while kind is Task and (self.folder.task_file(number).exists() or self.get(Task, number)):
            number += 1
        return number

    def next_piece_id(self) -> int:
        number = max(self.last_id(Task) + 1, _FIRST_PIECE)
        while self.folder.task_file(number).exists():
            number += 1
        return number

    def emit(
        self, type: EventType, summary: str, task: Task | None = None, /, *, workflow_id: int | None = None, **data: Any
    ) -> Event:
        """Add an event to the commit, and return it."""
        if type not in EVENT_TYPES:
            raise TypeError(no_such_type(type))
        last_seq = self.events[-1].seq if self.events else self.history.last_seq
        seq, task_id = last_seq + 1, None
        if task:
            task_id, workflow_id = task.id, task.workflow_id
        self.events.append(Event(seq, self.now, type, self.actor, task_id, workflow_id, one_line(summary, 300), data))
        return self.events[-1]

    @contextmanager
    def acting_as(self, actor: str) -> Iterator[None]:
        """Attribute what the block does to another actor."""
        usual, self.actor = self.actor, actor
        try:
            yield
        finally:
            self.actor = usual

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Undo the block's changes if it raises a FlybridgeError. The caller can catch that and go on."""
        start = len(self._undo), len(self.events)
        self.index.run("SAVEPOINT attempt")
        try:
            yield
        except FlybridgeError:
            self.index.run("ROLLBACK TO attempt")
            self.index.run("RELEASE attempt")
            while len(self._undo) > start[0]:
                place, old, was_first = self._undo.pop()
                self.after[place] = self._read[place] = old
                if was_first:
                    del self.before[place], self.after[place]
            del self.events[start[1] :]
            raise
        self.index.run("RELEASE attempt")

    def changes(self) -> list[Change]:
        pairs = ((key, self.before[key], new) for key, new in self.after.items())
        return [Change.between(*key, document_of(old), document_of(new)) for key, old, new in pairs if old != new]

    def _revise(self, record: R, fields: dict[str, object]) -> R:
        """Store the latest version of a record with these fields changed. A task's `rev` rises once per transaction."""
        latest = self.get(type(record), record.key) or self._renamed(record) or record
        if fields.items() <= latest.__dict__.items():
            return latest
        if isinstance(latest, Task) and (latest.table, latest.key) not in self.before:
            fields = {"rev": latest.rev + 1, "updated_at": self.now, **fields}
        return self.put(latest.changed(**fields))

    def _renamed(self, record: R) -> R | None:
        """Return an agent's present record if it was renamed after `record` was read, or its old name would return."""
        if isinstance(record, Agent) and (present := self.find_agent(record.name)):
            return self.get(type(record), present.name)
        return None

    def _note(self, table: str, key: Key, old: Record | None, new: Record | None) -> None:
        self._undo.append(((table, key), old, (table, key) not in self.before))
        self.before.setdefault((table, key), old)
        self.after[table, key] = self._read[table, key] = new
