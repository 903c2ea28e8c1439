"""When to call a person who looks elsewhere, and by which of the ways that the settings allow."""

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
    """Which needs are worth a call. After one, the next waits for half a minute or until those are dealt with."""

    def __init__(self) -> None:
        self._known: set[object] = set()
        self._boards: Set[Path | None] = set()
        self._called_for: set[object] = set()
        self._called_at = -math.inf

    def among(self, items: Sequence[Item], boards: Set[Path | None]) -> list[Item]:
        """What waited in a board before that was first read is no arrival."""
        new = [item for item in items if item.key not in self._known and item.board in self._boards]
        self._known, self._boards = {item.key for item in items}, boards
        if not new or (self._called_for & self._known and time.monotonic() - self._called_at < _BURST_SECONDS):
            return []
        self._called_for, self._called_at = {item.key for item in new}, time.monotonic()
        return new


class Calling:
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
        if self._settings.title:
            self._title.show(title, len(items))
        if not (new := self._arrivals.among(items, boards)):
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
