"""Noticing that the person has come back to a board, and showing them the digest once it is in nobody's way."""

import asyncio
import math
import time
from contextlib import suppress
from functools import partial

from flybridge.model.errors import FlybridgeError
from flybridge_tui.dashboard.controller import Controller

_NOTE_SECONDS = 1  # between two notes of the person's place
_QUIET_SECONDS = 0.7  # after the last key: longer than a held key takes to start repeating
_RETRY_SECONDS = 0.25


class Lookout:
    """One for each board. Only evidence counts as a look: the board's opening, a key, the mouse, the focus."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._is_here = self._is_watching = self._arriving = False
        self._unnoted: tuple[int, float] | None = None  # the commit on screen at the last look, and the time
        self._touched_at = -math.inf

    def arrive(self) -> None:
        """The board has come on screen."""
        self._is_here = self._arriving = True
        self.focused()

    def leave(self) -> None:
        self._is_here = False
        self._note()

    def touched(self) -> None:
        """By a key or the mouse."""
        self._touched_at = time.monotonic()
        self.focused()

    def focused(self) -> None:
        picture = self._controller.screen.picture
        if self._is_here and picture.live and not picture.trouble:
            self._unnoted = picture.head, self._controller.store.now()
            if not self._is_watching:
                self._is_watching = True
                self._controller.app.run_worker(self._watch(), group="lookout")

    async def _watch(self) -> None:
        """It ends once there is nothing to note or to show, so an idle dashboard pays nothing."""
        controller = self._controller
        try:
            while self._is_here and (self._unnoted is not None or controller.visits.is_due):
                if self._unnoted is not None:
                    await asyncio.to_thread(self._note)
                    controller.screen.timeline.mark_unread(controller.visits.unread)
                if controller.visits.is_due and self._is_free():
                    await self._offer()
                await asyncio.sleep(_RETRY_SECONDS if controller.visits.is_due else _NOTE_SECONDS)
        finally:
            self._is_watching = False

    def _note(self) -> None:
        seen, self._unnoted = self._unnoted, None
        if seen:
            with suppress(FlybridgeError, OSError):  # the feed shows why a board cannot be read
                self._controller.visits.note(*seen, arriving=self._arriving)
                self._arriving = False

    def _is_free(self) -> bool:
        controller = self._controller
        return (
            self._is_here
            and controller.app.screen is controller.screen
            and controller.view.commit is None
            and not controller.order.is_busy
            and not controller.guard.is_up
            and time.monotonic() - self._touched_at > _QUIET_SECONDS
        )

    async def _offer(self) -> None:
        from flybridge_tui.dashboard.intents import digest_keys

        controller = self._controller
        try:
            digest = await asyncio.to_thread(digest_keys.read, controller)
        except (FlybridgeError, OSError):
            controller.visits.is_due = False  # until the next look, since the person's place has stayed
            return

        async def show() -> None:
            if self._is_free() and controller.visits.is_due:
                await controller.order.start(partial(digest_keys.show, controller, digest, unasked=True))

        controller.app.call_later(show)  # in turn with the keys, so that none is half way to the board
