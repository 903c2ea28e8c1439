"""Textual's list and scrolling page, filled with the dashboard's lines."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from rich.console import Console, ConsoleOptions
from rich.style import Style
from rich.text import Text
from textual import events
from textual.containers import VerticalScroll
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import OptionList, Static

from flybridge_tui.dashboard.drawing.line import Line, clip, fit
from flybridge_tui.dashboard.drawing.palette import palette_of

Write = Callable[[int], list[Line]]  # returns the lines for a given width


class _RenderedLines:
    """A Rich renderable that makes its lines once the widget's width is known, and caches them for each width."""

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
        self._rendered = _RenderedLines(self, write)
        self._text = Static(self._rendered)
        super().__init__(self._text, id=id)

    def rewrite(self) -> None:
        """Make the page's lines again, and update the widget only if they differ.

        Most changes to the board leave a page as it is, and laying out a long page is slow.
        """
        rendered, width = _RenderedLines(self, self._write), self._text.size.width
        if not width or rendered.lines(width) != self._rendered.drawn.get(width):
            self._rendered = rendered
            self._text.update(rendered)

    def move(self, lines: int) -> None:
        self.scroll_relative(y=lines, animate=False, immediate=True)

    def turn(self, pages: int) -> None:
        self.move(pages * max(1, self.size.height - 1))


class Menu(OptionList, can_focus=False):
    """A list that never takes the focus, so a click leaves it where the person types. Its dialog passes keys to it."""

    def fill(self, rows: Iterable[Callable[[int], Line]], highlighted: int | None = 0) -> None:
        self.set_options(_RenderedLines(self, partial(_one_line, row)) for row in rows)
        self.highlighted = highlighted

    def move(self, steps: int) -> None:
        self.highlighted = (self.highlighted or 0) + steps

    def on_click(self, event: events.Click) -> None:
        if event.chain > 1:  # the first click chose, and may have opened this dialog under the pointer
            event.prevent_default()


def _one_line(row: Callable[[int], Line], width: int) -> list[Line]:
    return [row(width)]


class LongPage(ScrollView, can_focus=False):
    """A scrolling page that draws only its visible lines, and records whether its last line has been drawn."""

    ALLOW_SELECT = False

    class Drawn(Message):
        """Says that the page was drawn with other lines in sight than before."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.lines: list[Line] = []
        self.has_shown_end = False
        self._last_reported: object = None

    @property
    def below(self) -> int:
        """Return the number of lines below the visible ones."""
        return max(0, len(self.lines) - self.scroll_offset.y - self.size.height)

    def fill(self, lines: list[Line]) -> None:
        if lines is not self.lines and lines != self.lines:
            self.lines, self.has_shown_end, self._last_reported = lines, False, None
            self.virtual_size = Size(0, len(lines))
            self.refresh()

    def start_over(self) -> None:
        """Scroll to the top, and forget that the last line has been shown."""
        self.has_shown_end, self._last_reported = False, None
        self.scroll_home(animate=False, immediate=True)
        self.refresh()

    def turn(self, pages: int) -> None:
        self.scroll_relative(y=pages * max(1, self.size.height - 1), animate=False, immediate=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        self.has_shown_end |= self.scroll_offset.y + crop.bottom >= len(self.lines)
        if (state := (self.below, self.has_shown_end)) != self._last_reported:
            self._last_reported = state
            self.post_message(self.Drawn())
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        text = self.lines[y] if y < len(self.lines) else []
        line = fit([(" ", ""), *text], self.scrollable_content_region.width)
        return palette_of(self.app.current_theme).strip(line, self.rich_style)
