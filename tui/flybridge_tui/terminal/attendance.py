"""Whether the person is at the dashboard. A hook that waits hides its host's dialog, so only evidence counts."""

import math
import time

from flybridge.model.errors import FlybridgeError
from flybridge_tui.terminal import tmux

_ASKED_SECONDS = 1  # for which tmux's answer stands
_GLANCE_SECONDS = 3


class Attendance:
    def __init__(self, hold_seconds: float) -> None:
        self.focus: bool | None = None  # as the terminal last reported it; many never do
        self._hold_seconds = hold_seconds
        self._touched_at = self._asked_at = -math.inf
        self._is_in_front = False

    def touched(self) -> None:
        """By a key or the mouse."""
        self._touched_at = time.monotonic()
        self.focus = self.focus or None

    def is_attended(self) -> bool:
        """It may ask tmux, so it is not for the UI thread."""
        now = time.monotonic()
        if now - self._touched_at < self._hold_seconds:
            return True
        if self.focus is False or not tmux.own_pane():
            return bool(self.focus)
        if now - self._asked_at > _ASKED_SECONDS:
            try:
                self._is_in_front = tmux.is_in_front()
            except FlybridgeError:
                self._is_in_front = False
            self._asked_at = time.monotonic()
        return self._is_in_front

    def is_watched(self) -> bool:
        """Stricter: the active pane may lie behind another window, and tmux reports a focus only as one attaches."""
        if self.focus and not tmux.own_pane():
            return True
        return self.focus is not False and time.monotonic() - self._touched_at < _GLANCE_SECONDS
