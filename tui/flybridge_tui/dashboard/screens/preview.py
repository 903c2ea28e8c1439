"""Changes to the working tree, shown before they are made."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple, TypeVar

from textual.binding import Binding, BindingType
from textual.widget import Widget

from flybridge.changes.work import Doubt, Uncertain
from flybridge.model.diff import FileDiff
from flybridge_tui.dashboard.drawing.line import Line, wrapped
from flybridge_tui.dashboard.drawing.patches import patch_lines
from flybridge_tui.dashboard.screens.dialog import Dialog, keys
from flybridge_tui.dashboard.screens.widgets import Page

T = TypeVar("T")
_SCROLLING = {
    "j,down": "move(1)",
    "k,up": "move(-1)",
    "pagedown,space,ctrl+d": "turn(1)",
    "pageup,ctrl+u": "turn(-1)",
}


class _PatchDialog(Dialog[T]):
    def __init__(self, question: str, hint: str, files: Sequence[FileDiff], note: str) -> None:
        super().__init__(question, hint, "large")

        def write(width: int) -> list[Line]:
            if note:
                return [*wrapped(note, width, "warn"), [], *patch_lines(files, width)]
            return patch_lines(files, width)

        self.page = Page(write)

    def content(self) -> Iterable[Widget]:
        yield self.page

    def action_move(self, lines: int) -> None:
        self.page.move(lines)

    def action_turn(self, pages: int) -> None:
        self.page.turn(pages)


class Preview(_PatchDialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = keys({"y,Y": "go_on", "n,N,q": "close", **_SCROLLING})

    def __init__(self, question: str, files: Sequence[FileDiff], note: str) -> None:
        super().__init__(question, "y yes · n no · ↑↓ scroll", files, note)

    def action_go_on(self) -> None:
        self.close(True)


class ChangesView(_PatchDialog[bool]):
    """Shows changes that were made. It closes with True if the person wants them taken back."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *keys({"q,enter": "close", **_SCROLLING}),
        Binding("U", "take_back", show=False, priority=True, id="undo"),
    ]

    def __init__(self, title: str, files: Sequence[FileDiff], note: str, undo_key: str) -> None:
        hint = "↑↓ scroll · esc close"
        if undo_key:
            hint = f"{undo_key} take back · {hint}"
        super().__init__(title, hint, files, note)

    def action_take_back(self) -> None:
        self.close(True)


class Settlement(NamedTuple):
    """The person's answer about one file's lines of uncertain authorship."""

    choice: Uncertain
    for_the_rest: bool  # the choice also holds for the remaining files


class DoubtQuestion(_PatchDialog[Settlement]):
    """Asks whether one file's lines, which may be someone else's, are to be undone too."""

    BINDINGS: ClassVar[list[BindingType]] = keys(
        {
            "y": "settle('take', False)",
            "n,enter": "settle('leave', False)",
            "Y": "settle('take', True)",
            "N": "settle('leave', True)",
            "q": "close",
            **_SCROLLING,
        }
    )

    def __init__(self, doubt: Doubt, lines: Sequence[FileDiff], number: int, count: int) -> None:
        question, hint = "Undo these lines too?", "y undo them · n leave them"
        if count > 1:
            question += f" ({number} of {count})"
        if number < count:
            hint += " · Y, N for all files"
        super().__init__(question, f"{hint} · Esc cancel", lines, doubt.told)

    def action_settle(self, choice: Uncertain, for_the_rest: bool) -> None:
        self.close(Settlement(choice, for_the_rest))
