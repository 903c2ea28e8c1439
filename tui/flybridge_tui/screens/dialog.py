"""What the dialogs have in common: a titled box, and a page of text that scrolls."""

from collections.abc import Callable, Iterable
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from flybridge.model.wording import one_line
from flybridge_tui.drawing.line import Line
from flybridge_tui.panels.rows import Rows
from flybridge_tui.state.picture import Picture

T = TypeVar("T")


def keys(actions: dict[str, str]) -> list[BindingType]:
    """With priority, keys take effect in the order typed, however fast they come."""
    return [Binding(key, action, show=False, priority=True) for key, action in actions.items()]


class Page(Rows):
    HAS_CURSOR = False

    def __init__(self, write: Callable[[int], list[Line]], *, from_the_end: bool = False) -> None:
        super().__init__(id="page")
        self._write = write
        self._from_the_end = from_the_end
        self._page: list[Line] = []
        self._width = 0

    def rewrite(self) -> None:
        self._width = 0
        self.redraw()

    def count(self) -> int:
        return len(self._page)

    def row(self, index: int, width: int) -> Line:
        return self._page[index]

    def draw(self, width: int, height: int) -> list[Line]:
        if width != self._width:
            at_the_end = self._from_the_end and self.top + self.room >= self.count()
            self._page, self._width = self._write(width - 2), width
            self.top = self.count() if at_the_end else self.top
        return super().draw(width, height)


class Dialog(ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = keys({"escape": "close"})

    def __init__(self, title: str, hint: str, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.box = Vertical(id="box")
        self.label(title, hint)

    def label(self, title: str, hint: str) -> None:
        self.box.border_title, self.box.border_subtitle = Content(one_line(title)), Content(one_line(hint))

    def content(self) -> Iterable[Widget]:
        return ()

    def show(self, picture: Picture) -> None:
        """The board has changed."""

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.content()

    def on_mount(self) -> None:
        """Focus at once, so that keys typed ahead are not lost."""
        self.set_focus(self.box.children[0] if len(self.box.children) == 1 else self.focus_chain[-1])

    def action_close(self) -> None:
        self.dismiss(None)


class Reader(Dialog[None]):
    """A long page that follows the board."""

    BINDINGS: ClassVar[list[BindingType]] = keys(
        {
            "q,enter": "close",
            "j,down": "move(1)",
            "k,up": "move(-1)",
            "pagedown,space,ctrl+d": "turn(1)",
            "pageup,ctrl+u": "turn(-1)",
            "g,home": "turn(-100000)",
            "G,end": "turn(100000)",
        }
    )

    def __init__(self, title: str, write: Callable[[Picture, int], list[Line]], picture: Picture) -> None:
        super().__init__(title, "↑↓ scroll · esc close", "large")
        self._picture = picture
        self.page = Page(lambda width: write(self._picture, width))

    def content(self) -> Iterable[Widget]:
        yield self.page

    def show(self, picture: Picture) -> None:
        self._picture = picture
        self.page.rewrite()

    def action_move(self, steps: int) -> None:
        self.page.move(steps)

    def action_turn(self, pages: int) -> None:
        self.page.move(pages * (self.page.room - 1))
