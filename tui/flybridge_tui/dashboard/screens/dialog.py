"""What the dialogs have in common: a titled box, and keys that take effect in the order typed."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from flybridge.model.wording import one_line
from flybridge_tui.dashboard.state.picture import Picture

T = TypeVar("T")


def keys(actions: dict[str, str]) -> list[BindingType]:
    """Return hidden bindings for these keys and actions.

    They have priority, so that keys take effect in the order typed, however fast they come.
    """
    return [Binding(key, action, show=False, priority=True) for key, action in actions.items()]


def in_order(bindings: Iterable[BindingType]) -> list[BindingType]:
    """Return a Textual widget's own bindings, with priority.

    Without it, letters typed after a backspace overtake it.
    """
    return [replace(binding, priority=True) for binding in Binding.make_bindings(bindings)]


class Dialog(ModalScreen[None], Generic[T]):
    """A modal box with a title. It closes with an answer of type `T`, or with None if the person cancels."""

    CSS_PATH = Path(__file__).with_name("dialog.tcss")  # a relative path would count from each subclass's folder
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = keys({"escape": "close"})

    def __init__(self, title: str, hint: str, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.box = Vertical(id="box")
        self.box.border_title, self.box.border_subtitle = Content(one_line(title)), Content(hint)
        self.answered: Callable[[T | None], None] = lambda _: None
        self.follows: Callable[[], Picture | None] = lambda: None  # the latest picture of its board, if it has one
        self._title = title
        self._followed: Picture | None = None

    def content(self) -> Iterable[Widget]:
        """Return the widgets that go inside the box."""
        return ()

    def name_project(self, project: str) -> None:
        """Put the project's name before the dialog's title."""
        self.box.border_title = Content(one_line(f"{project} · {self._title}"))

    def follow(self) -> None:
        """Call `show` if the dialog's board has a new picture. The app calls this whenever any feed has news."""
        if (picture := self.follows()) and picture is not self._followed:
            self._followed = picture
            self.show(picture)

    def show(self, picture: Picture) -> None:
        """Update the dialog for a new picture of the board. Dialogs that follow the board override this."""

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.content()

    def on_mount(self) -> None:
        """Focus the first widget that takes the focus, at once, so that keys typed ahead are not lost."""
        self.set_focus(next((child for child in self.box.walk_children(Widget) if child.can_focus), None))

    async def catch_up(self) -> None:
        """Return when the focused widget has taken in what was typed or pasted so far."""
        done = asyncio.Event()
        if self.focused and self.focused.call_later(done.set):
            await done.wait()

    def close(self, answer: T | None) -> None:
        """Close the dialog with this answer. Later calls do nothing, since a second click may already be on its way."""
        if self.is_active:
            self.answered(answer)
            self.dismiss()

    def action_close(self) -> None:
        self.close(None)
