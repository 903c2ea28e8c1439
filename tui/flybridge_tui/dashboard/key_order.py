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
# The running key function's event. It is set while the function waits for the person or an action, and once it ends.
_SETTLED: ContextVar[asyncio.Event] = ContextVar("settled")


class KeyOrder:
    """Runs the keys' functions in order. The whole dashboard shares one, whichever project a key acts on."""

    def __init__(self, app: App[None], keymap: Keymap) -> None:
        self.app, self.keymap = app, keymap
        self.guard = Guard(lambda: Message().time)  # the clock that stamps each key
        self.presses = 0  # how many keys have been pressed outside dialogs
        self._settled = asyncio.Event()
        self._settled.set()

    @property
    def is_busy(self) -> bool:
        """True if a key's function has not ended, and so may yet open a dialog."""
        return any(worker.group == "intents" and not worker.is_finished for worker in self.app.workers)

    async def start(self, intent: Callable[[], Awaitable[None]]) -> None:
        """Start a key's function, and return once it ends or waits. Any dialog of its is then open for the next key."""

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
        """Wait until the last key's function has ended, or is waiting for the person or an action."""
        await self._settled.wait()

    async def meanwhile(self, work: Callable[[], T]) -> T:
        """Run `work` off the UI thread and return its result. Further keys are handled in the meantime."""
        _SETTLED.get().set()
        return await asyncio.to_thread(work)

    async def open(self, dialog: Dialog[T]) -> T | None:
        """Open the dialog, let keys through to it, and return its answer."""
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
