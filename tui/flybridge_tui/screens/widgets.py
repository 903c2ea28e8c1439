"""Textual's list and scrolling page, filled with the dashboard's lines."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from rich.console import Console, ConsoleOptions
from rich.style import Style
from rich.text import Text
from textual import events
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import OptionList, Static

from flybridge_tui.drawing.line import Line, clip
from flybridge_tui.drawing.palette import palette_of

Write = Callable[[int], list[Line]]  # for a width


class _Written:
    """Lines as `Text`, for the width that the widget turns out to have."""

    def __init__(self, widget: Widget, write: Write) -> None:
        self._widget, self._write = widget, write
        self.drawn: dict[int, list[Line]] = {}

    def lines(self, width: int) -> list[Line]:
        if width not in self.drawn:
            self.drawn[width] = self._write(width)
        return self.drawn[width]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        palette, width = palette_of(self._widget.app.current_theme), options.max_width
        for line in self.lines(width):
            spans = ((span.text, span.style or "") for span in palette.strip(clip(line, width), Style.null()))
            yield Text.assemble(*spans, no_wrap=True)


class Page(VerticalScroll, can_focus=False):
    def __init__(self, write: Write, *, id: str = "page") -> None:
        self._write = write
        self._written = _Written(self, write)
        self._text = Static(self._written)
        super().__init__(self._text, id=id)

    def rewrite(self) -> None:
        """Most changes of the board leave the page as it is, and laying out a long one takes a while."""
        written, width = _Written(self, self._write), self._text.size.width
        if not width or written.lines(width) != self._written.drawn.get(width):
            self._written = written
            self._text.update(written)

    def move(self, lines: int) -> None:
        self.scroll_relative(y=lines, animate=False, immediate=True)

    def turn(self, pages: int) -> None:
        self.move(pages * max(1, self.size.height - 1))


class Menu(OptionList, can_focus=False):
    """Its dialog passes the keys on, so a click never takes the focus from where the person types."""

    def fill(self, rows: Iterable[Callable[[int], Line]], highlighted: int | None = 0) -> None:
        self.set_options(_Written(self, partial(_one_line, row)) for row in rows)
        self.highlighted = highlighted

    def move(self, steps: int) -> None:
        self.highlighted = (self.highlighted or 0) + steps

    def on_click(self, event: events.Click) -> None:
        if event.chain > 1:  # the first click chose, and may have opened this dialog under the pointer
            event.prevent_default()


def _one_line(row: Callable[[int], Line], width: int) -> list[Line]:
    return [row(width)]
