"""Loading an agent's ledger from `cache/`, bringing it up to date, and saving it. Any process may do that."""

import inspect
import os
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from flybridge import stored_paths
from flybridge.hosts.transcript_files import digest
from flybridge.hosts.transcript_reader import Reader, reader_for
from flybridge.model.agent import Agent
from flybridge.model.effort import Bookmark
from flybridge.sessions.transcripts.ledger import Cursor, Ledger
from flybridge.sessions.transcripts.ledger_writer import LedgerWriter
from flybridge.store import progress
from flybridge.store.disk import replace_file
from flybridge.store.store import Store


def folder_of(store: Store) -> Path:
    return store.folder.path / stored_paths.USAGE


def caught_up(store: Store, agent: Agent, deadline: float) -> Ledger:
    """Return the agent's ledger, read on to the end of its transcripts or until `time.monotonic` is at the deadline."""
    reader = reader_for(agent.host)
    if reader is None:
        return Ledger(agent.bookmarks)
    file, saved = folder_of(store) / f"{digest(agent.host_id.encode())}.json", b""
    with suppress(OSError):
        saved = file.read_bytes()
    ledger = _ledger_in(saved, agent, _version_of(reader))
    ledger.is_behind, ledger.is_lacking, ledger.drift, ledger.title = False, False, "", None
    writer = LedgerWriter(store, agent, ledger, reader)
    for given in agent.transcripts:
        key = digest(given.encode())
        cursor = ledger.cursors.get(key) or Cursor(counted=agent.bookmarks.get(key) or Bookmark())
        try:
            cursor.file = cursor.file or str(reader.locate(Path(given), agent.host_id))
            with closing(reader.open(Path(cursor.file))) as transcript:
                ledger.cursors[key] = cursor
                with progress.stage(f"Reading the transcript of {agent.name}", unit="lines") as stage:
                    writer.read_on(transcript, cursor, deadline, stage)
        except FileNotFoundError:
            ledger.title = None  # hosts write no file for a session that is not used yet
        except OSError:
            ledger.is_lacking = True
    ledger.window = ledger.window or agent.window
    ledger.calls.mask_secrets()
    if (latest := _form().dump_json(ledger)) != saved:
        with suppress(OSError):  # a board that can only be read
            replace_file(file, latest)
    return ledger


def _ledger_in(saved: bytes, agent: Agent, reader_version: str) -> Ledger:
    """Return the saved ledger if it goes on from the agent's bookmarks, and else an empty one."""
    with suppress(ValueError):
        kept = _form().validate_json(saved)
        if kept.base != agent.bookmarks and kept.bookmarks() == agent.bookmarks:  # it has been committed
            kept.base, kept.shares, kept.notes, kept.since = agent.bookmarks, {}, [], None
        if kept.base == agent.bookmarks and kept.reader_version == reader_version:
            return kept
    return Ledger(agent.bookmarks, reader_version)


@cache
def _version_of(reader: type[Reader]) -> str:
    """Return a text that changes with an upgrade, after which lines that were not understood are read again."""
    return str(os.stat(inspect.getfile(reader)).st_mtime_ns)


@cache
def _form() -> TypeAdapter[Ledger]:
    return TypeAdapter(Ledger)
