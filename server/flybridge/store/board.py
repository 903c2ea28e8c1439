"""Every question that can be asked of a board's current state."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Literal, TypeVar, cast

from pydantic_core import from_json, to_json

from flybridge.model.agent import Agent, fold
from flybridge.model.alert import Alert, AlertKind
from flybridge.model.card import Card
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.graph import Links
from flybridge.model.message import Delivery, Message
from flybridge.model.record import Key, Mark, Record
from flybridge.model.rule import Rule
from flybridge.model.run import ALL_PAUSED, Shift
from flybridge.model.task import Status, Task
from flybridge.model.wording import listing, nearest, one_line
from flybridge.model.workflow import Tally, Workflow
from flybridge.store.index.database import Head, Index
from flybridge.store.index.history import History

R = TypeVar("R", bound=Record)
StatusFilter = Status | Literal["ready", "all"]


@lru_cache(maxsize=512)
def _parse_agent(document: str) -> Agent:
    """Parse an agent's JSON, with a cache: agents are read on every call, are slow to validate and seldom change."""
    return Agent.model_validate_json(document)


class Board:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.history = History(index)

    def past(self) -> object:
        """Return a token that changes whenever earlier commits may have changed.

        That is after a repair, a restore or an erasure, each of which replaces the index.
        """
        return self.index.generation

    def head(self) -> Head:
        """Return the last commit that this board includes."""
        return self.index.head()

    def held_still(self) -> AbstractContextManager[object]:
        """Return a context manager inside which every read sees the board at the same commit."""
        return self.index.transaction()

    def get(self, kind: type[R], key: Key) -> R | None:
        return self._first(kind, f"{kind.key_field} = ?", key)

    def every(self, kind: type[R]) -> list[R]:
        """Return all records of a kind, in the order of their keys. Removed tasks are included."""
        return self._select(kind, f"1 ORDER BY {kind.key_field}")

    def last_id(self, kind: type[Record]) -> int:
        return self.index.value(f"SELECT max(id) FROM {kind.table}") or 0

    def mark(self, name: str) -> int:
        """Return the event number that is stored in the named mark, or 0 if there is no such mark."""
        mark = self.get(Mark, name)
        return mark.seq if mark else 0

    def counted(self, first: str, last: str) -> int:
        """Return the sum of the counts of the marks whose names lie between `first` and `last`, inclusive."""
        return sum(mark.count for mark in self._select(Mark, "name BETWEEN ? AND ?", first, last))

    def _select(self, kind: type[R], where: str, *values: object) -> list[R]:
        rows = self.index.run(f"SELECT document FROM {kind.table} WHERE {where}", *values)
        parse = _parse_agent if kind is Agent else kind.model_validate_json
        return [cast("R", parse(document)) for (document,) in rows]

    def _first(self, kind: type[R], where: str, *values: object) -> R | None:
        found = self._select(kind, where, *values)
        return found[0] if found else None

    def _ids(self, where: str, *values: object) -> list[int]:
        return [task_id for (task_id,) in self.index.run(f"SELECT id FROM tasks WHERE {where}", *values)]

    # Tasks

    def find_task(self, reference: int | str) -> Task | None:
        """Return the task for `7`, `"7"`, `"#7"` or the id that it had before an import.

        Removed tasks are found too.
        """
        number = str(reference).strip().removeprefix("#")
        if number.isascii() and number.isdigit() and len(number) < 17 and (task := self.get(Task, int(number))):
            return task
        imported = self._select(Task, "old_id = ? ORDER BY removed_in IS NOT NULL, id LIMIT 1", str(reference).strip())
        if imported and isinstance(reference, str):
            return imported[0]
        return None

    def task(self, reference: int | str) -> Task:
        """Return the task that `find_task` finds. Raises NotFoundError if there is none, or if it was removed."""
        task = self.find_task(reference)
        if task is None:
            named = one_line(str(reference), 60)
            raise NotFoundError(f"There is no task {named}. list_tasks or `flybridge list` gives the ids.")
        if task.removed_in is not None and task.observed:
            raise NotFoundError(f"Task #{task.id} was observed work that came to nothing, and is no longer listed.")
        if task.removed_in is not None:
            raise NotFoundError(f"Task #{task.id} was removed. `flybridge restore {task.removed_in}` brings it back.")
        return task

    def tasks(
        self,
        status: StatusFilter = "all",
        *,
        workflow_id: int | None = None,
        owner: str | None = None,
        limit: int = -1,
        offset: int = 0,
        observed_too: bool = False,
        pieces_too: bool = False,
    ) -> list[Task]:
        """Return the matching tasks in the order of their ids.

        For the status "ready", the best to start comes first. A piece of work only groups other observed tasks, so
        `observed_too` leaves it out without `pieces_too`.
        """
        where, values = _task_filter(status, workflow_id, owner, observed_too, pieces_too)
        return self._select(Task, f"{where} {_order_and_page(status)}", *values, limit, offset)

    def observed(self, status: StatusFilter = "all", *, workflow_id: int | None, owner: str | None) -> list[Task]:
        """Return the matching observed tasks and pieces of work, in the order of their ids."""
        where, values = _task_filter(status, workflow_id, owner, observed_too=True, pieces_too=True)
        return self._select(Task, f"{where} AND observed = 1 ORDER BY id", *values)

    def lines(
        self,
        status: StatusFilter = "all",
        *,
        workflow_id: int | None = None,
        owner: str | None = None,
        limit: int = -1,
        offset: int = 0,
        observed_too: bool = False,
        pieces_too: bool = False,
    ) -> list[str]:
        """Return the one-line summaries of the tasks that `tasks` would return, without loading those tasks."""
        where, values = _task_filter(status, workflow_id, owner, observed_too, pieces_too)
        rows = self.index.run(f"SELECT line FROM tasks WHERE {where} {_order_and_page(status)}", *values, limit, offset)
        return [line for (line,) in rows]

    def count(
        self,
        status: StatusFilter = "all",
        *,
        workflow_id: int | None = None,
        owner: str | None = None,
        observed_too: bool = False,
        pieces_too: bool = False,
    ) -> int:
        if owner is not None or observed_too:
            where, values = _task_filter(status, workflow_id, owner, observed_too, pieces_too)
            return int(self.index.value(f"SELECT count(*) FROM tasks WHERE {where}", *values))
        tally = self.tally(workflow_id)
        if status == "all":
            return tally.total
        if status == "ready":
            return tally.ready
        return tally.count(status)

    def tally(self, workflow_id: int | None = None) -> Tally:
        """Return the number of tasks in each status, for one workflow or for the whole board."""
        sql = "SELECT status, tasks, ready FROM tallies WHERE workflow_id = ? AND tasks"
        if workflow_id is None:
            workflow_id = -1  # the rows for the whole board
        rows = self.index.run(sql, workflow_id)
        return Tally({status: tasks for status, tasks, _ in rows}, sum(ready for _, _, ready in rows))

    def tokens(self, workflow_id: int | None) -> int:
        """Return the tokens that agents reported for tasks, beyond those measured from transcripts.

        The sum is over one workflow's tasks or, with None, over the tasks that are in no workflow.
        """
        return int(self.index.value("SELECT total(tokens) FROM tallies WHERE workflow_id = ?", workflow_id or 0))

    def cards(self) -> Iterator[Card]:
        for row in from_json(f"[{self.index.value(_ALL_CARDS) or ''}]"):
            row[7], row[8] = tuple(row[7]), tuple(row[8])
            yield Card._make(row)

    def task_documents(self, task_ids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        """Yield the id and the JSON of each of these tasks. They are read a page at a time, to save memory."""
        sql = "SELECT tasks.id, CAST(document AS BLOB) FROM json_each(?) CROSS JOIN tasks ON tasks.id = value"
        for start in range(0, len(task_ids), 1_000):
            yield from self.index.run(sql, to_json(task_ids[start : start + 1_000]).decode())

    def subtasks(self, task_id: int, *, observed_too: bool = False) -> list[Task]:
        return self._select(Task, "parent_id = ? AND +observed <= ? ORDER BY id", task_id, observed_too)

    def descendants(self, task_id: int, *, observed_too: bool = False) -> list[Task]:
        found = self.subtasks(task_id, observed_too=observed_too)
        for task in found:
            found.extend(self.subtasks(task.id, observed_too=observed_too))
        return found

    def running(self, owner: str | None = None, limit: int = -1) -> list[Task]:
        """Return the tasks in progress, declared or observed, without to-do items and pieces of work."""
        where, values = _task_filter("in_progress", None, owner, True)
        return self._select(Task, f"{where} AND todo IS NULL ORDER BY +id LIMIT ?", *values, limit)

    def begun(self) -> list[Task]:
        """Return the tasks that were started and are still open or in progress, declared or observed."""
        where = "removed_in IS NULL AND (open OR status = 'in_progress') AND json_extract(document, '$.started_at')"
        return self._select(Task, f"{where} ORDER BY id")

    def lately_finished(self, limit: int) -> list[Task]:
        """Return the tasks that finished last, declared or observed, the latest first."""
        where = "finished_at IS NOT NULL AND +removed_in IS NULL AND +todo IS NULL ORDER BY finished_at DESC LIMIT ?"
        return self._select(Task, where, limit)

    def todos(self, list_name: str) -> list[Task]:
        """Return the tasks that mirror the items of one of a host's to-do lists."""
        where = "todo > ?1 || ' ' AND todo < ?1 || '!' AND removed_in IS NULL ORDER BY +id"
        return self._select(Task, where, list_name)

    def latest_observed(self, limit: int) -> list[Task]:
        """Return the latest pieces of work, and observed tasks that belong to none. Those at work come last."""
        top = "observed = 1 AND +parent_id IS NULL AND +todo IS NULL AND +removed_in IS NULL"
        resting = f"finished_at IS NOT NULL AND +{top} ORDER BY finished_at DESC LIMIT ?"
        at_work = f"status = 'in_progress' AND removed_in IS NULL AND {top} ORDER BY +id DESC LIMIT ?"
        return [*self._select(Task, at_work, limit), *self._select(Task, resting, limit)][:limit][::-1]

    def latest_piece(self, owner: str) -> Task | None:
        """Return the piece of work that a session began last."""
        return self._first(Task, "piece AND removed_in IS NULL AND owner = ? ORDER BY id DESC LIMIT 1", owner)

    def watched_pieces(self) -> list[Task]:
        """Return the pieces of work that run, that have lines to commit, or whose size is yet to be measured."""
        return self._select(Task, "id IN (SELECT id FROM tasks INDEXED BY pieces_watched WHERE watched)")

    def last_id_without_pieces(self) -> int:
        return self.index.value("SELECT max(id) FROM tasks WHERE piece = 0") or 0

    def last_declared_id(self) -> int:
        return self.index.value("SELECT max(id) FROM tasks WHERE observed = 0") or 0

    def lineage(self, task: Task) -> list[Task]:
        """Return the task's parent, that task's parent, and so on up."""
        line = [task]
        while line[-1].parent_task_id is not None:
            line.append(self.task(line[-1].parent_task_id))
        return line[1:]

    def open_subtasks(self, task_id: int) -> list[int]:
        return self._ids("parent_id = ? AND open ORDER BY id", task_id)

    def links(self, task_id: int) -> Links:
        waiters = self.index.run("SELECT waiter, nested FROM waits WHERE needed = ?", task_id)
        parent = next((waiter for waiter, nested in waiters if nested), None)
        return Links([waiter for waiter, nested in waiters if not nested], self._ids("parent_id = ?", task_id), parent)

    def named(self, subject: str) -> list[Task]:
        """Return the declared tasks that have exactly this subject."""
        return self._select(Task, "subject = ? AND removed_in IS NULL AND NOT observed", subject)

    def imported(self, identity: str) -> Task | None:
        """Return the task that was imported from the item with this `source.identity`, if there is one."""
        return self._first(Task, "identity = ? LIMIT 1", identity)

    def shift(self, machine: str) -> Shift | None:
        """Return the record of the scheduler that started last on that machine, or None if it has ended."""
        events = self.history.events(types=["run.started", "run.ended"], last=50)
        last = next((event for event in reversed(events) if event.data.get("machine") == machine), None)
        if last and last.type == "run.started":
            return Shift.model_validate(last.data)
        return None

    def all_paused(self) -> bool:
        return bool(self.mark(ALL_PAUSED))

    def interrupted(self) -> list[Task]:
        return self._select(Task, "interrupted ORDER BY priority, id")

    def unmerged(self) -> list[Task]:
        """Return the completed tasks whose branches still wait to be merged."""
        return self._select(
            Task, "id IN (SELECT id FROM tasks INDEXED BY tasks_unmerged WHERE open AND status = 'completed')"
        )

    def snapshots_in_use(self) -> set[str]:
        sql = "SELECT json_extract(document, '$.snapshot_id', '$.changes.snapshot_id') FROM tasks WHERE open"
        declared = {snapshot for (pair,) in self.index.run(sql) for snapshot in from_json(pair)}
        return set(filter(None, declared | {task.snapshot_id for task in self.running()}))

    def removed_in(self, removal: int) -> list[Task]:
        """Return the tasks that the event with this number deleted or cleared."""
        return self._select(Task, "removed_in = ? ORDER BY id", removal)

    def removals(self) -> list[int]:
        """Return the numbers of the delete and clear events whose tasks are still removed, oldest first."""
        sql = "SELECT DISTINCT removed_in FROM tasks WHERE removed_in IS NOT NULL AND NOT observed ORDER BY 1"
        return [seq for (seq,) in self.index.run(sql)]

    def critical_path(self, workflow_id: int | None = None) -> list[int]:
        """Return the ids of the longest chain of open tasks, starting with the task to do first."""
        where, values = "", []
        if workflow_id is not None:
            where, values = "AND workflow_id = ? AND removed_in IS NULL", [workflow_id]
        return [task_id for (task_id,) in self.index.run(_CRITICAL_PATH.format(where=where), *values)]

    # Workflows

    def workflow(self, workflow_id: int) -> Workflow:
        if workflow := self.get(Workflow, workflow_id):
            return workflow
        raise NotFoundError(f"There is no workflow {workflow_id}. get_context lists the open ones.")

    def open_workflows(self, coordinator: str | None = None, limit: int = -1) -> list[Workflow]:
        """Return the open workflows, or only one coordinator's, newest first."""
        if coordinator is None:
            return self._select(Workflow, "open_for IS NOT NULL ORDER BY id DESC LIMIT ?", limit)
        return self._select(Workflow, "open_for = ? ORDER BY id DESC LIMIT ?", coordinator, limit)

    def current_workflow(self, agent: str) -> Workflow | None:
        """Return the agent's newest open workflow, or else that of its nearest ancestor that has one."""
        names = [agent, *(ancestor.name for ancestor in self.ancestors(agent))]
        return next((workflow for name in names for workflow in self.open_workflows(name, 1)), None)

    # Agents

    def find_agent(self, name: str) -> Agent | None:
        """Return the agent with this name, host id or earlier name, in any letter case."""
        return self._first(Agent, "name = (SELECT name FROM agent_names WHERE known_as = ? ORDER BY rank)", fold(name))

    def agent_with_transcript(self, path: str) -> Agent | None:
        """Return the session whose spending this transcript counts for. It reads every agent, so ask it rarely."""
        listed = "EXISTS (SELECT 1 FROM json_each(CAST(document AS TEXT), '$.transcripts') WHERE value = ?)"
        return next((agent for agent in self._select(Agent, listed, path) if not agent.parent), None)

    def find_meant(self, name: str) -> Agent | None:
        """Return the agent that `find_agent` finds, for a name that a person or an agent typed.

        Raises ConflictError if that is an earlier name which could mean more than one agent.
        """
        agent = self.find_agent(name)
        if agent is None or fold(name) in (fold(agent.name), fold(agent.host_id)):
            return agent
        others = self._select(Agent, "name IN (SELECT name FROM agent_names WHERE known_as = ?)", fold(name))
        # A started agent has a number added to its name if another agent had that one at the time.
        numbered = self._select(Agent, "name > ?1 || '-' AND name < ?1 || '.'", fold(name))
        others += [one for one in numbered if one.run and f"{one.host}-{one.run.task_id}" == fold(name)]
        if len(names := sorted({one.name for one in others})) > 1:
            raise ConflictError(
                f"No agent is called '{one_line(name, 60)}' now. Say which you mean of {listing(names)}."
            )
        return agent

    def name_meant(self, name: str) -> str:
        """Return the current name of the agent that `find_meant` finds, or `name` itself if it finds none."""
        agent = self.find_meant(name)
        return agent.name if agent else name

    def agent(self, name: str) -> Agent:
        """Return the agent that `find_meant` finds. Raises NotFoundError if there is none."""
        if agent := self.find_meant(name):
            return agent
        hint = (
            nearest(name, (agent.name for agent in self.agents())) or " get_context or `flybridge agents` lists them."
        )
        raise NotFoundError(f"There is no agent '{one_line(name, 60)}'.{hint}")

    def present_name(self, name: str) -> str:
        """Return the current name of the agent that `find_agent` finds, or `name` itself if it finds none."""
        agent = self.find_agent(name)
        return agent.name if agent else name

    def agents(self) -> list[Agent]:
        """Return the agents that have not ended, oldest first."""
        agents = self._select(Agent, "presence IN ('active', 'idle', 'stale')")
        return sorted(agents, key=lambda agent: (agent.created_at, agent.name))

    def children(self, name: str) -> list[Agent]:
        return self._select(Agent, "parent = ?", name)

    def ancestors(self, name: str) -> list[Agent]:
        """Return the agent's parent, that agent's parent, and so on up."""
        line: dict[str, Agent] = {}
        agent = self.get(Agent, name)
        while agent and agent.parent and agent.parent not in line and (agent := self.get(Agent, agent.parent)):
            line[agent.name] = agent
        return list(line.values())

    # Messages

    def message(self, message_id: int) -> Message:
        if message := self.get(Message, message_id):
            return message
        raise NotFoundError(f"There is no message {message_id}. read_inbox with history lists earlier ones.")

    def inbox(self, recipient: str, states: Sequence[Delivery] = ("queued",), last: int = -1) -> list[Message]:
        """Return the recipient's messages that are in these delivery states, oldest first.

        `last` keeps the newest few.
        """
        ids = f"SELECT message_id FROM receipts WHERE recipient = ? AND state IN ({', '.join('?' * len(states))})"
        return self._select(Message, f"id IN ({ids} ORDER BY 1 DESC LIMIT ?) ORDER BY id", recipient, *states, last)

    def unread(self, recipient: str) -> int:
        return int(
            self.index.value("SELECT count(*) FROM receipts WHERE recipient = ? AND state = 'queued'", recipient)
        )

    def conversation(self, party: str | None = None, last: int = -1) -> list[Message]:
        """Return the messages from and to an agent, a group or the person, oldest first. With no party, return all."""
        if party is None:
            return self._select(Message, "1 ORDER BY id DESC LIMIT ?", last)[::-1]
        received = "SELECT message_id FROM receipts WHERE recipient = ?1"
        ids = f"SELECT id FROM messages WHERE sender = ?1 OR address = ?1 UNION {received} ORDER BY 1 DESC LIMIT ?2"
        return self._select(Message, f"id IN ({ids}) ORDER BY id", party, last)

    def replies(self, message_id: int) -> list[Message]:
        return self._select(Message, "reply_to = ? ORDER BY id", message_id)

    def sent_count(self, sender: str, workflow_id: int | None, since: float) -> int:
        """Return how many messages the sender has sent in a workflow since a time, not counting those to the person."""
        sql = "SELECT count(*) FROM messages WHERE sender = ? AND workflow_id IS ? AND time >= ? AND address != 'human'"
        return int(self.index.value(sql, sender, workflow_id, since))

    # Rules

    def rules(self) -> list[Rule]:
        return self._select(Rule, "NOT removed ORDER BY id")

    def has_news_for(self, agent: Agent) -> bool:
        """True if the agent must be told the standing rules: they have changed, or it has lost its context."""
        standing = self.index.run("SELECT id FROM rules WHERE NOT removed ORDER BY id")
        return agent.lost_context or agent.rules_told != tuple(number for (number,) in standing)

    # Alerts

    def alerts(self) -> list[Alert]:
        return self._select(Alert, "open ORDER BY id")

    def last_alert(self, kind: AlertKind, about: str) -> Alert | None:
        return self._first(Alert, "kind = ? AND about = ? ORDER BY id DESC LIMIT 1", kind, about)


def _order_and_page(status: StatusFilter) -> str:
    if status == "ready":
        return "ORDER BY priority, chain DESC, id LIMIT ? OFFSET ?"
    return "ORDER BY id LIMIT ? OFFSET ?"


def _task_filter(
    status: StatusFilter, workflow_id: int | None, owner: str | None, observed_too: bool, pieces_too: bool = False
) -> tuple[str, list[object]]:
    """Return the SQL condition that selects these tasks, and the values for its placeholders."""
    terms: list[str] = ["removed_in IS NULL"]
    values: list[object] = []
    if status == "ready":
        terms.append("ready")
        if owner:
            terms.append("status = 'pending'")
    elif status != "all":
        terms.append("status = ?")
        values.append(status)
    if not observed_too:
        if status in ("all", "ready") or owner:
            terms.append("+observed = 0")  # `+` keeps SQLite off the index on `observed`, which matches nearly all
        else:
            terms.append("observed = 0")
    elif not pieces_too:
        terms.append("+piece = 0")
    if workflow_id is not None:
        terms.append("workflow_id IS ?")
        values.append(workflow_id or None)
    if owner is not None:
        terms.append("owner = ?")
        if owner:
            terms.append("owner != ''")  # lets SQLite use the partial index of owned tasks
        values.append(owner)
    return " AND ".join(terms), values


_ALL_CARDS = "SELECT group_concat(card) FROM tasks NOT INDEXED WHERE removed_in IS NULL"
_CRITICAL_PATH = """
    WITH RECURSIVE path(step) AS (
        SELECT (SELECT id FROM tasks WHERE open {where} ORDER BY chain DESC, id LIMIT 1)
        UNION ALL
        SELECT (
            SELECT id FROM waits CROSS JOIN tasks ON id = waiter
            WHERE needed = step AND open ORDER BY chain DESC, id LIMIT 1
        ) FROM path WHERE step IS NOT NULL
    )
    SELECT step FROM path WHERE step IS NOT NULL
"""
