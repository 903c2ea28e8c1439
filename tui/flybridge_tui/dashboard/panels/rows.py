"""A list with a cursor that draws only its visible rows, between fixed lines above and below."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from textual import events
from textual.message import Message

from flybridge_tui.dashboard.drawing.line import Line, fit, tinted
from flybridge_tui.dashboard.panels.canvas import Canvas

_WHEEL_ROWS = 3


class Rows(Canvas, can_focus=True):
    HAS_CURSOR = True

    class Clicked(Message):
        def __init__(self, rows: "Rows", twice: bool) -> None:
            super().__init__()
            self.rows = rows
            self.twice = twice

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.cursor = 0
        self.top = 0  # the first visible row of those that scroll
        self.room = 1  # how many of the scrolling rows are visible
        self._lines_above = 0
        self._chase_cursor = False
        self._thumb = range(0)  # the visible rows beside which the scrollbar's thumb is drawn
        self._grip: tuple[int, int] | None = None  # the pointer's line and `top` at the start of a drag of the thumb

    # For subclasses to override

    def count(self) -> int:
        return 0

    def row(self, index: int, width: int) -> Line:
        return []

    def row_key(self, index: int) -> Hashable:
        """Return a value that identifies the row even when other rows are added or removed."""
        return index

    def index_of(self, key: Hashable) -> int | None:
        return next((index for index in range(self.count()) if self.row_key(index) == key), None)

    def pinned(self) -> int:
        """Return how many of the first rows stay visible, above a divider, while the others scroll."""
        return 0

    def divider(self, width: int) -> Line:
        return []

    def above(self, width: int, height: int) -> list[Line]:
        return []

    def below(self, width: int, height: int) -> list[Line]:
        return []

    def when_empty(self, width: int) -> list[Line]:
        return []

    # Moving

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, self.count() - 1))
        self._chase_cursor = True
        self.redraw()

    def move(self, steps: int) -> None:
        if self.HAS_CURSOR:
            self.move_to(self.cursor + steps)
        else:
            self.scroll_rows(steps)

    def scroll_rows(self, steps: int) -> None:
        self.top = max(0, self.top + steps)
        self.redraw()

    @contextmanager
    def keeping_place(self) -> Iterator[None]:
        """Keep the cursor and the top of the window on the same rows, while the block changes the list."""
        count, is_scrolled = self.count(), self.top > self.pinned()
        cursor_key = top_key = None
        if count:
            cursor_key, top_key = self.row_key(min(self.cursor, count - 1)), self.row_key(min(self.top, count - 1))
        yield
        if count:
            if (cursor := self.index_of(cursor_key)) is not None:
                self.cursor = cursor
            if not is_scrolled:
                self.top = 0
            elif (top := self.index_of(top_key)) is not None:
                self.top = top
        self.cursor = max(0, min(self.cursor, self.count() - 1))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """Start a drag of the scrollbar's thumb. A press elsewhere on the scrollbar first moves the thumb there."""
        self._grip, spot = None, event.get_content_offset(self)
        if not self._thumb or not spot or spot.x != self.size.width - 1:
            return
        y = spot.y - self._lines_above
        if 0 <= y < self.room:
            if y not in self._thumb:
                self._slide(0, y - len(self._thumb) // 2)
            self._grip = event.screen_y, self.top
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if not self._grip or self.app.mouse_captured is not self:
            return
        if event.button:
            y, top = self._grip
            self._slide(top, event.screen_y - y)
        else:  # the button was released outside the terminal
            self.release_mouse()

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def on_hide(self) -> None:
        self.release_mouse()

    def _slide(self, top: int, cells: int) -> None:
        """Scroll so that the thumb is `cells` lines below where it would be if `top` were the first visible row."""
        hidden, track = max(0, self.count() - self.room), max(1, self.room - len(self._thumb))
        wanted = max(0, min(hidden, top + round(cells * (hidden - self.pinned()) / track)))
        if wanted != self.top:
            self.scroll_rows(wanted - self.top)

    def on_click(self, event: events.Click) -> None:
        if self._grip:
            return
        if (spot := event.get_content_offset(self)) and (index := self._index_at(spot.y)) is not None:
            self.move_to(index)
        self.post_message(self.Clicked(self, event.chain > 1))

    def _index_at(self, line: int) -> int | None:
        y = line - self._lines_above
        if -self.pinned() - 1 <= y < -1:
            return y + self.pinned() + 1
        if 0 <= y < self.room and self.top + y < self.count():
            return self.top + y
        return None

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    # Drawing

    def draw(self, width: int, height: int) -> list[Line]:
        above, below = _indented(self.above(width - 2, height)), self.below(width - 2, height)
        if pinned := self.pinned():
            above += [self._with_cursor(index, fit(self.row(index, width - 2), width - 2)) for index in range(pinned)]
            above += _indented([self.divider(width - 2)])
        self._lines_above, self.room = len(above), max(1, height - len(above) - len(below))
        self._thumb = range(0)
        body = self.body(width) if self.count() else _indented(self.when_empty(width - 2))
        return [*above, *(body + [[]] * self.room)[: self.room], *_indented(below)]

    def body(self, width: int) -> list[Line]:
        count, room, pinned = self.count(), self.room, self.pinned()
        if self._chase_cursor and self.cursor >= pinned:
            margin = min(2, (room - 1) // 2)
            self.top = max(min(self.top, self.cursor - margin), self.cursor + margin - room + 1)
        self._chase_cursor = False
        self.top = max(pinned, min(self.top, count - room))
        if (scrolling := count - pinned) > room:
            size = max(1, room * room // scrolling)
            start = round((self.top - pinned) * (room - size) / (scrolling - room))
            self._thumb = range(start, start + size)
        lines = []
        for y, index in enumerate(range(self.top, min(count, self.top + room))):
            line = self._with_cursor(index, fit(self.row(index, width - 2), width - 2))
            scrollbar = "▐" if y in self._thumb else " "
            lines.append([*line, (scrollbar, "faint")])
        return lines

    def margin(self, index: int) -> Line:
        """Return the one cell to the left of a row that the cursor is not on."""
        return [(" ", "")]

    def shows_cursor(self) -> bool:
        return self.HAS_CURSOR

    def is_under_cursor(self, index: int) -> bool:
        return index == self.cursor

    def _with_cursor(self, index: int, line: Line) -> Line:
        if not self.is_under_cursor(index) or not self.shows_cursor():
            return [*self.margin(index), *line]
        if self.has_focus:
            return tinted([("▌", "accent"), *line], "cursor")
        return tinted([("▏", "muted"), *line], "linked")


def _indented(lines: list[Line]) -> list[Line]:
    return [[(" ", ""), *line] for line in lines]
