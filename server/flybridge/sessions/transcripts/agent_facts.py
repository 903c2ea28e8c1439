"""What an agent was asked and has done, read from its host's own files. Nothing here commits."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from flybridge.hosts.transcript_entries import Bill, Entry, Prompt
from flybridge.hosts.transcript_reader import Reader, reader_for
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.message import Message
from flybridge.store.store import Store

_OPENING_LINES = 2000  # within which the first prompt comes
_UNUSED_BYTES = 64 * 1024
_OPENING_BYTES = 4 * 1024 * 1024


class Reading(NamedTuple):
    entries: list[Entry]  # the latest, oldest first
    first_prompt: str = ""
    cut: bool = False  # there are earlier ones
    unknown: str = ""  # why nothing could be read


def why_unread(store: Store, agent: Agent) -> str:
    """Return why this machine does not read the agent's transcripts, or "" if it does."""
    if store.settings().observe != "work":
        return 'Transcripts are not read under observe = "activity".'
    if not agent.hooks:
        return "Its host runs no Flybridge hooks, so its transcript is not known."
    if agent.machine != store.log.machine:
        return "Its transcript is on another machine."
    if not reader_for(agent.host):
        return f"Flybridge cannot read the transcripts of {agent.host}."
    if not agent.transcripts:
        return "Its host has named no transcript."
    return ""


def recent(store: Store, agent: Agent, most_bytes: int = 2 * 1024 * 1024) -> Reading:
    """Return the entries in the last bytes of the agent's transcripts.

    A message from the person comes as a `Prompt` with its id, at the place where the agent got it.
    """
    reader = reader_for(agent.host)
    if (unknown := why_unread(store, agent)) or not reader:
        return Reading([], unknown=unknown)
    paths, entries, cut, faults = paths_of(agent), list[Entry](), False, []
    for path in reversed(paths):
        try:
            found, size = _latest(path, reader.of(path, agent.host_id, {}), most_bytes)
        except OSError as error:
            faults.append(explained(path, error))
            continue
        entries[:0], most_bytes = found, most_bytes - size
        if cut := most_bytes < 0:
            break
    if not entries and faults:
        return Reading([], unknown=faults[0])
    if not entries and not cut:
        return Reading([], unknown="Its transcript holds nothing that Flybridge can read yet.")
    entries = list(_with_mail(store, agent, entries))
    opening: Iterable[Entry] = entries
    if cut:
        opening = (entry for path in paths for entry in _opening(path, reader.of(path, agent.host_id, {})))
    asked = (entry.text for entry in opening if isinstance(entry, Prompt) and entry.message_id is None)
    return Reading(entries, next(asked, ""), cut or bool(faults))


def stretch(store: Store, agent: Agent, transcript: int, start: int, end: int) -> list[Entry]:
    """Return the entries of the lines that begin between two offsets in one of the agent's transcripts.

    `transcript` is its index in `paths_of`. There are no entries if it cannot be read.
    """
    kind, entries = reader_for(agent.host), list[Entry]()
    if why_unread(store, agent) or not kind:
        return []
    path = paths_of(agent)[transcript]
    reader = kind.of(path, agent.host_id, {})
    with suppress(OSError), closing(reader.open(path)) as file:
        if start:
            reader.read(next(file.lines(0), (b"", 0))[0])  # the first line may say how to read the others
        for line, offset in file.lines(start):
            entries += reader.read(line)
            if offset > end:
                break
    return list(_with_mail(store, agent, entries))


def fault_in(agent: Agent) -> str:
    """Return what is wrong with the agent's latest transcript, or "" if nothing is."""
    path, reader = paths_of(agent)[-1], reader_for(agent.host)
    if not reader:
        return ""
    reading = reader.of(path, agent.host_id, {})
    try:
        entries, size = _latest(path, reading, _OPENING_BYTES)
    except FileNotFoundError as error:
        # One that has been counted may since have been cleaned away, and a cleared session's may be still to come.
        if agent.presence != "active" and agent.effort:
            return ""
        return explained(path, error)
    except OSError as error:
        return explained(path, error)
    if drift := reading.drift or (agent.effort and agent.effort.drift):
        return f"{drift}, so its figures are unknown: {path}"
    if agent.effort and agent.effort.partial:
        return f"Some of its tokens cannot be read: {path}"
    is_unused = size < _UNUSED_BYTES and agent.presence != "active" and agent.effort
    if entries or is_unused:
        return ""
    return f"Its transcript holds nothing that Flybridge can read: {path}"


def stamp(store: Store, agent: Agent) -> tuple[object, ...]:
    """Return a value that changes when there is more to read in the agent's transcripts."""
    if unknown := why_unread(store, agent):
        return (unknown,)
    return tuple(_stamp(path, reader_for(agent.host) or Reader) for path in paths_of(agent))


def paths_of(agent: Agent) -> list[Path]:
    paths = []
    for given in agent.transcripts:
        try:
            paths.append(_found(agent.host, given, agent.host_id))
        except (OSError, ValueError):
            paths.append(Path(given))
    return paths


def explained(path: Path, error: OSError) -> str:
    if isinstance(error, FileNotFoundError | IsADirectoryError) or os.path.isdir(path):
        return f"Its transcript is gone, or not written yet: {path}"
    return f"Its transcript cannot be read: {path}. {error.strerror}."


@lru_cache(maxsize=1024)
def _found(host: str, given: str, agent_id: str) -> Path:
    """Return where a transcript is. Raises OSError if it is not there yet, so that only a find is cached."""
    reader = reader_for(host) or Reader
    path = reader.locate(Path(given), agent_id)
    reader.stamp(path)
    return path


def _stamp(path: Path, kind: type[Reader]) -> object:
    with suppress(OSError, ValueError):
        return kind.stamp(path)
    return None


def _latest(path: Path, reader: Reader, most_bytes: int) -> tuple[list[Entry], int]:
    """Return the entries in a transcript's last bytes, and the transcript's size."""
    with closing(reader.open(path)) as file:
        start, size = file.tail(most_bytes)
        if start:
            reader.read(next(file.lines(0), (b"", 0))[0])  # the first line may say how to read the others
        return [entry for line, _ in file.lines(start) for entry in reader.read(line)], size


def _opening(path: Path, reader: Reader) -> Iterator[Entry]:
    with suppress(OSError), closing(reader.open(path)) as file:
        for number, (line, offset) in enumerate(file.lines(0)):
            yield from reader.read(line)
            if number > _OPENING_LINES or offset > _OPENING_BYTES:
                return


def _with_mail(store: Store, agent: Agent, entries: list[Entry]) -> Iterator[Entry]:
    """Yield the entries, with the text of each of the person's messages taken from the board.

    Any file that an agent reads may hold a line that looks like mail, so one that the board lacks is left out.
    """
    for entry in entries:
        if isinstance(entry, Prompt) and entry.message_id is not None:
            message = store.read().get(Message, entry.message_id)
            if message and message.sender == HUMAN and message.receipts.keys() & {agent.name, *agent.aliases}:
                yield entry._replace(text=message.text)
        elif not isinstance(entry, Bill):
            yield entry
