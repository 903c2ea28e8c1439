"""Keys take effect in the order typed, each in the dialog that it was meant for."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

from textual.app import App
from textual.message import Message

from flybridge.model.errors import FlybridgeError
from flybridge.model.wording import inert
from flybridge_tui.dashboard.keys import Keymap
from flybridge_tui.dashboard.screens.dialog import Dialog
from flybridge_tui.dashboard.state.guard import Guard

T = TypeVar("T")
# Of the key whose function is running: set while that waits for the person or an action, and once it has ended.
_SETTLED: ContextVar[asyncio.Event] = ContextVar("settled")


class KeyOrder:
    """One for the whole dashboard, whichever project a key acts on."""

    def __init__(self, app: App[None], keymap: Keymap) -> None:
        self.app, self.keymap = app, keymap
        self.guard = Guard(lambda: Message().time)  # the clock that stamps each key
        self.presses = 0  # of keys outside dialogs
        self._settled = asyncio.Event()
        self._settled.set()

    @property
    def is_busy(self) -> bool:
        """A key's function has not ended, and may yet open a dialog."""
        return any(worker.group == "intents" and not worker.is_finished for worker in self.app.workers)

    async def start(self, intent: Callable[[], Awaitable[None]]) -> None:
        """Return when the key's function ends or waits. By then its dialog is open, so the next key goes there."""

        async def run() -> None:
            _SETTLED.set(settled)
            try:
                await intent()
            except FlybridgeError as refusal:
                self.warn(str(refusal))
            finally:
                settled.set()

        settled = self._settled = asyncio.Event()
        self.app.run_worker(run(), group="intents")
        await settled.wait()

    async def settled(self) -> None:
        await self._settled.wait()

    async def meanwhile(self, work: Callable[[], T]) -> T:
        """Off the UI thread, while further keys are taken."""
        _SETTLED.get().set()
        return await asyncio.to_thread(work)

    async def open(self, dialog: Dialog[T]) -> T | None:
        result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        settled = _SETTLED.get()

        def answered(answer: T | None) -> None:
            if not result.done():
                settled.clear()  # the function goes on, and may open another dialog for the keys that follow
                self._settled = settled
                result.set_result(answer)

        dialog.answered = answered
        await self.app.push_screen(dialog)
        settled.set()
        return await result

    def warn(self, text: str) -> None:
        self.app.notify(inert(text), severity="warning", markup=False, timeout=8)
