"""How records and events are entered in the index."""

from collections.abc import Collection, Iterable, Sequence

from pydantic_core import to_json

from flybridge.model.agent import Agent, fold
from flybridge.model.alert import Alert
from flybridge.model.card import Card
from flybridge.model.event import DECISION, ISSUE, Commit, Event
from flybridge.model.message import Message
from flybridge.model.record import Key, Mark, Record
from flybridge.model.rule import Rule
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.store.index import chains
from flybridge.store.index.database import Index
from flybridge.store.index.words import indexed, rowid_of
from flybridge.store.log.segments import Position

TASKS_AT_ONCE = 2_000  # the batch size for `add_tasks`: a larger one takes more memory and is no faster
RECORD_TYPES: dict[str, type[Record]] = {
    kind.table: kind for kind in (Task, Workflow, Agent, Message, Alert, Mark, Rule)
}


class Indexer:
    """Writes to the index for the length of one transaction."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._chains_to_redo: set[int] = set()

    def put(self, old: Record | None, new: Record) -> None:
        document = new.model_dump_json(exclude_defaults=True)
        match new:
            case Task():
                assert old is None or isinstance(old, Task)
                self._put_task(old, new, document)
            case Agent():
                self.drop_agent(new.name)
                self._replace("agents", new.name, new.presence, new.parent, document)
                for rank, names in enumerate(([new.name], [new.host_id], new.aliases)):
                    for name in filter(None, names):
                        self._replace("agent_names", fold(name), rank, new.name)
            case Message():
                self._replace("messages", new.id, new.sender, new.to, new.workflow_id, new.time, new.reply_to, document)
                self._index.run("DELETE FROM receipts WHERE message_id = ?", new.id)
                for recipient, receipt in new.receipts.items():
                    self._replace("receipts", recipient, new.id, receipt.state)
            case Workflow():
                open_for = None if new.result else new.coordinator
                self._replace("workflows", new.id, open_for, document)
            case Alert():
                self._replace("alerts", new.id, new.open, new.kind, new.about, document)
            case Rule():
                self._replace("rules", new.id, new.removed, document)
            case _:
                self._replace(new.table, new.key, document)

    def drop_agent(self, name: Key) -> None:
        """Delete an agent's rows. No other record is ever deleted, and an agent only when it is renamed."""
        self._index.run("DELETE FROM agents WHERE name = ?", name)
        self._index.run("DELETE FROM agent_names WHERE name = ?", name)

    def add_tasks(self, tasks: Sequence[Task]) -> list[str]:
        """Add new tasks as `put` would, but in bulk. Returns their JSON documents."""
        if not tasks:
            return []
        documents = [task.__pydantic_serializer__.to_json(task, exclude_defaults=True).decode() for task in tasks]
        self._index.run_many(
            _insertion([*_columns(tasks[0]), "document"]),
            [(task.id, *_columns(task).values(), document) for task, document in zip(tasks, documents, strict=True)],
        )
        self._tally((task, 1) for task in tasks)
        self._put_words(map(_task_words, tasks))
        waits = [wait for task in tasks for wait in _waits(task)]
        self._index.run_many("INSERT OR REPLACE INTO waits VALUES (?, ?, ?)", waits)
        self._chains_to_redo.update([needed for needed, _, _ in waits], [task.id for task in tasks])
        return documents

    def add_commits(self, commits: list[tuple[Position, Commit]], end: Position) -> None:
        work = self._index.value("SELECT work FROM events ORDER BY seq DESC LIMIT 1") or 0
        rows, words = [], []
        for _, commit in commits:
            for event in commit.events:
                if not event.type.startswith(("message.", "agent.")):
                    work += 1
                rows.append((*event[:-1], to_json(event.data, inf_nan_mode="null").decode(), commit.number, work))
                if event.type in (DECISION, ISSUE):
                    words.append((rowid_of(event), event.summary, "\n".join(_texts(event))))
        self._index.run_many("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        if words:
            self._put_words(words)
        self._index.run_many("INSERT INTO commits VALUES (?, ?, ?)", [(commit.number, *at) for at, commit in commits])
        self._index.run("UPDATE head SET number = ?, segment = ?, offset = ?", commits[-1][1].number, *end)

    def finish(self) -> None:
        """Recompute the chain lengths that the changes affected. Call once, after the last record."""
        chains.redo(self._index, self._chains_to_redo)
        self._chains_to_redo = set()

    def _replace(self, table: str, *values: object) -> None:
        self._index.run(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def _put_task(self, old: Task | None, task: Task, document: str) -> None:
        # Setting only what differs leaves the other columns' indexes alone.
        columns = _columns(task)
        if old:
            was = _columns(old)
            columns = {name: value for name, value in columns.items() if was[name] != value}
        columns["document"] = document
        if old:
            self._index.run(f"UPDATE tasks SET {' = ?, '.join(columns)} = ? WHERE id = ?", *columns.values(), task.id)
        else:
            self._index.run(_insertion(columns), task.id, *columns.values())

        if columns.keys() & {"status", "ready", "tokens", "workflow_id", "removed_in"}:
            self._tally([(old, -1), (task, 1)])
        if not old or _task_words(old) != _task_words(task):
            self._put_words([_task_words(task)])

        old_waits, waits = _waits(old), _waits(task)
        for wait in old_waits - waits:
            self._index.run("DELETE FROM waits WHERE needed = ? AND waiter = ? AND nested = ?", *wait)
        for wait in waits - old_waits:
            self._replace("waits", *wait)
        self._chains_to_redo.update(needed for needed, _, _ in old_waits ^ waits)
        if "open" in columns:
            self._chains_to_redo.update([task.id, *chains.needed_by(self._index, task.id)])

    def _tally(self, signed: Iterable[tuple[Task | None, int]]) -> None:
        """Update the counts by workflow and status. Each task comes with 1 to add it, or -1 to subtract it."""
        sums: dict[tuple[int, str], list[int]] = {}
        for task, sign in signed:
            if task and task.removed_in is None:
                counts = sums.setdefault((task.workflow_id or 0, task.status), [0, 0, 0])
                if not task.observed:
                    counts[0] += sign
                if task.ready:
                    counts[1] += sign
                counts[2] += sign * task.unmeasured_tokens
        self._index.run_many(
            "INSERT INTO tallies VALUES (?, ?, ?, ?, ?) ON CONFLICT (workflow_id, status) DO UPDATE SET "
            "tasks = tasks + excluded.tasks, ready = ready + excluded.ready, tokens = tokens + excluded.tokens",
            [(key, status, *counts) for (workflow, status), counts in sums.items() for key in (-1, workflow)],
        )

    def _put_words(self, texts: Iterable[tuple[int, str, str]]) -> None:
        """Add titles and bodies to the full-text index.

        They are sorted first, since FTS5 flushes its buffer whenever a rowid is lower than the last.
        """
        self._index.run_many(
            "INSERT OR REPLACE INTO words (rowid, title, body) VALUES (?, ?, ?)",
            [(rowid, indexed(title), indexed(body)) for rowid, title, body in sorted(texts)],
        )


def _insertion(columns: Collection[str]) -> str:
    return f"INSERT INTO tasks (id, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})"


def _columns(task: Task) -> dict[str, object]:
    present = task.removed_in is None
    return {
        "removed_in": task.removed_in,
        "status": task.status,
        "ready": present and task.ready,
        "open": task.open,
        "owner": task.owner,
        "priority": task.priority,
        "workflow_id": task.workflow_id,
        "parent_id": task.parent_task_id if present else None,
        "interrupted": present and task.interrupted,
        "finished_at": task.finished_at,
        "tokens": task.unmeasured_tokens,
        "old_id": task.source.id if task.source else None,
        "identity": task.source.identity if task.source else None,
        "subject": task.subject,
        "observed": task.observed,
        "todo": task.todo or None,
        "piece": task.piece is not None,
        "watched": present and _is_watched(task),
        "line": task.line(),
        "card": to_json(Card.of(task)).decode(),
    }


def _is_watched(task: Task) -> bool:
    if task.piece is None:
        return False
    return task.status == "in_progress" or task.piece.estimated or task.piece.awaits_commit


def _waits(task: Task | None) -> set[tuple[int, int, bool]]:
    """Return the task's rows for the `waits` table: `(needed, waiter, nested)` for its dependencies and its parent."""
    if task is None or task.removed_in is not None:
        return set()
    waits = {(needed, task.id, False) for needed in task.dependencies}
    if task.parent_task_id is not None:
        waits.add((task.id, task.parent_task_id, True))
    return waits


def _task_words(task: Task) -> tuple[int, str, str]:
    body = task.description, task.notes, task.implementation_guide, task.verification_criteria, task.summary
    return task.id, task.subject, "\n".join(body)


def _texts(event: Event) -> list[str]:
    texts = []
    for value in event.data.values():
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, list):
            texts += [item for item in value if isinstance(item, str)]
    return texts
