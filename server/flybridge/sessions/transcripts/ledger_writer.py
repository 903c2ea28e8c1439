"""Enters a transcript's new lines in an agent's ledger: requests, calls, test runs, titles and how a turn ended."""

import time
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

from flybridge.board.daily_spending import day_of
from flybridge.hosts.transcript_entries import (
    Bill,
    Call,
    Compaction,
    Entry,
    Failure,
    LaterOutput,
    Opening,
    Prompt,
    Result,
    Title,
    Usage,
    Words,
)
from flybridge.hosts.transcript_files import Transcript
from flybridge.hosts.transcript_reader import Reader
from flybridge.masking import masked
from flybridge.model.agent import Agent
from flybridge.model.effort import Bookmark
from flybridge.model.event_types import EventType
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.sessions import tested_events
from flybridge.sessions.call_watch import FailedCall
from flybridge.sessions.costs.bills import SessionBill
from flybridge.sessions.costs.model_prices import PriceList
from flybridge.sessions.subjects.turn_subjects import as_title
from flybridge.sessions.test_runs import places
from flybridge.sessions.test_runs.tracker import TestRun
from flybridge.sessions.transcripts.forks import CopyFinder
from flybridge.sessions.transcripts.ledger import Cursor, Ledger, Note, Place, Share
from flybridge.store.progress import Stage
from flybridge.store.store import Store

_LEAD_SECONDS = 5  # by which a call's line may precede the hook that begins its task, or its agent
_FAILURE_EVENT_SECONDS = 60
_LINES_A_STEP = 500
_MOST_NOTES = 100
_QUARTER_HOUR = 900  # every time zone begins its day on one


class LedgerWriter:
    def __init__(self, store: Store, agent: Agent, ledger: Ledger, reader: type[Reader]) -> None:
        self._store, self._agent, self._ledger, self._reader = store, agent, ledger, reader
        self._copies = CopyFinder(store, agent, reader)
        self._shares: dict[object, Share] = {}  # the ledger's, by keys that are quicker to make
        self._now, self._skew = store.now(), store.log.skew
        self._pricing_seconds = 0.0  # not counted for the deadline, since loading the price table is slow

    def read_on(self, file: Transcript, cursor: Cursor, deadline: float, stage: Stage) -> None:
        """Enter the lines after the cursor, until the file's end or the deadline."""
        _start_over_if_rewritten(file, cursor)
        reader = self._reader.of(Path(cursor.file), self._agent.host_id, cursor.memory)
        counted = cursor.counted
        cursor.time = max(cursor.time, counted.time)
        counted_until = 0.0
        if not counted.offset:  # in a file that was rewritten, only the time tells what is new
            counted_until = counted.time
        for number, (line, offset) in enumerate(file.lines(cursor.offset), 1):
            cursor.offset = offset
            for entry in reader.read(line):
                written = entry.time or cursor.time
                cursor.time = max(cursor.time, written)
                when = self._now
                if written:
                    when = written + self._skew
                is_new = offset > counted.offset and (written > counted_until or not counted_until)
                self._take(entry, cursor, when, is_new=is_new)
            if not number % _LINES_A_STEP:
                stage.advance(_LINES_A_STEP)
            if time.monotonic() - self._pricing_seconds > deadline:
                self._ledger.is_behind = True
                break
        cursor.seal = file.seal(cursor.offset)
        self._ledger.is_lacking |= reader.has_miscounted
        self._ledger.drift = self._ledger.drift or reader.drift
        if beside := reader.title_beside(Path(cursor.file), cursor.session_id):
            _note_title(cursor, beside)
        self._ledger.title = cursor.title

    def _take(self, entry: Entry, cursor: Cursor, when: float, *, is_new: bool) -> None:
        """Enter one entry. One that is not new is counted already, and only brings the ledger's memory back."""
        ledger = self._ledger
        if isinstance(entry, Usage):
            self._copies.follow(cursor, entry, when)
        is_counted = is_new and not cursor.originals
        if isinstance(entry, Usage):  # not `match`, which takes several times as long
            self._take_usage(entry, cursor, when, is_counted=is_counted)
        elif isinstance(entry, Call | Words | Prompt):
            ledger.ending = None
        elif isinstance(entry, Failure):
            ledger.ending = entry._replace(time=when, text=masked(entry.text)[:600])
        elif isinstance(entry, Compaction):
            ledger.context = None
            if is_counted:
                self._note(when, "agent.compacted", "had its context compacted")
        elif isinstance(entry, Bill):
            cursor.bill = SessionBill(entry.dollars, is_current=True)
        elif isinstance(entry, Title):
            _note_title(cursor, entry)
        elif isinstance(entry, Opening):
            cursor.session_id = entry.session_id
        if isinstance(entry, Call | Result | LaterOutput | Prompt | Opening):
            self._watch_calls(entry, when, is_counted=is_counted)

    def _take_usage(self, usage: Usage, cursor: Cursor, when: float, *, is_counted: bool) -> None:
        ledger = self._ledger
        if is_counted:
            started = time.monotonic()
            cost = self._prices.list_cost(usage, when)
            self._pricing_seconds += time.monotonic() - started
            self._share_at(when).sums.add(usage, cost)
        cursor.has_spent = True
        if cursor.bill:
            cursor.bill = cursor.bill._replace(is_current=False)
        if usage.context or not ledger.model:  # a request without one is an adviser's, or adds to the last
            ledger.model, ledger.context, ledger.window = usage.model, usage.context, usage.window

    def _watch_calls(self, entry: Entry, when: float, *, is_counted: bool) -> None:
        ledger = self._ledger
        ends_a_call = not isinstance(entry, Result) or entry.call_id in ledger.calls.open_calls
        outcome = ledger.calls.take(entry)
        bypass = ledger.bypasses.take(entry)
        if not is_counted:
            return
        if bypass:
            text = f"bypassed git's hooks with `{bypass.gist}`"
            self._note(when, "agent.bypassed_hooks", text, started=bypass.started)
        if isinstance(entry, Call):
            self._share_at(when).sums.calls += 1
        elif isinstance(entry, Result | LaterOutput) and entry.failed and ends_a_call:
            self._share_at(when).sums.failures += 1
        if isinstance(outcome, FailedCall):
            if abs(when - ledger.last_failure) >= _FAILURE_EVENT_SECONDS:
                ledger.last_failure = when
                self._note(when, "agent.call_failed", f"{outcome.name} failed", program=outcome.name)
        elif outcome:
            self._note_run(outcome, when)

    def _note_run(self, run: TestRun, when: float) -> None:
        task = self._store.read().get(Task, self._share_at(when).place.task_id or 0)
        checkout = self._store.folder.locate(self._agent.checkout)
        if task:
            checkout = self._store.folder.checkout_of(task)
        run, place = places.placed(run, checkout)
        data = tested_events.data_of(run) | {"place": place}
        if place == "elsewhere" and (other := places.own_checkout(run)) and self._store.folder.holds(other):
            data["checkout"] = self._store.folder.name_of(other)  # a turn may yet follow its agent there
        self._note(when, "agent.tested", tested_events.summary_of(run, place), **data)

    def _note(self, when: float, type: EventType, text: str, **data: Any) -> None:
        """Keep an event for the log, unless it is from before the agent joined."""
        place = self._share_at(when).place
        if place.hour is not None:
            self._ledger.notes = [*self._ledger.notes[1 - _MOST_NOTES :], Note(type, text, place.task_id, data)]

    def _share_at(self, when: float) -> Share:
        work = None
        if when >= self._agent.created_at - _LEAD_SECONDS:  # else the session was resumed, or older than the board
            work = self._work_at(when)
        quarter = int(max(0, min(when, self._now)) // _QUARTER_HOUR)
        if (quarter, work) not in self._shares:
            place = Place(day_of(quarter * _QUARTER_HOUR))
            if work:
                place = Place(place.day, quarter // 4, *work)
            self._shares[quarter, work] = self._ledger.shares.setdefault(str(tuple(place)), Share(place))
            self._ledger.since = self._ledger.since or self._now
        return self._shares[quarter, work]

    def _work_at(self, when: float) -> tuple[int | None, int | None]:
        """Return the ids of the task that the agent was running at a time, and of the workflow."""
        for lead in (0, _LEAD_SECONDS):
            for start, end, task in self._task_spans:
                if start - lead <= when <= end:
                    return task.id, task.workflow_id
        if self._workflow and self._workflow.created_at <= when:
            return None, self._workflow.id
        return None, None

    @cached_property
    def _task_spans(self) -> list[tuple[float, float, Task]]:
        """Return when each of the agent's tasks began and ended, the latest first."""
        spans = []
        for task in self._store.read().tasks(owner=self._agent.name, observed_too=True):
            if task.started_at and not task.todo:
                end = task.finished_at or task.updated_at
                if task.status == "in_progress":
                    end = inf
                spans.append((task.started_at, end, task))
        return sorted(spans, key=lambda span: -span[0])

    @cached_property
    def _workflow(self) -> Workflow | None:
        return self._store.read().current_workflow(self._agent.name)

    @cached_property
    def _prices(self) -> PriceList:
        return PriceList.of(self._store)


def _start_over_if_rewritten(file: Transcript, cursor: Cursor) -> None:
    """Move the cursor to the start if the host has replaced what it had read, or what the board had counted."""
    if cursor.offset and file.seal(cursor.offset) != cursor.seal:
        cursor.offset, cursor.memory, cursor.counted = 0, {}, Bookmark(time=max(cursor.time, cursor.counted.time))
    if cursor.counted.offset > cursor.offset and file.seal(cursor.counted.offset) != cursor.counted.seal:
        cursor.counted = Bookmark(time=cursor.counted.time)


def _note_title(cursor: Cursor, title: Title) -> None:
    if title.replaces(cursor.title):
        cursor.title = title._replace(time=None, text=as_title(masked(title.text)))
