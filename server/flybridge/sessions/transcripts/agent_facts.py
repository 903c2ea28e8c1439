"""What an agent was asked, has done and has spent, read from its host's own files. Nothing here commits."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from flybridge.hosts.transcript_entries import Bill, Entry, Prompt
from flybridge.hosts.transcript_reader import Reader, reader_for
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.effort import Effort, total
from flybridge.model.message import Message
from flybridge.model.task import Task
from flybridge.sessions.transcripts import model_prices, usage_cache
from flybridge.sessions.transcripts.usage_cache import Ledger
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
    """Empty if its transcripts are to be read here."""
    if store.settings().observe != "work":
        return 'Transcripts are not read under observe = "activity".'
    if not agent.hooks:
        return "Its host runs no Flybridge hooks, so its transcript is not known."
    if agent.machine != store.log.machine:
        return "Its transcript is on another machine."
    if not reader_for(agent.host):
        return f"Flybridge cannot read the transcripts of {agent.host}."
    return "" if agent.transcripts else "Its host has named no transcript."


def recent(store: Store, agent: Agent, most_bytes: int = 2 * 1024 * 1024) -> Reading:
    """A message from the person comes as a `Prompt` with its id, where the agent got it."""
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
    if not entries and (faults or not cut):
        return Reading([], unknown=faults[0] if faults else "Its transcript holds nothing that Flybridge can read yet.")
    entries = list(_with_mail(store, agent, entries))
    opening = (
        (entry for path in paths for entry in _opening(path, reader.of(path, agent.host_id, {}))) if cut else entries
    )
    asked = (entry.text for entry in opening if isinstance(entry, Prompt) and entry.message_id is None)
    return Reading(entries, next(asked, ""), cut or bool(faults))


def fault_in(agent: Agent) -> str:
    """What is wrong with its latest transcript, if anything."""
    path, reader = paths_of(agent)[-1], reader_for(agent.host)
    if not reader:
        return ""
    try:
        entries, size = _latest(path, reader.of(path, agent.host_id, {}), _OPENING_BYTES)
    except FileNotFoundError as error:
        # One that has been counted may since have been cleaned away, and a cleared session's may be still to come.
        return "" if agent.presence != "active" and agent.effort else explained(path, error)
    except OSError as error:
        return explained(path, error)
    if agent.effort and agent.effort.partial:
        return f"Some of its tokens cannot be read: {path}"
    is_unused = size < _UNUSED_BYTES and agent.presence != "active" and agent.effort
    return "" if entries or is_unused else f"Its transcript holds nothing that Flybridge can read: {path}"


def stamp(store: Store, agent: Agent) -> tuple[object, ...]:
    """Differs once there is more to read."""
    if unknown := why_unread(store, agent):
        return (unknown,)
    return tuple(_stamp(path, reader_for(agent.host) or Reader) for path in paths_of(agent))


def effort_of(store: Store, agent: Agent, seconds: float = 10) -> Effort | None:
    """Its own, without its sub-agents'. If reading takes longer than `seconds` it is partial, and goes on next time."""
    agent = store.read().find_agent(agent.name) or agent
    if why_unread(store, agent):
        return agent.effort
    return effort_with(store, agent, usage_cache.caught_up(store, agent, time.monotonic() + seconds))


def effort_with(store: Store, agent: Agent, book: Ledger) -> Effort | None:
    if not (agent.effort or book.shares):
        return None
    effort = model_prices.priced(store, sum(map(book.effort_in, book.shares.values()), agent.effort or Effort()))
    facts: dict[str, object] = {"partial": book.behind or book.lacking}
    if book.model and not book.behind:
        facts |= {"model": book.model, "context": book.context, "window": book.window}
    bill = book.bill() if book.cursors else agent.effort and agent.effort.session_cost
    if bill and not any(child.host_id for child in store.read().children(agent.name)):
        facts |= {"cost": bill, "cost_at_least": None}
    return effort.model_copy(update=facts | {"session_cost": bill or None})


def effort_of_task(store: Store, task: Task) -> Effort | None:
    """With its subtasks, as last committed."""
    below = store.read().descendants(task.id, observed_too=True)
    effort = total(one.effort for one in (task, *below) if one.effort or (one.started_at and not one.todo))
    return effort and model_prices.priced(store, effort)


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
    """Raises for one that is not there yet, so that only a find is remembered."""
    reader = reader_for(host) or Reader
    path = reader.locate(Path(given), agent_id)
    reader.stamp(path)
    return path


def _stamp(path: Path, kind: type[Reader]) -> object:
    with suppress(OSError, ValueError):
        return kind.stamp(path)
    return None


def _latest(path: Path, reader: Reader, most_bytes: int) -> tuple[list[Entry], int]:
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
    """Any file that an agent reads may hold a line that looks like mail, so the words are taken from the board."""
    for entry in entries:
        if isinstance(entry, Prompt) and entry.message_id is not None:
            message = store.read().get(Message, entry.message_id)
            if message and message.sender == HUMAN and message.receipts.keys() & {agent.name, *agent.aliases}:
                yield entry._replace(text=message.text)
        elif not isinstance(entry, Bill):
            yield entry
