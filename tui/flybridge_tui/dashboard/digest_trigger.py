"""Notices that the person has come back to a board, and shows the digest once that would interrupt nothing."""

import asyncio
import math
import time
from contextlib import suppress
from functools import partial

from flybridge.model.errors import FlybridgeError
from flybridge_tui.dashboard.controller import Controller

_RECORD_SECONDS = 1  # the person's place is recorded at most this often
_QUIET_SECONDS = 0.7  # after the last key: longer than a held key takes to start repeating
_RETRY_SECONDS = 0.25


class Lookout:
    """Watches for the person's return to one board.

    The person counts as looking only when the board opens, the terminal gains focus, or they use a key or the mouse.
    """

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._is_here = self._is_watching = self._arriving = False
        self._unrecorded: tuple[int, float] | None = None  # the commit on screen at the last look, and the time
        self._touched_at = -math.inf

    def arrive(self) -> None:
        """Record that the board has come on screen."""
        self._is_here = self._arriving = True
        self.focused()

    def leave(self) -> None:
        self._is_here = False
        self._record_look()

    def touched(self) -> None:
        """Record that the person has used a key or the mouse."""
        self._touched_at = time.monotonic()
        self.focused()

    def focused(self) -> None:
        """Record that the person is looking at the board, and start the worker that saves this."""
        picture = self._controller.screen.picture
        if self._is_here and picture.live and not picture.trouble:
            self._unrecorded = picture.head, self._controller.store.now()
            if not self._is_watching:
                self._is_watching = True
                self._controller.app.run_worker(self._watch(), group="lookout")

    async def _watch(self) -> None:
        """Save each look, and offer the digest when it is due. Ends when neither is left, so idling costs nothing."""
        controller = self._controller
        try:
            while self._is_here and (self._unrecorded is not None or controller.visits.is_due):
                if self._unrecorded is not None:
                    await asyncio.to_thread(self._record_look)
                    controller.screen.timeline.mark_unread(controller.visits.unread)
                if controller.visits.is_due and self._can_show_digest():
                    await self._offer_digest()
                pause = _RETRY_SECONDS if controller.visits.is_due else _RECORD_SECONDS
                await asyncio.sleep(pause)
        finally:
            self._is_watching = False

    def _record_look(self) -> None:
        seen, self._unrecorded = self._unrecorded, None
        if seen:
            with suppress(FlybridgeError, OSError):  # the feed shows why a board cannot be read
                self._controller.visits.note(*seen, arriving=self._arriving)
                self._arriving = False

    def _can_show_digest(self) -> bool:
        """True if the live board is on screen with no dialog open, and the person is not pressing keys."""
        controller = self._controller
        return (
            self._is_here
            and controller.app.screen is controller.screen
            and controller.view.commit is None
            and not controller.order.is_busy
            and not controller.guard.is_up
            and time.monotonic() - self._touched_at > _QUIET_SECONDS
        )

    async def _offer_digest(self) -> None:
        from flybridge_tui.dashboard.intents import digest_keys

        controller = self._controller
        try:
            digest = await asyncio.to_thread(digest_keys.read, controller)
        except (FlybridgeError, OSError):
            controller.visits.is_due = False  # until the next look, since the person's place has stayed
            return

        async def show() -> None:
            if self._can_show_digest() and controller.visits.is_due:
                await controller.order.start(partial(digest_keys.show, controller, digest, unasked=True))

        controller.app.call_later(show)  # queued behind the keys, so that none meant for the board lands in the digest
