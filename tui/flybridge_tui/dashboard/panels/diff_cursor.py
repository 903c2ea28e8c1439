"""Moving through a diff and picking from it: by row, by hunk, by file, to the next unseen line or the next match."""

import re
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import NamedTuple

from flybridge.model.hunks import Place
from flybridge_tui.dashboard.drawing.review.file_rows import Options
from flybridge_tui.dashboard.drawing.review.sheet import Sheet
from flybridge_tui.dashboard.panels.panel import Panel
from flybridge_tui.dashboard.state.review.file_progress import FileProgress
from flybridge_tui.dashboard.state.review.rows import NO_HUNK, Row

_NEAR = 300  # rows within which a row is looked for again
_LEAD = 8  # rows above a line that a jump keeps in sight, to show its hunk's header


class Picked(NamedTuple):
    progress: FileProgress
    places: frozenset[Place] | None  # None is the whole file

    @property
    def changes(self) -> frozenset[Place]:
        if self.places is None:
            return frozenset(self.progress.file.fingerprints)
        return self.places


class DiffCursor(Panel):
    _sheet: Sheet | None = None
    _is_held = False
    options = Options()
    is_in_list = False  # the cursor moves by file, in the list of files
    range_start: int | None = None  # the row at which the person began to mark a range
    searched: re.Pattern[str] | None = None

    @property
    def sheet(self) -> Sheet | None:
        """Return the loaded diff, but only if it is of the task or agent that the title names."""
        if self._sheet and self._sheet.loaded.subject == self.picture.diff_subject:
            return self._sheet
        return None

    @property
    def rows(self) -> list[Row]:
        return self.sheet.rows if self.sheet else []

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < self.count() else None

    @property
    def current_file(self) -> FileProgress | None:
        return self.sheet.file_at(self.cursor) if self.sheet else None

    @property
    def marked_rows(self) -> range:
        if self.range_start is None:
            return range(0)
        return range(min(self.range_start, self.cursor), max(self.range_start, self.cursor) + 1)

    def count(self) -> int:
        return len(self.rows)

    def row_key(self, index: int) -> tuple[object, str, str, int]:
        """Return the row's file, kind and text, and its distance from the start of the file's rows."""
        assert self.sheet
        row, place = self.rows[index], self.sheet.index_at(index)
        if place is None:
            return None, row.kind, row.text, index - self.sheet.starts[-1]
        return self.sheet.files[place].file.key, row.kind, row.text, index - self.sheet.starts[place]

    def index_of(self, key: Hashable) -> int | None:
        """Return the row with the key's kind and text that is nearest to its old place, or else that place itself."""
        if not (sheet := self.sheet) or not isinstance(key, tuple):
            return None
        file_key, kind, text, offset = key
        own = range(sheet.starts[-1], len(sheet.rows))
        if file_key:
            own = next((sheet.rows_of(n) for n, one in enumerate(sheet.files) if one.file.key == file_key), range(0))
        if not own:
            return None
        was: int = min(own.start + offset, own[-1])
        near = sorted(range(max(own.start, was - _NEAR), min(own.stop, was + _NEAR)), key=lambda row: abs(row - was))
        return next((row for row in near if (sheet.rows[row].kind, sheet.rows[row].text) == (kind, text)), was)

    @contextmanager
    def keeping_place(self) -> Iterator[None]:
        """Keep the cursor, the window and the start of a range on their rows, while the block changes the list."""
        start_key = None
        if self.range_start is not None and self.range_start < self.count():
            start_key = self.row_key(self.range_start)
        with super().keeping_place():
            yield
        self.range_start = self.index_of(start_key)
        if self.is_in_list:
            self._onto_heading()

    @contextmanager
    def drawing_once(self) -> Iterator[None]:
        """Draw only at the end of a block that takes several steps."""
        was_held, self._is_held = self._is_held, True
        try:
            yield
        finally:
            self._is_held = was_held
            self.redraw()

    def redraw(self) -> None:
        if not self._is_held:
            super().redraw()

    def update(self, changed: Iterable[FileProgress]) -> None:
        """Show these files' present marks, comments and folds."""
        if self.sheet:
            with self.keeping_place():
                self.sheet.update(changed)
        self.redraw()

    def rearrange(self, options: Options) -> None:
        with self.keeping_place():
            self.options = options
            if self._sheet:
                self._sheet.rearrange(options)
        self._chase_cursor = True

    # Moving

    def move(self, steps: int) -> None:
        if self.is_in_list and self.sheet and self.sheet.files:
            index = (self.sheet.index_at(self.cursor) or 0) + steps
            self.bring_up(self.sheet.starts[max(0, min(index, len(self.sheet.files) - 1))])
        else:
            super().move(steps)

    def enter_list(self) -> None:
        if self.sheet and self.sheet.files:
            self.is_in_list, self.range_start = True, None
            self._onto_heading()
            self.bring_up(self.cursor)

    def leave_list(self) -> None:
        self.is_in_list, self.range_start = False, None
        self.redraw()

    def jump(self, direction: int, *, by_file: bool) -> None:
        self.is_in_list = self.is_in_list and by_file
        kind, end = "file" if by_file else "hunk", self.count() if direction > 0 else -1
        rows = range(min(self.cursor, self.count()) + direction, end, direction)  # the next diff may be loading
        if (row := next((row for row in rows if self.rows[row].kind == kind), None)) is not None:
            self.bring_up(row)

    def bring_up(self, row: int) -> None:
        """Put the cursor on a row, and scroll its hunk's header to the top if that is near."""
        above = range(row, max(-1, row - _LEAD), -1)
        self.top = next((one for one in above if self.rows[one].kind in ("file", "hunk", "fold")), above[-1])
        if self.rows[self.top].kind != "file":
            self.top = max(0, self.top - 1)  # the file's heading stands over the first row in sight
        self.cursor = row
        self._chase_cursor = row - self.top >= self.room
        self.redraw()

    def show_comment(self, comment_id: str) -> None:
        """Scroll just far enough for the whole comment to be in sight."""
        own = [index for index, row in enumerate(self.rows) if row.comment and row.comment.id == comment_id]
        if own and own[-1] >= self.top + self.room:
            self.top = min(self.cursor, own[-1] - self.room + 1)
            self.redraw()

    def go_to_unseen(self, start: int) -> None:
        """Go to the first row from `start` on that is still to be read, or else to the diff's end."""
        if not (sheet := self.sheet) or not sheet.rows:
            return
        if (row := sheet.next_to_read(start)) is None:
            self.is_in_list = False
            self.move_to(self.count() - 1)
            return
        self.cursor = row
        if self.is_in_list:
            self._onto_heading()
        with self.drawing_once():
            self.bring_up(self.cursor)
            if not self.is_in_list and self.rows[row].changes:
                self.cursor = self._likeliest_line_from(row)

    def _likeliest_line_from(self, first: int) -> int:
        """Return the row in this run of changes that a comment would most likely be on: the first new added one."""
        progress = self.current_file
        assert progress
        run = list(takewhile(lambda row: self.rows[row].changes, range(first, min(self.count(), self.top + self.room))))
        novel = [row for row in run if not progress.novel.isdisjoint(self.rows[row].changes)]
        added = (row for row in novel if self.rows[row].kind == "added")
        return next(added, next(iter(novel), first))

    def _onto_heading(self) -> None:
        if self.sheet and self.sheet.files:
            self.cursor = self.sheet.starts[self._nearest_file()]
        else:
            self.is_in_list = False

    def _nearest_file(self) -> int:
        assert self.sheet
        index = self.sheet.index_at(self.cursor)
        return len(self.sheet.files) - 1 if index is None else index

    # Picking

    def hunk_at_cursor(self) -> int:
        """Return the hunk that the cursor is in. On a line between hunks, it is the nearest. Else it is NO_HUNK."""
        if not (row := self.current) or not self.sheet or not (row.line and row.hunk == NO_HUNK):
            return row.hunk if row else NO_HUNK
        in_hunks = (one for one in self.sheet.rows_of(self._nearest_file()) if self.rows[one].hunk != NO_HUNK)
        return self.rows[min(in_hunks, key=lambda one: abs(one - self.cursor))].hunk

    def picked(self) -> list[Picked]:
        """Return the changes that a key acts on: the marked range, or else the hunk or the file at the cursor."""
        if not (sheet := self.sheet):
            return []
        if self.marked_rows:
            files = dict.fromkeys(filter(None, map(sheet.file_at, self.marked_rows)))
            if self.is_in_list:
                return [Picked(progress, None) for progress in files]
            return [one for progress in files if (one := self._in_range(progress)).places != frozenset()]
        if not (progress := self.current_file):
            return []
        if (hunk := self.hunk_at_cursor()) == NO_HUNK:
            return [Picked(progress, None)]
        return [Picked(progress, frozenset(progress.file.changes_by_hunk[hunk]))]

    def _in_range(self, progress: FileProgress) -> Picked:
        assert self.sheet
        own, marked = self.sheet.rows_of(self.sheet.files.index(progress)), self.marked_rows
        if own[0] in marked and own[-1] in marked:
            return Picked(progress, None)
        return Picked(progress, frozenset(place for row in own if row in marked for place in self.rows[row].changes))

    # Searching

    def matches(self) -> list[tuple[int, Place | None]]:
        """Return the index of the file, and the line or None for its path, of each match. Folded lines count too."""
        if not (self.sheet and self.searched):
            return []
        found: list[tuple[int, Place | None]] = []
        for index, progress in enumerate(self.sheet.files):
            if self.searched.search(progress.file.path):
                found.append((index, None))
            if self.searched.search(progress.file.diff.patch):
                rows = (row for row in progress.file.rows if self.searched.search(row.text))
                found += [(index, row.line.place) for row in rows if row.line]
        return found

    def go_to_match(self, direction: int, *, from_here: bool = False) -> tuple[int, int]:
        """Go to the next or the previous match, around the ends. Return its number and how many there are."""
        if not (sheet := self.sheet) or not (found := self.matches()):
            return 0, 0
        index = self._nearest_file()
        order = {row.line.place: n for n, row in enumerate(sheet.files[index].file.rows) if row.line}
        above = (self.rows[row].line for row in range(self.cursor, sheet.starts[index], -1))
        here = index, next((order[line.place] for line in above if line and line.place in order), -1)
        positions = [(file, order.get(place, -1) if place and file == index else -1) for file, place in found]
        if direction > 0:
            number = sum(one < here or (one == here and not from_here) for one in positions) % len(found)
        else:
            number = (sum(one < here for one in positions) - 1) % len(found)
        self._go_to_line(*found[number])
        return number + 1, len(found)

    def _go_to_line(self, index: int, place: Place | None) -> None:
        assert self.sheet
        sheet, progress = self.sheet, self.sheet.files[index]

        def row_of_line() -> int | None:
            lines = ((row, half.line) for row in sheet.rows_of(index) for half in _halves(sheet.rows[row]))
            return next((row for row, line in lines if line and line.place == place), None)

        if place and row_of_line() is None:
            progress.unfold()
            self.update([progress])
        self.is_in_list = False
        self.bring_up(row_of_line() or sheet.starts[index])


def _halves(row: Row) -> list[Row]:
    if row.left:
        return [row.left, row]
    return [row]
