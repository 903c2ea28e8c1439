"""An agent's work, step by step: from its transcript, or else from the little that the board has of it."""

import os
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from flybridge.hosts.transcript_entries import Call, Compaction, Entry, Failure, LaterOutput, Prompt, Result, Words
from flybridge.model.agent import Agent
from flybridge.sessions import tested_events
from flybridge.sessions.test_runs.tracker import Tracker
from flybridge.sessions.transcripts import agent_facts
from flybridge.store.live import activity_records
from flybridge.store.store import Store

MOST_BYTES = 2 * 1024 * 1024
_MOST_NOTED = 100
_SHOWN_CHARACTERS = 2000  # of a call's target, and of its output

Outcome = Literal["passed", "failed", "refused", "open", "unknown"]


class Deed(NamedTuple):
    """A call, with what came of it."""

    time: float | None
    id: str
    tool: str
    target: str
    outcome: Outcome
    output: str = ""  # its end
    ended: float | None = None
    tests: str = ""  # the result of the tests that it ran, such as "2 failed, 40 passed"

    @property
    def failed(self) -> bool | None:
        if self.outcome in ("open", "unknown"):
            return None
        return self.outcome != "passed"


Step = Prompt | Words | Deed | Failure | Compaction


class Account(NamedTuple):
    steps: Sequence[Step] = ()  # the latest, oldest first
    asked: str = ""  # last
    cut: bool = False  # there are earlier steps
    unknown: str = ""  # why the transcript was not read

    @property
    def said(self) -> str:
        return next((step.text for step in reversed(self.steps) if isinstance(step, Words)), "")

    @property
    def deeds(self) -> list[Deed]:
        return [step for step in self.steps if isinstance(step, Deed)]


def account_of(store: Store, agent: Agent, most_bytes: int = MOST_BYTES) -> Account:
    """Return the agent's latest steps, and what it was last asked."""
    read = agent_facts.recent(store, agent, most_bytes)
    if read.unknown:
        return Account(_noted(store, agent), agent.asked, unknown=read.unknown)
    prompts = [entry.text for entry in read.entries if isinstance(entry, Prompt) and entry.message_id is None]
    if prompts:
        asked = prompts[-1]
    elif agent.parent:  # the board has only its parent's short description of the work
        asked = read.first_prompt or agent.asked
    else:
        asked = agent.asked or read.first_prompt
    steps = _paired(read.entries, os.path.join(store.folder.root, ""), in_turn=agent.presence == "active")
    steps = _with_test_results(steps, read.entries)
    return Account(steps, asked, read.cut)


def _paired(entries: Iterable[Entry], root: str, *, in_turn: bool) -> list[Step]:
    """Return the entries as steps, with each call and its result as one.

    A call with no result is open only in the turn that still goes on. What came of any other is unknown.
    """
    steps: list[Step] = []
    waiting: dict[str, tuple[int, Deed]] = {}
    turn = 0
    for entry in entries:
        if isinstance(entry, Call):
            waiting[entry.id] = len(steps), Deed(entry.time, entry.id, entry.tool, _target(entry, root), "unknown")
            steps.append(waiting[entry.id][1])
        elif isinstance(entry, Result) and entry.call_id in waiting:
            place, deed = waiting.pop(entry.call_id)
            target = f"{deed.target} → {entry.answer}" if entry.answer else deed.target
            output = entry.text[-_SHOWN_CHARACTERS:]
            steps[place] = deed = deed._replace(target=target, outcome=_outcome(entry), output=output, ended=entry.time)
            if entry.goes_on:
                waiting[entry.call_id] = place, deed
        elif isinstance(entry, LaterOutput) and entry.call_id in waiting:
            place, deed = waiting.pop(entry.call_id)
            steps[place] = deed = _with_later_output(deed, entry)
            if not entry.has_ended:
                waiting[entry.call_id] = place, deed
        elif isinstance(entry, Prompt | Words | Failure | Compaction):
            steps.append(entry)
            if isinstance(entry, Failure) or (isinstance(entry, Prompt) and entry.message_id is None):
                turn = len(steps)
    for place, deed in waiting.values():
        if in_turn and place >= turn:
            steps[place] = deed._replace(outcome="open")
    return steps


def _with_test_results(steps: list[Step], entries: Iterable[Entry]) -> list[Step]:
    """Return the steps with each test run's result, which outranks the exit status of a pipe such as `| tail`."""
    tracker = Tracker()
    runs = {run.call: run for run in (*filter(None, map(tracker.take, entries)), *tracker.unfinished())}
    judged = []
    for step in steps:
        if isinstance(step, Deed) and (run := runs.get(step.id)) and (run.result or step.outcome != "open"):
            step = step._replace(tests=tested_events.result_of(run))
            if run.result == "failed":
                step = step._replace(outcome="failed")
            elif step.outcome != "failed":
                step = step._replace(outcome=run.result or "unknown")
        judged.append(step)
    return judged


def _target(call: Call, root: str) -> str:
    """Return a command as it was written, and a tool's files relative to the project."""
    if call.shell:
        return call.target[:_SHOWN_CHARACTERS]
    return ", ".join(part.removeprefix(root) for part in call.target.split(", "))


def _with_later_output(deed: Deed, later: LaterOutput) -> Deed:
    output = deed.output + later.text
    if later.is_whole:
        output = later.text
    return deed._replace(output=output[-_SHOWN_CHARACTERS:], outcome=_outcome_by(later.failed), ended=later.time)


def _outcome(result: Result) -> Outcome:
    if result.refused:
        return "refused"
    return _outcome_by(result.failed)


def _outcome_by(failed: bool | None) -> Outcome:
    if failed is None:
        return "unknown"
    if failed:
        return "failed"
    return "passed"


def _noted(store: Store, agent: Agent) -> list[Step]:
    """Return the steps that the board has: each call without its result, the subjects, and the closing words."""
    board = store.read()
    calls = activity_records.calls(store.folder.path, agent.name)[-_MOST_NOTED:]
    steps: list[Step] = [Deed(call.time, "", call.tool, call.target, "unknown") for call in calls]
    for name in dict.fromkeys((agent.name, *agent.aliases)):
        for event in board.history.events(types=("agent.prompted", "agent.answered"), actor=name, last=_MOST_NOTED):
            if event.type == "agent.prompted":
                steps.append(Prompt(event.time, event.summary))
            else:
                steps.append(Words(event.time, event.summary))
    ended = [task for task in board.tasks(owner=agent.name, observed_too=True) if task.finished_at and task.summary]
    steps += [Words(task.finished_at, task.summary) for task in ended[-_MOST_NOTED:]]
    return sorted(steps, key=lambda step: step.time or 0)
