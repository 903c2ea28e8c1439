"""An agent's work, step by step: from its transcript, or else from the little that the board has of it."""

import os
from collections.abc import Iterable, Sequence
from math import inf
from typing import Literal, NamedTuple

from flybridge.hosts.transcript_entries import Call, Compaction, Entry, Failure, LaterOutput, Prompt, Result, Words
from flybridge.model.agent import Agent
from flybridge.sessions import tested_events
from flybridge.sessions.test_runs.tracker import Tracker
from flybridge.sessions.transcripts import agent_facts, step_numbers
from flybridge.sessions.transcripts.step_numbers import Numbering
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
    number: int | None = None  # among all of its agent's calls, from 1. None until it has been counted
    changed: str = ""  # what it did to the files, such as "2 files" or "taken back"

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
    has_later: bool = False  # these are earlier steps, and not the latest
    is_counting: bool = False  # the calls have no numbers yet, since those before them are still being counted

    @property
    def said(self) -> str:
        return next((step.text for step in reversed(self.steps) if isinstance(step, Words)), "")

    @property
    def deeds(self) -> list[Deed]:
        return [step for step in self.steps if isinstance(step, Deed)]

    def prompt_before(self, number: int) -> Prompt | None:
        """Return the prompt that led to the call with this number, if both are among the steps."""
        prompt = None
        for step in self.steps:
            if isinstance(step, Prompt) and step.message_id is None:
                prompt = step
            elif isinstance(step, Deed) and step.number == number:
                return prompt
        return None


def account_of(store: Store, agent: Agent, most_bytes: int = MOST_BYTES, seconds: float = inf) -> Account:
    """Return the agent's latest steps, and what it was last asked.

    If it takes longer than `seconds` to count the calls before them, they have no numbers yet.
    """
    read = agent_facts.recent(store, agent, most_bytes)
    numbering = step_numbers.numbering_of(store, agent, seconds)
    if read.unknown:
        return Account(_noted(store, agent, numbering), agent.asked, unknown=read.unknown)
    prompts = [entry.text for entry in read.entries if isinstance(entry, Prompt) and entry.message_id is None]
    if prompts:
        asked = prompts[-1]
    elif agent.parent:  # the board has only its parent's short description of the work
        asked = read.first_prompt or agent.asked
    else:
        asked = agent.asked or read.first_prompt
    steps = _steps_in(store, read.entries, numbering, in_turn=agent.presence == "active")
    return Account(steps, asked, read.cut, is_counting=numbering.is_behind)


def account_around(store: Store, agent: Agent, number: int) -> Account:
    """Return the steps around the call with this number, from the prompt that led to it.

    These are the latest steps if they hold both, or if the transcript no longer has the call.
    """
    latest, numbering = account_of(store, agent), step_numbers.numbering_of(store, agent)
    if not latest.cut or latest.prompt_before(number) or not (call := numbering.call(number)):
        return latest
    start = max(call.prompt_offset, call.offset - MOST_BYTES)
    entries = agent_facts.stretch(store, agent, call.transcript, start, call.offset + MOST_BYTES // 4)
    if start > call.prompt_offset:
        entries[:0] = _prompts_at(store, agent, call)
    if not entries:
        return latest
    steps = _steps_in(store, entries, numbering, in_turn=False)
    has_later = not any(isinstance(step, Deed) and step.number == numbering.count for step in steps)
    return latest._replace(steps=steps, cut=bool(start or call.transcript), has_later=has_later)


def prompt_of(store: Store, agent: Agent, number: int) -> str:
    """Return the prompt that led to the call with this number, or "" if the transcript does not tell."""
    call = step_numbers.numbering_of(store, agent).call(number)
    if call and (prompts := _prompts_at(store, agent, call)):
        return prompts[-1].text
    return ""


def _prompts_at(store: Store, agent: Agent, call: step_numbers.IndexedCall) -> list[Prompt]:
    entries = agent_facts.stretch(store, agent, call.transcript, call.prompt_offset, call.prompt_offset)
    return [entry for entry in entries if isinstance(entry, Prompt) and entry.message_id is None]


def _steps_in(store: Store, entries: Sequence[Entry], numbering: Numbering, *, in_turn: bool) -> list[Step]:
    steps = _paired(entries, os.path.join(store.folder.root, ""), numbering, in_turn=in_turn)
    return _with_test_results(steps, entries)


def _paired(entries: Iterable[Entry], root: str, numbering: Numbering, *, in_turn: bool) -> list[Step]:
    """Return the entries as steps, with each call and its result as one.

    A call with no result is open only in the turn that still goes on. What came of any other is unknown.
    """
    steps: list[Step] = []
    waiting: dict[str, tuple[int, Deed]] = {}
    turn = 0
    for entry in entries:
        if isinstance(entry, Call):
            number = numbering.of_entry(entry)
            deed = Deed(entry.time, entry.id, entry.tool, _target(entry, root), "unknown", number=number)
            waiting[entry.id] = len(steps), deed
            steps.append(deed)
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


def _noted(store: Store, agent: Agent, numbering: Numbering) -> list[Step]:
    """Return the steps that the board has: each call without its result, the subjects, and the closing words."""
    board = store.read()
    steps: list[Step] = []
    for call in activity_records.numbered_calls(store.folder.path, agent.name)[-_MOST_NOTED:]:
        number = numbering.of_noted(call.id, call.number)
        steps.append(Deed(call.time, "", call.tool, call.target, "unknown", number=number))
    for name in dict.fromkeys((agent.name, *agent.aliases)):
        for event in board.history.events(types=("agent.prompted", "agent.answered"), actor=name, last=_MOST_NOTED):
            if event.type == "agent.prompted":
                steps.append(Prompt(event.time, event.summary))
            else:
                steps.append(Words(event.time, event.summary))
    ended = [task for task in board.tasks(owner=agent.name, observed_too=True) if task.finished_at and task.summary]
    steps += [Words(task.finished_at, task.summary) for task in ended[-_MOST_NOTED:]]
    return sorted(steps, key=lambda step: step.time or 0)
