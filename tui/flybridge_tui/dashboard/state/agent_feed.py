"""Keeps one agent's page up to date. Steps load in one thread, so they never wait for the totals or for git."""

import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from flybridge.board.agents import activity
from flybridge.changes.diffs import agent_diffs
from flybridge.evidence import refresh
from flybridge.model.agent import Agent
from flybridge.model.effort import Effort
from flybridge.model.errors import FlybridgeError
from flybridge.model.evidence import Changes
from flybridge.model.task import Task
from flybridge.model.work_evidence import Evidence
from flybridge.sessions.transcripts import agent_efforts, agent_facts
from flybridge.sessions.transcripts.agent_history import MOST_BYTES, Account, account_around, account_of
from flybridge.steps import step_effects
from flybridge.store.store import Store

_FIRST_BYTES, _FIRST_STEPS = 128 * 1024, 40  # enough for the first screen
_FIRST_SECONDS, _COUNTING_SECONDS = (
    0.03,
    0.4,
)  # for counting earlier calls: before the first screen, and each time after
_CHECK_SECONDS = 0.15
_SLICE_SECONDS = 0.1  # a long transcript is counted in slices this long, with frames drawn in between
_MIN_PAUSE, _MAX_PAUSE = 0.5, 5.0  # seconds between checks of the agent's files


class Work(NamedTuple):
    """Everything that an agent's page shows."""

    agent: Agent
    account: Account | None = None  # None until it has been read; the same goes for `changes`
    tasks: tuple[Task, ...] = ()  # the agent's latest task, followed by that task's to-dos
    effort: Effort | None = None
    changes: Changes | None = None
    evidence: Evidence | None = None  # of it and its sub-agents
    trouble: str = ""  # why this may be out of date


class AgentFeed:
    def __init__(self, store: Store, agent: Agent, around: int | None = None) -> None:
        self.work = Work(agent, effort=agent.effort)
        self.around = around  # the number of a step that is to be among those read, however early it is
        self.announce: Callable[[], object] = lambda: None
        self.prepare: Callable[[Account], object] = lambda _: None  # does slow drawing work off the UI thread
        self._store = store
        self._work_lock = threading.Lock()
        self._shown = threading.Event()
        self._stopped = threading.Event()

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()

    def first_shown(self) -> None:
        """Record that the first frame is drawn. Further reading waits for this, so it cannot delay that frame."""
        self._shown.set()

    def stop(self) -> None:
        self._stopped.set()
        self._shown.set()

    def follow_steps(self) -> None:
        """Read the agent's steps whenever they change, until stopped. The first read takes only one screenful."""
        seen: object = None
        most_bytes = _FIRST_BYTES
        while not self._stopped.is_set():
            started = time.monotonic()
            try:
                around = self.around
                stamp_now = self._change_stamp(), most_bytes, around
                if stamp_now != seen or (self.work.account and self.work.account.is_counting):
                    self._read_steps(most_bytes, around)
                    seen = stamp_now
            except (FlybridgeError, OSError) as error:
                seen = None
                self._update(trouble=str(error))
            most_bytes, spent = MOST_BYTES, time.monotonic() - started
            self._shown.wait()
            self._stopped.wait(max(_CHECK_SECONDS, min(1, 2 * spent)))

    def follow_totals(self) -> None:
        """Update the agent's changed files, evidence, tokens and cost whenever they may have changed, until stopped."""
        seen: object = None
        looked_at = 0.0
        self._shown.wait()
        while not self._stopped.is_set():
            started, agent = time.monotonic(), self.work.agent
            try:
                stamp_now = self._change_stamp(), agent
                if stamp_now != seen or (agent.presence == "active" and started - looked_at > _MAX_PAUSE):
                    self._update(changes=agent_diffs.diff_of(self._store, agent).changes)
                    self._count_effort(agent)
                    if not self.stopped:
                        self._update(evidence=refresh.of_agent(self._store, agent))
                    seen, looked_at = stamp_now, time.monotonic()
            except (FlybridgeError, OSError) as error:
                seen = None
                self._update(changes=Changes(unavailable=str(error)))
            self._stopped.wait(max(_MIN_PAUSE, min(_MAX_PAUSE, 4 * (time.monotonic() - started))))

    def _count_effort(self, agent: Agent) -> None:
        """Count the agent's tokens and cost in short slices, and publish the total so far after each."""
        while not self._stopped.is_set():
            started = time.monotonic()
            effort = agent_efforts.effort_of(self._store, agent, _SLICE_SECONDS)
            self._update(effort=effort)
            if time.monotonic() - started < _SLICE_SECONDS or (effort and not effort.partial):
                return
            self._stopped.wait(_SLICE_SECONDS / 4)

    def _change_stamp(self) -> object:
        """Return a value that changes whenever the board, the agent's transcript or its activity file does."""
        agent = self._agent()
        head = self._store.read().head().number
        return head, agent_facts.stamp(self._store, agent), activity.stamp(self._store, [agent.name])

    def _agent(self) -> Agent:
        """Return the agent's current record, even if the agent has been renamed."""
        return self._store.read().find_agent(self.work.agent.name) or self.work.agent

    def _read_steps(self, most_bytes: int, around: int | None) -> None:
        board, agent = self._store.read(), self._agent()
        if around:
            account = step_effects.marked(self._store, agent, account_around(self._store, agent, around))
        elif most_bytes == _FIRST_BYTES:
            account = account_of(self._store, agent, most_bytes, _FIRST_SECONDS)
            if len(account.steps) > _FIRST_STEPS:
                account = account._replace(steps=account.steps[-_FIRST_STEPS:], cut=True)
        else:
            account = account_of(self._store, agent, most_bytes, _COUNTING_SECONDS)
            account = step_effects.marked(self._store, agent, account)
        self.prepare(account)
        begun = [task for task in board.tasks(owner=agent.name, observed_too=True) if task.started_at and not task.todo]
        tasks = sorted(begun, key=lambda task: (task.status == "in_progress", task.started_at))[-1:]
        tasks += [step for task in tasks for step in board.subtasks(task.id, observed_too=True) if step.todo]
        self._update(agent=agent, account=account, tasks=tuple(tasks), trouble="")

    def _update(self, **news: Any) -> None:
        """Set these fields of `work`, and call `announce` if that changed anything."""
        with self._work_lock:
            before, self.work = self.work, self.work._replace(**news)
        if self.work != before:
            self.announce()
