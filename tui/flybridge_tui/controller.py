"""What a key's function works with: the picture, the selection, dialogs, and actions that run off the UI thread."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

from textual.app import App
from textual.message import Message

from flybridge.actions.caller import Caller
from flybridge.model.card import Card
from flybridge.model.errors import ConflictError, FlybridgeError, NotFoundError
from flybridge.model.form import Revision
from flybridge.model.wording import inert
from flybridge.store.store import Store
from flybridge_tui.keys import Keymap
from flybridge_tui.screens.board import BoardScreen
from flybridge_tui.screens.dialog import Dialog
from flybridge_tui.state.feed import Feed
from flybridge_tui.state.guard import Guard
from flybridge_tui.state.picture import Picture
from flybridge_tui.state.view import View
from flybridge_tui.state.visits import Visits

if TYPE_CHECKING:  # the dialogs and their widgets are imported late, or they would slow the first frame
    from flybridge.actions.waiting.desk import Desk
    from flybridge_tui.screens.picker import Choice
    from flybridge_tui.screens.prompt import Accept, Prompt

T = TypeVar("T")
# Of the key whose function is running: set while that waits for the person or an action, and once it has ended.
_SETTLED: ContextVar[asyncio.Event] = ContextVar("settled")


class Controller:
    desk: "Desk"  # the app's latest, from the first frame on

    def __init__(self, app: App[None], screen: BoardScreen, store: Store, feed: Feed, keymap: Keymap) -> None:
        self.app, self.screen, self.store, self.keymap = app, screen, store, keymap
        self.drafts: dict[str, str] = {}  # unsent text, by the title of its prompt
        self.form_drafts: dict[int | None, Revision] = {}  # unsaved forms, by task; None is the new one
        self.guard = Guard(lambda: Message().time)  # the clock that stamps each key
        self.presses = 0  # of the main screen's keys
        self.visits = Visits(store)
        self._feed = feed
        self._settled = asyncio.Event()
        self._settled.set()

    @property
    def picture(self) -> Picture:
        return self._feed.picture

    @property
    def view(self) -> View:
        return self._feed.view

    @property
    def is_busy(self) -> bool:
        """A key's function has not ended, and may yet open a dialog."""
        return any(worker.group == "intents" and not worker.is_finished for worker in self.app.workers)

    def look(self, **changes: Any) -> None:
        self._feed.look(self.view._replace(selection=self.screen.selection, **changes))

    def narrow(self, **changes: Any) -> None:
        self.look(tasks=self.view.tasks._replace(**changes))

    def card(self) -> Card:
        if card := self.picture.card(self.screen.selection.task):
            return card
        raise NotFoundError("No task is selected.")

    def declared(self, card: Card, cannot: str) -> Card:
        """Refuses observed work, and says what can be done about it instead."""
        if not card.observed:
            return card
        what = "an item on an agent's own to-do list" if card.todo else "observed work, which follows its agent"
        raise ConflictError(
            f"#{card.id} is {what}, so it {cannot}. {self.keymap.label('message')} writes to an agent, "
            f"and {self.keymap.label('add_task')} adds a task."
        )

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

    async def perform(self, action: Callable[[Caller], T]) -> T:
        """Run an action as the person. The picture shows its result when this returns."""

        def run() -> T:
            result = action(Caller.person(self.store))
            self._feed.paint()
            return result

        _SETTLED.get().set()
        return await asyncio.to_thread(run)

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

    async def pick(self, title: str, choices: "Sequence[Choice[T]]", text: str = "") -> "Choice[T] | None":
        from flybridge_tui.screens.picker import Picker

        return await self.open(Picker(title, choices, text))

    async def confirm(self, verb: str, text: str) -> bool:
        from flybridge_tui.screens.picker import Confirmation

        choice = await self.open(Confirmation(f"{verb}?", text))
        return bool(choice and choice.value)

    def prompt(self, title: str, verb: str, accept: "Accept") -> "Prompt":
        from flybridge_tui.screens.prompt import Prompt

        return Prompt(title, verb, accept, self.picture, self.drafts)

    async def ask(
        self, title: str, verb: str, action: Callable[[Caller, str], object], *, context: str = "", advice: str = ""
    ) -> bool:
        """Ask for a text and run an action with it. False if the person closed the prompt instead."""
        prompt = self.prompt(title, verb, lambda text: self.perform(lambda person: action(person, text)))
        prompt.context, prompt.advice = context, advice
        return await self.open(prompt) is not None

    def say(self, text: str) -> None:
        self.screen.say(text)

    def warn(self, text: str) -> None:
        self.app.notify(inert(text), severity="warning", markup=False, timeout=8)
