"""Keeping a key that was meant for one thing from deciding another."""

import math
from collections.abc import Callable

GLANCE_SECONDS = 0.4  # before which nobody has read what appeared
REPEAT_SECONDS = 0.8  # longer than a double press, and than a held key takes to start repeating


class Guard:
    """It goes by when a key was pressed, not by when its turn came, so one typed ahead is never let in late."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.pressed_at = self._until = self._queue_changed_at = -math.inf

    @property
    def is_up(self) -> bool:
        return self._clock() < self._until

    def hold(self, seconds: float) -> None:
        self._until = max(self._until, self._clock() + seconds)

    def lift(self) -> None:
        self._until = -math.inf

    def queue_changed(self) -> None:
        self._queue_changed_at = self._clock()

    def hold_if_queue_changed(self) -> None:
        """The item that a key led to may not be the one that the person aimed at."""
        if self.pressed_at < self._queue_changed_at + REPEAT_SECONDS:
            self.hold(GLANCE_SECONDS)

    def admits(self) -> bool:
        """The key being dealt with. One that is refused keeps the guard up, so a run of keys is refused whole."""
        if self.pressed_at < self._until:
            self.hold(GLANCE_SECONDS)
            return False
        return True
