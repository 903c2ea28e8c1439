"""How records and events are entered in the index."""

from collections.abc import Iterable
from graphlib import TopologicalSorter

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
from flybridge.store.index.database import Index
from flybridge.store.index.words import indexed
from flybridge.store.log.segments import Position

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
                self._put_task(old if isinstance(old, Task) else None, new, document)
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
                self._replace("workflows", new.id, None if new.result else new.coordinator, document)
            case Alert():
                self._replace("alerts", new.id, new.open, new.kind, new.about, document)
            case Rule():
                self._replace("rules", new.id, new.removed, document)
            case _:
                self._replace(new.table, new.key, document)

    def drop_agent(self, name: Key) -> None:
        """Agents are the only records that go away, when they are renamed."""
        self._index.run("DELETE FROM agents WHERE name = ?", name)
        self._index.run("DELETE FROM agent_names WHERE name = ?", name)

    def add_commits(self, commits: list[tuple[Position, Commit]], end: Position) -> None:
        events = [(event, commit.number) for _, commit in commits for event in commit.events]
        self._index.run_many(
            _ADD_EVENT,
            [(*event[:-1], to_json(event.data, inf_nan_mode="null").decode(), number) for event, number in events],
        )
        for event, _ in events:
            if event.type in (DECISION, ISSUE):
                self._put_words(-event.seq, event.summary, _texts(event))
        self._index.run_many("INSERT INTO commits VALUES (?, ?, ?)", [(commit.number, *at) for at, commit in commits])
        self._index.run("UPDATE head SET number = ?, segment = ?, offset = ?", commits[-1][1].number, *end)
        self._redo_chains()

    def _replace(self, table: str, *values: object) -> None:
        self._index.run(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def _put_task(self, old: Task | None, task: Task, document: str) -> None:
        # Setting only what differs leaves the other columns' indexes alone.
        was = _columns(old) if old else {}
        columns = {name: value for name, value in _columns(task).items() if not old or was[name] != value}
        columns["document"] = document
        if old:
            self._index.run(f"UPDATE tasks SET {' = ?, '.join(columns)} = ? WHERE id = ?", *columns.values(), task.id)
        else:
            marks = ", ?" * len(columns)
            self._index.run(
                f"INSERT INTO tasks (id, {', '.join(columns)}) VALUES (?{marks})", task.id, *columns.values()
            )

        if columns.keys() & {"status", "ready", "tokens", "workflow_id", "removed_in"}:
            self._tally(old, -1)
            self._tally(task, 1)
        if not old or _task_texts(old) != _task_texts(task):
            self._put_words(task.id, task.subject, _task_texts(task)[1:])

        old_waits, waits = _waits(old), _waits(task)
        for wait in old_waits - waits:
            self._index.run("DELETE FROM waits WHERE needed = ? AND waiter = ? AND nested = ?", *wait)
        for wait in waits - old_waits:
            self._replace("waits", *wait)
        self._chains_to_redo.update(needed for needed, _, _ in old_waits ^ waits)
        if "open" in columns:
            self._chains_to_redo.update([task.id, *self._needed_by(task.id)])

    def _tally(self, task: Task | None, sign: int) -> None:
        if task and task.removed_in is None:
            self._index.run_many(
                "INSERT INTO tallies VALUES (?, ?, ?, ?, ?) ON CONFLICT (workflow_id, status) DO UPDATE SET "
                "tasks = tasks + excluded.tasks, ready = ready + excluded.ready, tokens = tokens + excluded.tokens",
                [
                    (key, task.status, sign * (not task.observed), sign * task.ready, sign * task.unmeasured_tokens)
                    for key in (-1, task.workflow_id or 0)
                ],
            )

    def _put_words(self, rowid: int, title: str, texts: Iterable[str]) -> None:
        self._index.run(
            "INSERT OR REPLACE INTO words (rowid, title, body) VALUES (?, ?, ?)",
            *(rowid, indexed(title), indexed("\n".join(texts))),
        )

    def _needed_by(self, task_id: int) -> list[int]:
        sql = "SELECT needed FROM waits JOIN tasks ON id = needed WHERE waiter = ? AND open"
        return [needed for (needed,) in self._index.run(sql, task_id)]

    def _redo_chains(self) -> None:
        """Waiters first, then whatever they wait for, until no length changes."""
        while self._chains_to_redo:
            batch, self._chains_to_redo = self._chains_to_redo, set()
            needs = {task_id: self._needed_by(task_id) for task_id in batch}
            order = TopologicalSorter({task_id: batch.intersection(needs[task_id]) for task_id in batch})
            for task_id in reversed(list(order.static_order())):
                if self._index.changes(_REDO_CHAIN, task_id):
                    self._chains_to_redo.update(needed for needed in needs[task_id] if needed not in batch)


_ADD_EVENT = """
    INSERT INTO events VALUES (
        ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9,
        ifnull((SELECT work FROM events ORDER BY seq DESC LIMIT 1), 0)
            + (?3 NOT GLOB 'message.*' AND ?3 NOT GLOB 'agent.*')
    )
"""
_REDO_CHAIN = """
    WITH fresh(length) AS (
        SELECT 1 + ifnull(max(chain), 0) FROM waits CROSS JOIN tasks ON id = waiter WHERE needed = ?1 AND open
    )
    UPDATE tasks SET chain = (SELECT length FROM fresh)
    WHERE id = ?1 AND open AND chain != (SELECT length FROM fresh)
"""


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
        "line": task.line(),
        "card": to_json(Card.of(task)).decode(),
    }


def _waits(task: Task | None) -> set[tuple[int, int, bool]]:
    if task is None or task.removed_in is not None:
        return set()
    nesting = [] if task.parent_task_id is None else [(task.id, task.parent_task_id, True)]
    return {*((needed, task.id, False) for needed in task.dependencies), *nesting}


def _task_texts(task: Task) -> tuple[str, ...]:
    return (
        task.subject,
        task.description,
        task.notes,
        task.implementation_guide,
        task.verification_criteria,
        task.summary,
    )


def _texts(event: Event) -> list[str]:
    values = (value if isinstance(value, list) else [value] for value in event.data.values())
    return [text for texts in values for text in texts if isinstance(text, str)]
