"""A change to the working tree, shown before it is made."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from flybridge.model.diff import FileDiff
from flybridge_tui.drawing.line import wrapped
from flybridge_tui.drawing.patches import patch_lines
from flybridge_tui.screens.dialog import Dialog, keys
from flybridge_tui.screens.widgets import Page


class Preview(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = keys(
        {
            "y,Y": "go_on",
            "n,N,q": "close",
            "j,down": "move(1)",
            "k,up": "move(-1)",
            "pagedown,space,ctrl+d": "turn(1)",
            "pageup,ctrl+u": "turn(-1)",
        }
    )

    def __init__(self, question: str, files: Sequence[FileDiff], note: str) -> None:
        super().__init__(question, "y yes · n no · ↑↓ scroll", "large")
        self.page = Page(
            lambda width: [*([*wrapped(note, width, "warn"), []] if note else []), *patch_lines(files, width)]
        )

    def content(self) -> Iterable[Widget]:
        yield self.page

    def action_go_on(self) -> None:
        self.close(True)

    def action_move(self, lines: int) -> None:
        self.page.move(lines)

    def action_turn(self, pages: int) -> None:
        self.page.turn(pages)
