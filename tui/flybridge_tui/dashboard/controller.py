"""What a key's function works with: the picture, the selection, dialogs, and actions that run off the UI thread."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from flybridge.board.caller import Caller, Progress
from flybridge.board.lock_waits import telling_of_waits
from flybridge.board.tasks.form import Revision
from flybridge.model.card import Card
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.store.store import Store
from flybridge_tui.dashboard.key_order import KeyOrder
from flybridge_tui.dashboard.prompt_servers import PromptServerKeeper
from flybridge_tui.dashboard.screens.board import BoardScreen
from flybridge_tui.dashboard.screens.dialog import Dialog
from flybridge_tui.dashboard.state.feed import Feed
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.view import Selection, View
from flybridge_tui.dashboard.state.visits import Visits

if TYPE_CHECKING:  # the dialogs and their widgets are imported late, or they would slow the first frame
    from flybridge.prompts.prompt_server import PromptServer
    from flybridge_tui.dashboard.screens.picker import Choice
    from flybridge_tui.dashboard.screens.prompt import Accept, Prompt

T = TypeVar("T")


class Front(Protocol):
    """The screen below the dialogs."""

    @property
    def selection(self) -> Selection: ...

    def say(self, text: str) -> None: ...


class BaseController:
    """A controller for one board, without panels. That is enough for the queue, which the overview also opens."""

    def __init__(self, order: KeyOrder, front: Front, store: Store, feed: Feed, keeper: PromptServerKeeper) -> None:
        self.order, self.app, self.keymap, self.guard = order, order.app, order.keymap, order.guard
        self.store = store
        self.project = ""  # the project's name, set where a dialog could be taken to be about another project
        self.drafts: dict[str, str] = {}  # unsent text, by the title of its prompt
        self.being_checked: set[int] = set()  # the tasks whose checks the person has started
        self._front, self._feed, self._keeper = front, feed, keeper

    @property
    def picture(self) -> Picture:
        return self._feed.picture

    @property
    def view(self) -> View:
        return self._feed.view

    @property
    def prompt_server(self) -> "PromptServer":
        return self._keeper.prompt_server

    @property
    def selection(self) -> Selection:
        return self._front.selection

    def look(self, **changes: Any) -> None:
        """Ask for a new picture, with these fields of the view changed and the selected task and agent up to date."""
        self._feed.look(self.view._replace(selection=self.selection, **changes))

    def card(self) -> Card:
        """Return the selected task's card, or raise if no task is selected."""
        if card := self.picture.card(self.selection.task):
            return card
        raise NotFoundError("No task is selected.")

    def declared(self, card: Card, cannot: str) -> Card:
        """Return the card if its task is declared. For observed work, raise an error that says what to do instead.

        `cannot` ends the error's first sentence, as in "so it cannot be reopened".
        """
        if not card.observed:
            return card
        what = "observed work, which follows its agent"
        if card.todo:
            what = "an item on an agent's own to-do list"
        raise ConflictError(
            f"#{card.id} is {what}, so it {cannot}. {self.keymap.label('message')} writes to an agent, "
            f"and {self.keymap.label('add_task')} adds a task."
        )

    async def perform(self, action: Callable[[Caller], T]) -> T:
        """Run an action as the person. The picture shows its result when this returns."""

        loop = asyncio.get_running_loop()

        def tell(words: str) -> None:
            if self.app.is_running:
                loop.call_soon_threadsafe(self.say, words)

        def run() -> T:
            with telling_of_waits(tell):
                result = action(Caller.person(self.store))
            self._feed.paint()
            return result

        return await self.order.meanwhile(run)

    def progress_of(self, doing: str, given_up: str) -> Progress:
        """Return a function with which an action shows its progress, after the words `doing`.

        Once the dashboard is closed it raises, or quitting would have to wait for checks. `given_up` ends that error.
        """
        loop = asyncio.get_running_loop()

        def progress(text: str) -> None:
            if not self.app.is_running:
                raise ConflictError(f"The dashboard was closed, so {given_up}.")
            loop.call_soon_threadsafe(self.say, f"{doing}, {text}")

        return progress

    async def open(self, dialog: Dialog[T]) -> T | None:
        dialog.follows = lambda: self.picture
        if self.project:
            dialog.name_project(self.project)
        return await self.order.open(dialog)

    async def pick(self, title: str, choices: "Sequence[Choice[T]]", text: str = "") -> "Choice[T] | None":
        from flybridge_tui.dashboard.screens.picker import Picker

        return await self.open(Picker(title, choices, text))

    async def confirm(self, verb: str, text: str) -> bool:
        from flybridge_tui.dashboard.screens.picker import Confirmation

        choice = await self.open(Confirmation(f"{verb}?", text))
        return bool(choice and choice.value)

    def prompt(self, title: str, verb: str, accept: "Accept") -> "Prompt":
        from flybridge_tui.dashboard.screens.prompt import Prompt

        return Prompt(title, verb, accept, self.picture, self.drafts)

    async def ask(
        self, title: str, verb: str, action: Callable[[Caller, str], object], *, context: str = "", advice: str = ""
    ) -> bool:
        """Ask for a text and run an action with it. False if the person closed the prompt instead."""
        prompt = self.prompt(title, verb, lambda text: self.perform(lambda person: action(person, text)))
        prompt.context, prompt.advice = context, advice
        return await self.open(prompt) is not None

    def say(self, text: str) -> None:
        self._front.say(text)

    def warn(self, text: str) -> None:
        self.order.warn(text)


class Controller(BaseController):
    """A controller for a project's main screen, with its five panels."""

    def __init__(
        self, order: KeyOrder, screen: BoardScreen, store: Store, feed: Feed, keeper: PromptServerKeeper
    ) -> None:
        super().__init__(order, screen, store, feed, keeper)
        self.screen = screen
        self.visits = Visits(store)
        self.reload_diff: Callable[[], None] = lambda: None
        self.form_drafts: dict[int | None, Revision] = {}  # unsaved forms, by task; None is the new one

    def card(self) -> Card:
        if self.screen.points_at_a_line and self.selection.task is None:
            raise NotFoundError("No one task is known to have written this. Put the cursor on one of a task's lines.")
        return super().card()

    def narrow(self, **changes: Any) -> None:
        """Change these fields of the task filter."""
        self.look(tasks=self.view.tasks._replace(**changes))
