"""Telling the person of new queue items, by the window's title, the bell and a notification, as the settings allow."""

import math
import time
from collections.abc import Callable, Sequence, Set
from functools import partial
from pathlib import Path

from flybridge.model.settings import Dashboard
from flybridge_tui.dashboard.state.queue import Item
from flybridge_tui.terminal import notices, tmux
from flybridge_tui.terminal.attendance import Attendance

_BURST_SECONDS = 30


class Arrivals:
    """Picks the queue items to notify about.

    After a notification there is no other for half a minute, unless its items have left the queue.
    """

    def __init__(self) -> None:
        self._known: set[object] = set()
        self._boards: Set[Path | None] = set()
        self._notified_keys: set[object] = set()
        self._notified_at = -math.inf

    def to_announce(self, items: Sequence[Item], boards: Set[Path | None]) -> list[Item]:
        """Return the items that are new since the last call, or none if it is too soon to notify again.

        Items that were already waiting when their board was first read do not count as new.
        """
        new = [item for item in items if item.key not in self._known and item.board in self._boards]
        self._known, self._boards = {item.key for item in items}, boards
        last_is_open = bool(self._notified_keys & self._known)
        if not new or (last_is_open and time.monotonic() - self._notified_at < _BURST_SECONDS):
            return []
        self._notified_keys, self._notified_at = {item.key for item in new}, time.monotonic()
        return new


class Calling:
    """Keeps the window's title up to date, and rings and notifies when items arrive in the queue."""

    def __init__(
        self,
        settings: Dashboard,
        attendance: Attendance,
        write: Callable[[str], None],
        ring: Callable[[], None],
        in_thread: Callable[[Callable[[], object]], None],
    ) -> None:
        self._settings, self._attendance = settings, attendance
        self._write, self._ring, self._in_thread = write, ring, in_thread
        self._arrivals, self._title = Arrivals(), notices.Title(write)

    def call(self, title: str, items: Sequence[Item], boards: Set[Path | None]) -> None:
        """Count what needs the person in the title, and announce what is new. `boards` are those that were read."""
        if self._settings.title:
            self._title.show(title, len(items))
        if not (new := self._arrivals.to_announce(items, boards)):
            return
        if self._settings.bell:
            self._ring()
        if self._settings.notify and not self._attendance.is_watched():
            words = notices.words_for(new[0].project, [item.need for item in new])
            if tmux.own_pane():
                self._in_thread(partial(notices.notify_tmux_clients, words))
            else:
                self._write(notices.sequence(notices.own_terminal(), words))

    def restore_title(self) -> None:
        self._title.restore()
