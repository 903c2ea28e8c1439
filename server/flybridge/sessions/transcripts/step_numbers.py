"""The number of each of an agent's calls, and which of them a call is that a hook has seen.

Calls are numbered in the order of the agent's transcripts. That order is kept in `activity/steps/`, as a short digest
of each call, so no number shifts when the host rewrites or deletes a transcript. An agent whose transcripts have shown
no call has the numbers that its hooks counted.

An index in `cache/steps/` spares reading the transcripts again. Neither file holds anyone's text.
"""

import json
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import inf
from typing import Any

from pydantic import TypeAdapter

from flybridge import stored_paths, system
from flybridge.authorship.grades import CallMark
from flybridge.hosts.payloads import call_key
from flybridge.hosts.transcript_entries import Call, Prompt, Result
from flybridge.hosts.transcript_files import Transcript, digest
from flybridge.hosts.transcript_reader import Reader, reader_for
from flybridge.model.agent import Agent
from flybridge.sessions.transcripts import agent_facts
from flybridge.store.disk import replace_file
from flybridge.store.live import activity
from flybridge.store.store import Store

_INDEX_SECONDS = 86_400  # after which an index that has not changed is deleted
_ID_DIGITS, _TIME_DIGITS = 10, 4  # of a call's name


@dataclass
class IndexedCall:
    """Where a transcript has one call, and what tells it from the others."""

    name: str  # digests of its id and of its time
    key: str  # as a hook makes it, for a command or an edit that may have changed a file. Else empty
    time: float | None
    transcript: int  # its index among the agent's transcripts
    offset: int  # of its line
    prompt_offset: int  # of the line with the prompt that led to it
    prompt_time: float
    ended: float | None = None


@dataclass
class _Cursor:
    """How far one transcript has been read, and the calls that it had so far."""

    offset: int = 0
    seal: str = ""
    memory: dict[str, Any] = field(default_factory=dict)  # the reader's
    prompt_offset: int = 0
    prompt_time: float = 0.0
    calls: list[IndexedCall] = field(default_factory=list)
    waiting: dict[str, tuple[int, bool]] = field(default_factory=dict)  # by id: its index, and whether it is an edit


class Numbering:
    """The numbers of one agent's calls."""

    def __init__(self, names: list[str], calls: Iterable[IndexedCall], *, is_behind: bool) -> None:
        self._numbers = {name: number for number, name in enumerate(names, 1)}
        self._calls = {self._numbers[call.name]: call for call in calls}
        self.is_behind = is_behind  # time ran out before the end of a transcript
        self._is_by_hooks = not names and not is_behind

    @property
    def count(self) -> int:
        """Return how many calls the transcripts have shown."""
        return len(self._numbers)

    def call(self, number: int) -> IndexedCall | None:
        """Return where a transcript has the call with this number, or None if none has it any more."""
        return self._calls.get(number)

    def of_entry(self, call: Call) -> int | None:
        """Return the number of a call in a transcript, or None if it has not been counted yet."""
        return self._numbers.get(_name_of(call)) or self._only_one_with(call.hook_id or call.id)

    def of_noted(self, call_id: str, counted: int) -> int | None:
        """Return the number of a call to which the hooks gave the number `counted`, or None if it is not known."""
        if self._is_by_hooks:
            return counted or None
        return self._only_one_with(call_id)

    def of_marks(self, marks: Collection[CallMark]) -> dict[str, int]:
        """Return the number of each call that has changed a file, by its token. One that is not found is left out.

        Some hosts tell hooks no call's id, and some use an id twice. Such a call is the first in its turn with the same
        command or file that ended after it was opened. So give all of an agent's marks at once.
        """
        found = {mark.token: number for mark in marks if (number := self.of_noted(mark.id, mark.number))}
        by_key = defaultdict[str, list[int]](list)
        for number, call in self._calls.items():
            by_key[call.key].append(number)
        taken = set(found.values())
        for mark in sorted(marks, key=lambda mark: mark.opened_at):
            if mark.token in found or not mark.key:
                continue
            for number in self._by_id.get(_digest_of_id(mark.id)) or by_key[mark.key]:
                candidate = self._calls.get(number)
                if candidate and number not in taken and _was_open_at(candidate, mark.opened_at):
                    found[mark.token] = number
                    taken.add(number)
                    break
        return found

    def _only_one_with(self, call_id: str) -> int | None:
        numbers = self._by_id.get(_digest_of_id(call_id), [])
        if len(numbers) == 1:
            return numbers[0]
        return None

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        by_id: dict[str, list[int]] = {}
        for name, number in self._numbers.items():
            by_id.setdefault(name[:_ID_DIGITS], []).append(number)
        return by_id


def numbering_of(store: Store, agent: Agent, seconds: float = inf) -> Numbering:
    """Number the calls that are new in the agent's transcripts, for up to `seconds`, and return all numbers."""
    calls, is_behind = _indexed_calls(store, agent, time.monotonic() + seconds)
    file = activity.steps_file(str(store.folder.path), agent.name)
    known = _names_in(file, agent)
    names = list(dict.fromkeys([*known, *(call.name for call in calls)]))
    if names != known:
        with suppress(OSError):  # a board that can only be read
            system.make_folders(str(store.folder.path), os.path.dirname(file))
            replace_file(file, json.dumps({"created_at": agent.created_at, "calls": " ".join(names)}).encode())
    return Numbering(names, calls, is_behind=is_behind)


def prune(store: Store) -> None:
    """Delete the indexes that have not changed for a day. Each is made again when it is needed."""
    for file in (store.folder.path / stored_paths.STEP_INDEXES).glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _INDEX_SECONDS:
                file.unlink()


def _was_open_at(call: IndexedCall, moment: float) -> bool:
    """True if the moment lies between the prompt that led to a call and its result."""
    return call.prompt_time <= moment <= (call.ended or inf)


def _names_in(file: str, agent: Agent) -> list[str]:
    """Return the names of the calls that are numbered already. A file of an earlier agent of that name has none."""
    for stored in activity.read_lines(file):
        if stored.get("created_at") == agent.created_at:
            return str(stored.get("calls", "")).split()
    return []


def _name_of(call: Call) -> str:
    return _digest_of_id(call.hook_id or call.id) + digest(repr(call.time).encode())[:_TIME_DIGITS]


def _digest_of_id(call_id: str) -> str:
    return digest(call_id.encode(errors="replace"))[:_ID_DIGITS]


def _indexed_calls(store: Store, agent: Agent, deadline: float) -> tuple[list[IndexedCall], bool]:
    """Return the calls in the agent's transcripts, and whether the deadline came before their end."""
    kind = reader_for(agent.host)
    if agent_facts.why_unread(store, agent) or not kind:
        return [], False
    file, saved = store.folder.path / stored_paths.STEP_INDEXES / f"{digest(agent.host_id.encode())}.json", b""
    cursors: dict[str, _Cursor] = {}
    with suppress(OSError, ValueError):
        saved = file.read_bytes()
        cursors = _form().validate_json(saved)
    calls, is_behind = list[IndexedCall](), False
    checkout = str(store.folder.locate(agent.checkout))
    for place, path in enumerate(agent_facts.paths_of(agent)):
        key = digest(os.fsencode(path))
        with suppress(OSError), closing(kind.open(path)) as transcript:
            if key not in cursors or transcript.seal(cursors[key].offset) != cursors[key].seal:
                cursors[key] = _Cursor()
            cursor = cursors[key]
            is_behind = not _read_on(
                transcript, kind.of(path, agent.host_id, cursor.memory), cursor, checkout, deadline
            )
            for call in cursor.calls:
                call.transcript = place
            calls += cursor.calls
        if is_behind:
            break
    if cursors and (latest := _form().dump_json(cursors)) != saved:
        with suppress(OSError):
            replace_file(file, latest)
    return calls, is_behind


def _read_on(transcript: Transcript, reader: Reader, cursor: _Cursor, checkout: str, deadline: float) -> bool:
    """Enter the lines after the cursor. False if the deadline came before the transcript's end."""
    is_done = True
    for line, end in transcript.lines(cursor.offset):
        for entry in reader.read(line):
            if isinstance(entry, Call):
                cursor.waiting[entry.id] = len(cursor.calls), entry.edits
                cursor.calls.append(_indexed(entry, cursor, checkout))
            elif isinstance(entry, Result) and entry.call_id in cursor.waiting:
                place, is_edit = cursor.waiting.pop(entry.call_id)
                cursor.calls[place].ended = entry.time
                if entry.refused or (is_edit and entry.failed):
                    cursor.calls[place].key = ""
            elif isinstance(entry, Prompt) and entry.message_id is None:
                cursor.prompt_offset, cursor.prompt_time = cursor.offset, entry.time or 0.0
        cursor.offset = end
        if time.monotonic() > deadline:
            is_done = False
            break
    cursor.seal = transcript.seal(cursor.offset)
    return is_done


def _indexed(call: Call, cursor: _Cursor, checkout: str) -> IndexedCall:
    key = ""
    if call.shell:
        key = call_key(call.tool, {"command": call.target}, checkout)
    elif call.edits:
        key = call_key(call.tool, {"path": call.target.partition(", ")[0]}, checkout)
    return IndexedCall(_name_of(call), key, call.time, 0, cursor.offset, cursor.prompt_offset, cursor.prompt_time)


@cache
def _form() -> TypeAdapter[dict[str, _Cursor]]:
    return TypeAdapter(dict[str, _Cursor])
