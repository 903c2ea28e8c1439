"""Whether the person is at the dashboard.

While a hook waits for the dashboard's answer, the host's own dialog can be hidden. So the person counts as present only
when there is evidence of it.
"""

import math
import time

from flybridge.model.errors import FlybridgeError
from flybridge_tui.terminal import tmux

_TMUX_CACHE_SECONDS = 1  # how long tmux's answer is reused
_WATCHING_SECONDS = 3  # how long after a key or a click the person counts as looking


class Attendance:
    def __init__(self, hold_seconds: float) -> None:
        self.focus: bool | None = None  # as the terminal last reported it; many never do
        self._hold_seconds = hold_seconds
        self._touched_at = self._asked_at = -math.inf
        self._is_in_front = False

    def touched(self) -> None:
        """Record that the person pressed a key or used the mouse."""
        self._touched_at = time.monotonic()
        if self.focus is False:
            self.focus = None  # the input contradicts the terminal's last report

    def is_attended(self) -> bool:
        """True if the person gave input lately, or the dashboard has the focus or is tmux's active pane.

        This may run tmux, so do not call it on the UI thread.
        """
        now = time.monotonic()
        if now - self._touched_at < self._hold_seconds:
            return True
        if self.focus is False or not tmux.own_pane():
            return bool(self.focus)
        if now - self._asked_at > _TMUX_CACHE_SECONDS:
            try:
                self._is_in_front = tmux.is_in_front()
            except FlybridgeError:
                self._is_in_front = False
            self._asked_at = time.monotonic()
        return self._is_in_front

    def is_watched(self) -> bool:
        """True if the person is looking at the dashboard right now, so that no notification is needed.

        This is stricter than `is_attended`. Inside tmux only very recent input counts, because the active pane may lie
        behind another window, and tmux reports the focus only when a client attaches.
        """
        if self.focus and not tmux.own_pane():
            return True
        return self.focus is not False and time.monotonic() - self._touched_at < _WATCHING_SECONDS
