"""What the log tells of the agents' deeds since some time: test runs, bypassed hooks and closing words."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from flybridge.evidence.rules.suite_state import Run
from flybridge.hosts.transcript_entries import Call, Result
from flybridge.model.event import Event
from flybridge.model.task import Task
from flybridge.sessions.test_runs.tracker import TestRun, Tracker
from flybridge.store.store import Store

_EVENT_CHARACTERS = 300  # closing words of this length were cut


class Source(NamedTuple):
    """Whose an event is. One from outside any task, or from a turn that changed nothing, has no `task_id`."""

    agent: str
    task_id: int | None
    checkout: Path | None


class Logged(NamedTuple):
    run: Run
    source: Source
    is_check: bool = False


class Said(NamedTuple):
    words: str
    time: float
    source: Source


class RunLog:
    """Reads each kind of event once, for all the tasks that ask."""

    def __init__(self, store: Store, since: float) -> None:
        self._store, self._board = store, store.read()
        self._after = self._board.history.last_seq_before(since)
        self._sources: dict[tuple[int | None, str], Source] = {}

    @cached_property
    def runs(self) -> list[Logged]:
        """Return the agents' test runs and the checks that ran tests, in the order in which they started."""
        events = [*self._events("agent.tested"), *self._events("check.passed", "check.failed")]
        return sorted(filter(None, map(self.logged, events)), key=lambda logged: logged.run.started)

    def logged(self, event: Event) -> Logged | None:
        """Return the run that the event of a test run or a check tells of. None if it tested no checkout's code."""
        if event.type != "agent.tested":
            if run := _run_in_check(event):
                return Logged(run, self._source_of(event), is_check=True)
            return None
        source = self._source_of(event)
        if "checkout" in event.data and source.checkout:
            source = source._replace(checkout=self._store.folder.locate(event.data["checkout"]))
        elif event.data.get("place") in ("elsewhere", "stash"):
            return None
        return Logged(self._run_in(event), source)

    @cached_property
    def bypasses(self) -> list[tuple[Event, Source]]:
        return [(event, self._source_of(event)) for event in self._events("agent.bypassed_hooks")]

    @cached_property
    def loose_words(self) -> list[Said]:
        """Return the closing words that are no listed task's summary."""
        said = []
        for event in self._events("agent.answered", "agent.finished"):
            source, task = self._source_of(event), self._board.get(Task, event.task_id or 0)
            if event.type == "agent.answered" and len(event.summary) < _EVENT_CHARACTERS - 1:
                said.append(Said(event.summary, event.time, source))
            elif event.type == "agent.finished" and task and not source.task_id:
                said.append(Said(task.summary, event.time, source))
        return said

    @cached_property
    def commits(self) -> list[Event]:
        return self._events("work.committed", "task.merged")

    def _events(self, *types: str) -> list[Event]:
        return self._board.history.events(types=types, after=self._after)

    def _run_in(self, event: Event) -> Run:
        data = event.data
        result, is_placed = data.get("result", "unknown"), data.get("place") != "unknown"
        if result == "passed" and not is_placed:
            result = "unknown"
        return Run(
            result=result,
            is_placed=is_placed,
            command=data.get("command", ""),
            started=data.get("started") or event.time,
            returned=data.get("returned") or event.time,
            by=self._source_of(event).agent,
            narrowed=data.get("narrowed", False),
            runner=data.get("runner", ""),
        )

    def _source_of(self, event: Event) -> Source:
        key = event.task_id, event.data.get("agent", "")
        if key not in self._sources:
            self._sources[key] = self._find_source(*key)
        return self._sources[key]

    def _find_source(self, task_id: int | None, name: str) -> Source:
        folder, machine = self._store.folder, self._store.log.machine
        task, agent = self._board.get(Task, task_id or 0), self._board.find_agent(name)
        checkout = None
        if task and (task.machine == machine or not task.started_at):
            checkout = folder.checkout_of(task)
        elif agent and not task and agent.machine == machine:
            checkout = folder.locate(agent.checkout)
        if task is None or task.removed_in is not None:
            task_id = None
        return Source(self._board.present_name(name), task_id, checkout)


def _run_in_check(event: Event) -> Run | None:
    """Return a check as a test run, if its command, its output or its name says that it runs tests."""
    data = event.data
    if "command" not in data:
        return None
    found = _found_in(data["command"], data["output"], passed=data["passed"])
    if found is None and "test" not in data["name"].lower():
        return None
    run = Run("unknown", f"check {data['name']}", data["started"], data["started"] + data["seconds"])
    if found:
        result = found.result or "unknown"
        return run._replace(result=result, narrowed=found.narrowed, runner=found.runner, check_command=found.invocation)
    if data["passed"]:
        return run._replace(result="passed")
    if "exit" in data["detail"]:
        return run._replace(result="failed")
    return run


@lru_cache(maxsize=256)
def _found_in(command: str, output: str, *, passed: bool) -> TestRun | None:
    tracker = Tracker()
    tracker.take(Call(None, "check", "check", command, shell=True))
    return tracker.take(Result(None, "check", not passed, output)) or next(iter(tracker.unfinished()), None)
