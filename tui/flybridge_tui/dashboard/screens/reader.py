"""A dialog with one long page that is kept up to date: a task's details, an event, or the help."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from flybridge_tui.dashboard.drawing.line import Line
from flybridge_tui.dashboard.screens.dialog import Dialog, keys
from flybridge_tui.dashboard.screens.widgets import Page
from flybridge_tui.dashboard.state.picture import Picture


class Reader(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = keys(
        {
            "q,enter": "close",
            "j,down": "move(1)",
            "k,up": "move(-1)",
            "pagedown,space,ctrl+d": "turn(1)",
            "pageup,ctrl+u": "turn(-1)",
            "g,home": "top",
            "G,end": "bottom",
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

    def action_move(self, lines: int) -> None:
        self.page.move(lines)

    def action_turn(self, pages: int) -> None:
        self.page.turn(pages)

    def action_top(self) -> None:
        self.page.anchor(False)
        self.page.scroll_home(animate=False, immediate=True)

    def action_bottom(self) -> None:
        self.page.anchor()  # unlike scrolling, this also works before the page is laid out
