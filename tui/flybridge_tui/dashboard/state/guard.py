"""Keeps a key that was meant for one thing from deciding another that has just taken its place."""

import math
from collections.abc import Callable

GLANCE_SECONDS = 0.4  # nobody can read what has appeared in less time than this
REPEAT_SECONDS = 0.8  # longer than a double press, and than a held key takes to start repeating


class Guard:
    """Refuses keys for a short while.

    It judges a key by when it was pressed, not by when it is handled, so a key typed ahead is never accepted late.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.pressed_at = self._until = self._queue_changed_at = -math.inf

    @property
    def is_up(self) -> bool:
        """True if a key pressed now would be refused."""
        return self._clock() < self._until

    def hold(self, seconds: float) -> None:
        """Refuse keys for at least this many seconds from now."""
        self._until = max(self._until, self._clock() + seconds)

    def lift(self) -> None:
        self._until = -math.inf

    def queue_changed(self) -> None:
        self._queue_changed_at = self._clock()

    def hold_if_queue_changed(self) -> None:
        """Refuse keys briefly if the queue changed around the last key press.

        The item that the key opened may then not be the one that the person aimed at.
        """
        if self.pressed_at < self._queue_changed_at + REPEAT_SECONDS:
            self.hold(GLANCE_SECONDS)

    def admits(self) -> bool:
        """True if the key being handled may act. A refused key extends the hold, so a whole run of keys is refused."""
        if self.pressed_at < self._until:
            self.hold(GLANCE_SECONDS)
            return False
        return True
