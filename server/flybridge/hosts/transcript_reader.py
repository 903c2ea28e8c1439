"""The interface that each host's transcript reader fills, and how the reader of a host or of a file is found."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from pydantic_core import from_json

from flybridge.hosts import transcript_files
from flybridge.hosts.registry import names
from flybridge.hosts.transcript_entries import Entry, Prompt, Title
from flybridge.hosts.transcript_values import Json, MiscountError

FROM_THE_PERSON = b" from the project's owner (human)"
_MESSAGE = re.compile(rb"\[Flybridge\] \w+ (\d{1,15})" + re.escape(FROM_THE_PERSON))
_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
_COUNT = re.compile(rb'tokens": ?[\d{]')
_REMEMBERED = 200
_LEAST_STRANGE_LINES = 5  # fewer are no sign of a new format, unless nothing at all was understood


class StrangeLineError(ValueError):
    """A line is of a kind that the reader has never met, and may hold something that matters."""


class Reader(ABC):
    """Turns the lines of one agent's transcript into entries, whatever the lines hold.

    `memory` is all that it keeps from one line to the next. It is stored as JSON, so that another process can go on
    from it, and so it holds ids and counts, and never anyone's text.
    """

    def __init__(self, memory: Json) -> None:
        self.memory = memory

    @classmethod
    @abstractmethod
    def recognises(cls, line: Json) -> bool:
        """True if only this host writes such a line."""

    @classmethod
    def locate(cls, given: Path, agent_id: str) -> Path:
        """Return the agent's transcript, from the path that its hooks gave."""
        return given

    @classmethod
    def sessions_in(cls, file: Path) -> list[Path]:
        """Return the path of each session in a file that is the host's database. Other files have none."""
        return []

    @classmethod
    def sub_agents_of(cls, session: Path) -> list[tuple[Path, str]]:
        """Return the transcript of each of a session's sub-agents, with the agent's id if the file needs one."""
        return []

    @classmethod
    def title_beside(cls, file: Path, session_id: str) -> Title | None:
        """Return the session's title, for a host that keeps it outside the transcript."""
        return None

    @classmethod
    def folder_beside(cls, file: Path) -> str:
        """Return the folder in which the session was started, for a host that keeps it outside the transcript."""
        return ""

    @classmethod
    def of(cls, file: Path, agent_id: str, memory: Json) -> Self:
        """Return a reader of one agent's lines, since a host may write several agents into one file."""
        return cls(memory)

    @classmethod
    def open(cls, path: Path) -> transcript_files.Transcript:
        return transcript_files.LinesFile(path)

    @classmethod
    def stamp(cls, path: Path) -> object:
        """Return a value that changes when there is more to read. Raises OSError if the transcript is not there."""
        return transcript_files.stamp(path)

    def time_in(self, line: Json) -> float | None:
        return time_of(line)

    @abstractmethod
    def wants(self, line: bytes) -> bool:
        """False if a quick look at the bytes shows that the line need not be parsed."""

    @abstractmethod
    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        """Yield what a line tells. Raises StrangeLineError for a kind of line that is neither read nor known."""

    def may_hold_mail(self, line: Json) -> bool:
        """True if the line is one through which a message from Flybridge reaches the model."""
        return True

    def read(self, raw: bytes) -> list[Entry]:
        """Return a line's entries. A line that is not as expected gives what was understood of it."""
        found: list[Entry] = []
        if not raw.strip() or not self.wants(raw):
            return found
        line = None
        try:
            line = parsed_line(raw)
            time = self.time_in(line)
            found.extend(self.entries(line, time))
            if FROM_THE_PERSON in raw and self.may_hold_mail(line):
                ids = map(int, _MESSAGE.findall(raw))
                found += [Prompt(time, "", number) for number in ids if self.is_new("mail", str(number))]
        except MiscountError:
            self.memory["miscounted"] = True
            self._tally("strange")
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            if line is None and _COUNT.search(raw):  # it is no JSON, but had a request's tokens
                self.memory["miscounted"] = True
            self._tally("strange")
        else:
            if found:
                self._tally("understood")
        return found

    @property
    def has_miscounted(self) -> bool:
        """True if a request's tokens could not be read."""
        return "miscounted" in self.memory

    @property
    def drift(self) -> str:
        """Say how the format differs, if the reader does not know most of the lines that may matter. Else empty."""
        strange, understood = self.memory.get("strange", 0), self.memory.get("understood", 0)
        if not strange or strange < understood or (understood and strange < _LEAST_STRANGE_LINES):
            return ""
        found = f"Flybridge does not know the form of {strange:,} of {strange + understood:,} lines"
        if version := self.memory.get("version"):
            return f"{found} that version {version} of the host wrote"
        return found

    def note_version(self, version: object) -> None:
        """Record which version of the host writes. The lines that an earlier one wrote say nothing of its format."""
        if not isinstance(version, str) or version[:40] == self.memory.get("version"):
            return
        if "version" in self.memory and not self.drift:
            self.memory["strange"] = self.memory["understood"] = 0
        self.memory["version"] = version[:40]

    def recall(self, kind: str) -> Json:
        """Return the table of this name in the reader's memory. It forgets its oldest keys."""
        table: Json = self.memory.setdefault(kind, {})
        while len(table) > _REMEMBERED:
            del table[next(iter(table))]
        return table

    def is_new(self, kind: str, key: str) -> bool:
        """Add the key to a table in the reader's memory, and return True if it was not there yet."""
        table = self.recall(kind)
        if key in table:
            return False
        table[key] = 0
        return True

    def _tally(self, kind: str) -> None:
        self.memory[kind] = self.memory.get(kind, 0) + 1


def reader_for(host: str) -> type[Reader] | None:
    name = f"{__package__}.{host}.transcript"
    if host not in names() or not find_spec(name):
        return None
    reader: type[Reader] = import_module(name).READER
    return reader


def all_readers() -> dict[str, type[Reader]]:
    """Return the reader of each host that has one, by the host's name."""
    return {host: reader for host in names() if (reader := reader_for(host))}


def parsed_line(raw: bytes) -> Any:
    """Return a line's JSON value. Raises ValueError if it has none."""
    try:
        return from_json(raw)
    except ValueError:  # JavaScript cuts a text in the middle of a character, and writes the half
        return from_json(_SURROGATE.sub(lambda found: found[1] or "\ufffd", raw.decode("utf-8-sig", "replace")))


def time_of(line: Json) -> float | None:
    try:
        return datetime.fromisoformat(line["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return None
