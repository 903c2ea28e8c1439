"""An agent's ledger: what its transcripts hold beyond its record's bookmarks. Every new entry passes through here.

The log has the totals with the bookmarks, in one commit, so nothing is counted twice. The ledger is in `cache/`, and
spares reading again what has been read but is not yet worth a commit. Any process may replace it with a later one.
"""

import re
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from flybridge import stored_paths
from flybridge.hosts.transcript_entries import Call, Compaction, Entry, Failure, Prompt, Result, Usage, Words
from flybridge.hosts.transcript_files import Transcript, digest
from flybridge.hosts.transcript_reader import MISCOUNTED, Reader, reader_for
from flybridge.masking import masked
from flybridge.model.agent import Agent
from flybridge.model.effort import Bookmark, Effort, TokenCount
from flybridge.model.event_types import EventType
from flybridge.sessions.transcripts import stuck
from flybridge.shell.command_names import status_is_testers, tester_in
from flybridge.shell.effects import only_looks
from flybridge.store import progress
from flybridge.store.disk import replace_file
from flybridge.store.progress import Stage
from flybridge.store.store import Store

_LEAD_SECONDS = 5  # by which a call's line may precede the hook that begins its task, or its agent
_FAILURE_EVENT_SECONDS = 60
_LINES_A_STEP = 500
_MOST_NOTES = 20
_MOST_OPEN_CALLS = 100
_TESTS_FAILED = re.compile(r"\b[1-9]\d* (?:failed|failing)\b|^FAILED\b|\b[1-9]\d* errors? in [\d.]+s", re.MULTILINE)
_TESTS_PASSED = re.compile(r"^[= ]*\d+ passed(?:, \d+ (?:skipped|deselected|xfailed|warnings?))* in [\d.]+s", re.M)


class Note(NamedTuple):
    """An event that is still to be logged."""

    type: EventType
    text: str
    task_id: int | None
    data: dict[str, Any]


class OpenCall(NamedTuple):
    """It holds no arguments, since a command line may hold a secret."""

    name: str
    digest: str
    effect: stuck.Effect
    tester: str
    status_tells: tuple[bool, bool]


@dataclass
class Share:
    """What was spent in one hour on one task, or on none. Without an hour it is from before the agent joined."""

    task_id: int | None
    workflow_id: int | None
    hour: int | None
    calls: int = 0
    failures: int = 0
    models: dict[str, list[int]] = field(default_factory=dict)  # in the order of TokenCount's fields


@dataclass
class Cursor:
    file: str = ""
    offset: int = 0
    seal: str = ""
    time: float = 0.0
    memory: dict[str, Any] = field(default_factory=dict)  # the reader's
    counted: Bookmark = field(default_factory=Bookmark)  # what lies before it is read only to remember it
    spent: bool = False
    bill: float | None = None  # while nothing was spent after it


@dataclass
class Ledger:
    base: dict[str, Bookmark]  # the agent's, when the shares and notes began
    cursors: dict[str, Cursor] = field(default_factory=dict)
    shares: dict[str, Share] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    since: float | None = None  # when the first share began
    open_calls: dict[str, OpenCall] = field(default_factory=dict)
    steps: list[stuck.Step] = field(default_factory=list)
    last_failure: float = 0.0  # that became an event
    ending: Failure | None = None  # of its turn, if nothing has followed
    model: str = ""
    context: int | None = None
    window: int | None = None
    behind: bool = False  # time ran out
    lacking: bool = False  # a transcript, or a count in one, cannot be read

    def bookmarks(self) -> dict[str, Bookmark]:
        own = {key: Bookmark(offset=at.offset, seal=at.seal, time=at.time) for key, at in self.cursors.items()}
        return self.base | {key: mark for key, mark in own.items() if mark.offset >= self.cursors[key].counted.offset}

    def effort_in(self, share: Share) -> Effort:
        models = {
            model: TokenCount(input=given, output=output, cache_read=read, cache_write=written)
            for model, (given, output, read, written) in share.models.items()
        }
        tokens = sum(models.values(), TokenCount()) if models else None
        last: dict[str, Any] = {"model": self.model, "context": self.context, "window": self.window}
        return Effort(calls=share.calls, failures=share.failures, tokens=tokens, models=models, **last)

    def bill(self) -> float | None:
        bills = [cursor.bill for cursor in self.cursors.values() if cursor.spent]
        return sum(filter(None, bills)) if bills and None not in bills and not self.lacking else None


def folder_of(store: Store) -> Path:
    return store.folder.path / stored_paths.USAGE


def caught_up(store: Store, agent: Agent, deadline: float) -> Ledger:
    """Reads on until the end, or until `time.monotonic` reaches the deadline."""
    file = folder_of(store) / f"{digest(agent.host_id.encode())}.json"
    ledger, saved = Ledger(agent.bookmarks), b""
    with suppress(OSError, ValueError):
        kept = _form().validate_json(saved := file.read_bytes())
        if kept.base != agent.bookmarks and kept.bookmarks() == agent.bookmarks:  # it has been committed
            kept.base, kept.shares, kept.notes, kept.since = agent.bookmarks, {}, [], None
        ledger = kept if kept.base == agent.bookmarks else ledger
    ledger.behind = ledger.lacking = False
    reader, keeper = reader_for(agent.host), _Keeper(store, agent, ledger)
    for given in agent.transcripts if reader else ():
        assert reader
        key = digest(given.encode())
        cursor = ledger.cursors.get(key) or Cursor(counted=agent.bookmarks.get(key) or Bookmark())
        try:
            cursor.file = cursor.file or str(reader.locate(Path(given), agent.host_id))
            with closing(reader.open(Path(cursor.file))) as transcript:
                ledger.cursors[key] = cursor
                with progress.stage(f"Reading the transcript of {agent.name}", unit="lines") as stage:
                    keeper.read_on(transcript, reader, cursor, deadline, stage)
            ledger.lacking |= MISCOUNTED in cursor.memory
        except OSError as error:
            ledger.lacking |= not isinstance(error, FileNotFoundError)  # hosts write none for an unused session
    ledger.window = ledger.window or agent.window
    if (latest := _form().dump_json(ledger)) != saved:
        with suppress(OSError):  # a board that can only be read
            replace_file(file, latest)
    return ledger


@cache
def _form() -> TypeAdapter[Ledger]:
    return TypeAdapter(Ledger)


class _Keeper:
    def __init__(self, store: Store, agent: Agent, ledger: Ledger) -> None:
        self._store, self._agent, self._ledger = store, agent, ledger
        self._place_at: Callable[[float], tuple[int | None, int | None]] | None = None
        self._shares: dict[object, Share] = {}  # the ledger's, by keys that are quicker to make
        self._now, self._skew = store.now(), store.log.skew

    def read_on(self, file: Transcript, kind: type[Reader], cursor: Cursor, deadline: float, stage: Stage) -> None:
        if cursor.offset and file.seal(cursor.offset) != cursor.seal:
            cursor.offset, cursor.memory, cursor.counted = 0, {}, Bookmark(time=max(cursor.time, cursor.counted.time))
        if cursor.counted.offset > cursor.offset and file.seal(cursor.counted.offset) != cursor.counted.seal:
            cursor.counted = Bookmark(time=cursor.counted.time)
        reader = kind.of(Path(cursor.file), self._agent.host_id, cursor.memory)
        counted, start = cursor.counted, cursor.offset
        cursor.time = max(cursor.time, counted.time)
        old_until = 0 if counted.offset else counted.time  # in a file that was rewritten, only the time tells
        for number, (line, offset) in enumerate(file.lines(start), 1):
            cursor.offset = offset
            for entry in reader.read(line) if line else ():
                when = entry.time or cursor.time
                if when > cursor.time:
                    cursor.time = when
                is_new = cursor.offset > counted.offset and (when > old_until or not old_until)
                self._take(entry, cursor, when + self._skew if when else self._now, is_new)
            if not number % _LINES_A_STEP:
                stage.advance(_LINES_A_STEP)
            if time.monotonic() > deadline:
                self._ledger.behind = True
                break
        cursor.seal = file.seal(cursor.offset)

    def _take(self, entry: Entry, cursor: Cursor, when: float, is_new: bool) -> None:
        """An entry that is not new is counted already, and only brings the ledger's memory back."""
        ledger = self._ledger
        share = self._share(when) if is_new else Share(None, None, None)
        if isinstance(entry, Usage):  # not `match`, which takes several times as long
            spent, tokens = share.models.setdefault(entry.model, [0, 0, 0, 0]), entry.tokens
            spent[0] += tokens.input
            spent[1] += tokens.output
            spent[2] += tokens.cache_read
            spent[3] += tokens.cache_write
            cursor.spent, cursor.bill = True, None
            ledger.model, ledger.context, ledger.window = entry.model, entry.context or ledger.context, entry.window
        elif isinstance(entry, Call):
            share.calls += 1
            ledger.open_calls[entry.id], ledger.ending = _opened(entry), None
            if len(ledger.open_calls) > _MOST_OPEN_CALLS:
                del ledger.open_calls[next(iter(ledger.open_calls))]
        elif isinstance(entry, Result):
            if made := ledger.open_calls.pop(entry.call_id, None):
                share.failures += bool(entry.failed)
                step = stuck.Step(made.name, made.digest, entry.digest, bool(entry.failed), made.effect)
                ledger.steps = stuck.after(ledger.steps, step)
                self._note_result(made, entry, share, when)
        elif isinstance(entry, Words):
            ledger.ending = None
        elif isinstance(entry, Prompt):
            ledger.steps, ledger.ending = [], None
        elif isinstance(entry, Failure):
            ledger.ending = entry._replace(time=when, text=masked(entry.text)[:600])
        elif isinstance(entry, Compaction):
            ledger.context = None
            self._note(share, "agent.compacted", "had its context compacted")
        else:
            cursor.bill = entry.dollars

    def _note_result(self, made: OpenCall, result: Result, share: Share, when: float) -> None:
        if made.tester and result.ran:
            verdict = _verdict(made, result)
            text = f"ran {made.tester}, with an unknown result" if verdict == "unknown" else f"{made.tester} {verdict}"
            self._note(share, "agent.tested", text, program=made.tester, result=verdict)
        elif result.failed and abs(when - self._ledger.last_failure) >= _FAILURE_EVENT_SECONDS:
            self._ledger.last_failure = when
            self._note(share, "agent.call_failed", f"{made.name} failed", program=made.name)

    def _note(self, share: Share, type: EventType, text: str, **data: Any) -> None:
        if share.hour is not None:
            self._ledger.notes = [*self._ledger.notes[1 - _MOST_NOTES :], Note(type, text, share.task_id, data)]

    def _share(self, when: float) -> Share:
        ledger = self._ledger
        if when < self._agent.created_at - _LEAD_SECONDS:  # a session that was resumed
            place: tuple[int | None, int | None, int | None] = None, None, None
        else:
            self._place_at = self._place_at or _places(self._store, self._agent)
            place = *self._place_at(when), int(min(when, self._now) // 3600)
        if place not in self._shares:
            self._shares[place] = ledger.shares.setdefault(str(place), Share(*place))
            ledger.since = ledger.since or self._now
        return self._shares[place]


def _places(store: Store, agent: Agent) -> Callable[[float], tuple[int | None, int | None]]:
    """The task that the agent was running at a time, and the workflow."""
    board = store.read()
    workflow = board.current_workflow(agent.name)
    tasks = [task for task in board.tasks(owner=agent.name, observed_too=True) if task.started_at and not task.todo]
    spans = [
        (task.started_at or 0, inf if task.status == "in_progress" else task.finished_at or task.updated_at, task)
        for task in sorted(tasks, key=lambda task: -(task.started_at or 0))
    ]

    def place_at(when: float) -> tuple[int | None, int | None]:
        for lead in (0, _LEAD_SECONDS):
            for start, end, task in spans:
                if start - lead <= when <= end:
                    return task.id, task.workflow_id
        return None, workflow.id if workflow and workflow.created_at <= when else None

    return place_at


def _opened(call: Call) -> OpenCall:
    if not call.shell:
        return OpenCall(call.tool, call.digest, stuck.effect_of(call, only_looks), "", (False, False))
    tester = tester_in(call.target)[:60]
    tells = status_is_testers(call.target) if tester else (False, False)
    return OpenCall(stuck.name_of(call), call.digest, stuck.effect_of(call, only_looks), tester, tells)


def _verdict(made: OpenCall, result: Result) -> str:
    """Where the exit status is another program's, only a summary in the output can tell."""
    if result.failed is not None and made.status_tells[result.failed]:
        return "failed" if result.failed else "passed"
    if _TESTS_FAILED.search(result.text):
        return "failed"
    return "passed" if _TESTS_PASSED.search(result.text) else "unknown"
