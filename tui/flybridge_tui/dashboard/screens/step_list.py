"""The list of steps on an agent's page."""

from collections.abc import Callable, Hashable

from flybridge.model.wording import counted
from flybridge_tui.dashboard.drawing.line import Line, spread, width_of
from flybridge_tui.dashboard.drawing.team.steps import GUTTER, Row, asked_lines
from flybridge_tui.dashboard.panels.rows import Rows


class Steps(Rows, can_focus=False):
    """The list of an agent's steps. It stays scrolled to the newest step until the person scrolls or chooses one."""

    HAS_CURSOR = False

    def __init__(self, notes: Callable[[int], list[Line]]) -> None:
        super().__init__(id="steps")
        self._notes = notes
        self._rows: list[Row] = []
        self.following = True
        self.placeholder = ""
        self.chosen: int | None = None  # the number of the step under the cursor
        self.asked = ""  # the prompt that led to it

    def show(self, rows: list[Row]) -> None:
        was_shown = self.chosen in self.numbers
        with self.keeping_place():
            self._rows = rows
        if self.chosen and not was_shown:
            self.choose(self.chosen)

    @property
    def numbers(self) -> list[int]:
        """Return the numbers of the steps in the list, in its order."""
        return list(dict.fromkeys(row.step for row in self._rows if row.step))

    @property
    def clicked(self) -> int | None:
        """Return the number of the step whose row was last clicked, or None if that row is no call's."""
        return self._rows[self.cursor].step if self._rows else None

    def last_in_view(self) -> int | None:
        """Return the number of the last step that is not below the visible rows, or else of the first."""
        rows = self._rows
        if not self.following:
            rows = rows[: self.top + self.room]
        return next((row.step for row in reversed(rows) if row.step), next(iter(self.numbers), None))

    def choose(self, number: int | None) -> None:
        """Put the cursor on a step, as soon as the list has it. With None, take the cursor away."""
        self.chosen = number
        if number is None:
            self.following = self.top >= self.count() - self.room
        elif (index := next((at for at, row in enumerate(self._rows) if row.step == number), None)) is not None:
            self.following = False
            self.move_to(index)
        self.redraw()

    def shows_cursor(self) -> bool:
        return self.chosen is not None

    def is_under_cursor(self, index: int) -> bool:
        return self._rows[index].step == self.chosen

    def above(self, width: int, height: int) -> list[Line]:
        if self.chosen is None:
            return []
        return asked_lines(self.asked, self.chosen, width)

    def draw(self, width: int, height: int) -> list[Line]:
        if self.following:
            self.top = self.count()
        return super().draw(width, height)

    def scroll_rows(self, steps: int) -> None:
        self.following = max(0, self.top + steps) >= self.count() - self.room
        super().scroll_rows(steps)

    def count(self) -> int:
        return len(self._rows)

    def index_of(self, key: Hashable) -> int | None:
        """Return the index of the row with that key.

        If its step has since lost that line, return the step's first row.
        """
        found = super().index_of(key)
        if found is None and isinstance(key, tuple):
            return super().index_of((*key[:-1], 0))
        return found

    def row_key(self, index: int) -> Hashable:
        return self._rows[index].key

    def row(self, index: int, width: int) -> Line:
        """Return one row, with its time in the margin unless the visible row above has the same time."""
        _, time, line, _ = self._rows[index]
        if index != self.top and time == self._rows[index - 1].time:
            time = ""
        return [(f"{time:{GUTTER}}", "faint"), *line]

    def below(self, width: int, height: int) -> list[Line]:
        hidden = self.count() - self.top - self.room
        more: Line = []
        notes_width = width
        if hidden > 0 and not self.following:
            more = [(f"↓ {counted(hidden, 'line')} · ctrl+end", "accent")]
            notes_width -= width_of(more) + 2
        *notes, last = self._notes(notes_width)
        return [*notes, spread(last, more, width)]

    def when_empty(self, width: int) -> list[Line]:
        return [[(self.placeholder, "muted")]]
