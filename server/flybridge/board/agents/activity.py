"""Agents' latest tool calls, which are kept in activity files and change without a commit."""

import time
from collections.abc import Iterable
from contextlib import suppress

from flybridge.model.agent import ToolCall
from flybridge.store.live import activity, activity_records
from flybridge.store.store import Store


def last_call(store: Store, name: str) -> ToolCall | None:
    return activity_records.last_call(store.folder.path, name)


def note_errand(store: Store, name: str, what: str) -> None:
    """Record what Flybridge does for an agent between two turns, so that it is shown as the agent's latest call."""
    with suppress(OSError):
        activity.record_call(str(store.folder.path), name, time.time(), what)


def stamp(store: Store, names: Iterable[str]) -> object:
    """Return a value that changes whenever any of these agents acts. No file is opened."""
    board = str(store.folder.path)
    return [activity.last_seen(board, name) for name in names]
