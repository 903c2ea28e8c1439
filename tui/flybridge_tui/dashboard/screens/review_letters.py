"""The messages of a review, shown whole before they are sent, since they may be typed into a host as the person's."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content
from textual.widget import Widget

from flybridge.board.agents import reach
from flybridge.line_review.letters import Letter
from flybridge.model.wording import counted
from flybridge_tui.dashboard.drawing.line import Line, flowed, wrapped
from flybridge_tui.dashboard.screens.dialog import Dialog, keys
from flybridge_tui.dashboard.screens.widgets import LongPage

_QUOTE_ROLES = {"> +": "good", "> -": "bad"}


class ReviewLetters(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = keys(
        {
            "enter,y": "go_on",
            "n,q": "close",
            "j,down": "move(1)",
            "k,up": "move(-1)",
            "pagedown,space,ctrl+d": "turn(1)",
            "pageup,ctrl+u": "turn(-1)",
        }
    )

    def __init__(self, letters: Sequence[Letter]) -> None:
        comments, readers = sum(len(one.comments) for one in letters), {one.reader.name for one in letters}
        super().__init__(f"Send {counted(comments, 'comment')} to {counted(len(readers), 'agent')}?", "", "large")
        self._letters = letters
        self.page = LongPage(id="letters")

    def content(self) -> Iterable[Widget]:
        yield self.page

    def on_resize(self) -> None:
        self.call_after_refresh(self._fill)

    def _fill(self) -> None:
        width = max(20, self.page.size.width - 3)
        self.page.fill([line for letter in self._letters for line in _lines_of(letter, width)][:-1])

    def on_long_page_drawn(self) -> None:
        action = "send" if self._was_read else f"read on ({counted(self.page.below, 'more line')})"
        self.box.border_subtitle = Content(f"enter {action} · esc back to the diff")

    @property
    def _was_read(self) -> bool:
        return bool(self.page.lines) and self.page.has_shown_end

    def action_go_on(self) -> None:
        if self._was_read:
            self.close(True)
        else:
            self.page.turn(1)

    def action_move(self, lines: int) -> None:
        self.page.scroll_relative(y=lines, animate=False, immediate=True)

    def action_turn(self, pages: int) -> None:
        self.page.turn(pages)


def _lines_of(letter: Letter, width: int) -> list[Line]:
    reader, when = letter.reader, "when you resume its session"
    if reader.presence != "ended":
        when = reach.when_written_to(reader)
    lines = flowed([(reader.name, "bold accent"), (f" gets it {when}", "muted")], width)
    if "@" in letter.text and reach.has_way_in(reader):
        lines += wrapped("If it is typed into a pane, each @ is escaped, so that it attaches no file.", width, "muted")
    for text in letter.text.split("\n"):
        role = _QUOTE_ROLES.get(text[:3], "muted") if text.startswith(">") else ""
        lines += wrapped(text, width, role, [("│ ", "faint")])
    return [*lines, []]
