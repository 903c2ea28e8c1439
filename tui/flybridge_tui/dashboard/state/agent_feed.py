"""Keeping one agent's work current while its page is open. Its steps never wait for its totals or for git."""

import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from flybridge.board.agents import activity
from flybridge.changes.diffs import agent_diffs
from flybridge.model.agent import Agent
from flybridge.model.effort import Effort
from flybridge.model.errors import FlybridgeError
from flybridge.model.evidence import Changes
from flybridge.model.task import Task
from flybridge.sessions.transcripts import agent_facts
from flybridge.sessions.transcripts.agent_history import MOST_BYTES, Account, account_of
from flybridge.store.store import Store

_GLANCE_BYTES, _GLANCE_STEPS = 128 * 1024, 40  # enough for the first screen
_CHECK_SECONDS = 0.15
_SLICE_SECONDS = 0.1  # of counting a long transcript, between two frames
_SOONEST, _LATEST = 0.5, 5.0  # seconds between looks at its files


class Work(NamedTuple):
    agent: Agent
    account: Account | None = None  # None until it is read, as are the changes
    tasks: tuple[Task, ...] = ()  # its latest, and that one's to-dos
    effort: Effort | None = None
    changes: Changes | None = None
    trouble: str = ""  # why this may be out of date


class AgentFeed:
    def __init__(self, store: Store, agent: Agent) -> None:
        self.work = Work(agent, effort=agent.effort)
        self.announce: Callable[[], object] = lambda: None
        self.prepare: Callable[[Account], object] = lambda _: None  # whatever drawing it takes long over
        self._store = store
        self._changing = threading.Lock()
        self._shown = threading.Event()
        self._stopped = threading.Event()

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()

    def first_shown(self) -> None:
        """The rest of the reading would have held up that frame."""
        self._shown.set()

    def stop(self) -> None:
        self._stopped.set()
        self._shown.set()

    def follow_steps(self) -> None:
        seen: object = None
        most_bytes = _GLANCE_BYTES
        while not self._stopped.is_set():
            started = time.monotonic()
            try:
                if (signs := (self._signs(), most_bytes)) != seen:
                    self._read(most_bytes)
                    seen = signs
            except (FlybridgeError, OSError) as error:
                seen = None
                self._note(trouble=str(error))
            most_bytes, spent = MOST_BYTES, time.monotonic() - started
            self._shown.wait()
            self._stopped.wait(max(_CHECK_SECONDS, min(1, 2 * spent)))

    def follow_totals(self) -> None:
        seen: object = None
        looked_at = 0.0
        self._shown.wait()
        while not self._stopped.is_set():
            started, agent = time.monotonic(), self.work.agent
            try:
                signs = self._signs(), agent
                if signs != seen or (agent.presence == "active" and started - looked_at > _LATEST):
                    self._note(changes=agent_diffs.diff_of(self._store, agent).changes)
                    self._count(agent)
                    seen, looked_at = signs, time.monotonic()
            except (FlybridgeError, OSError) as error:
                seen = None
                self._note(changes=Changes(unavailable=str(error)))
            self._stopped.wait(max(_SOONEST, min(_LATEST, 4 * (time.monotonic() - started))))

    def _count(self, agent: Agent) -> None:
        while not self._stopped.is_set():
            started = time.monotonic()
            effort = agent_facts.effort_of(self._store, agent, _SLICE_SECONDS)
            self._note(effort=effort)
            if time.monotonic() - started < _SLICE_SECONDS or (effort and not effort.partial):
                return
            self._stopped.wait(_SLICE_SECONDS / 4)

    def _signs(self) -> object:
        agent = self._agent()
        head = self._store.read().head().number
        return head, agent_facts.stamp(self._store, agent), activity.stamp(self._store, [agent.name])

    def _agent(self) -> Agent:
        """It may have taken another name."""
        return self._store.read().find_agent(self.work.agent.name) or self.work.agent

    def _read(self, most_bytes: int) -> None:
        board, agent = self._store.read(), self._agent()
        account = account_of(self._store, agent, most_bytes)
        if most_bytes == _GLANCE_BYTES and len(account.steps) > _GLANCE_STEPS:
            account = account._replace(steps=account.steps[-_GLANCE_STEPS:], cut=True)
        self.prepare(account)
        begun = [task for task in board.tasks(owner=agent.name, observed_too=True) if task.started_at and not task.todo]
        tasks = sorted(begun, key=lambda task: (task.status == "in_progress", task.started_at))[-1:]
        tasks += [step for task in tasks for step in board.subtasks(task.id, observed_too=True) if step.todo]
        self._note(agent=agent, account=account, tasks=tuple(tasks), trouble="")

    def _note(self, **news: Any) -> None:
        with self._changing:
            before, self.work = self.work, self.work._replace(**news)
        if self.work != before:
            self.announce()
