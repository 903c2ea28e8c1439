"""The diff viewer, in which the person reviews. With the screen to itself, it has a list of the files at its left."""

import time
from collections.abc import Sequence
from functools import partial

from textual import events

from flybridge.model.evidence import Span
from flybridge.model.hunks import Place
from flybridge.model.wording import one_line
from flybridge.model.work_evidence import Flag
from flybridge_tui.dashboard.drawing.code import LONGEST, Colours
from flybridge_tui.dashboard.drawing.line import Line, fit, tinted, wrapped
from flybridge_tui.dashboard.drawing.review import file_lines, file_list, words
from flybridge_tui.dashboard.drawing.review.colours import colours_in
from flybridge_tui.dashboard.drawing.review.file_lines import Look
from flybridge_tui.dashboard.drawing.review.sheet import Sheet
from flybridge_tui.dashboard.keys import HINTS_IN_DIFF, Keymap
from flybridge_tui.dashboard.panels.diff_cursor import DiffCursor
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.review.diff_rows import DiffRows
from flybridge_tui.dashboard.state.review.file_progress import FileProgress
from flybridge_tui.dashboard.state.review.rows import NO_HUNK
from flybridge_tui.dashboard.state.review.shown_file import ShownFile
from flybridge_tui.dashboard.state.view import WHOLE_TREE, Selection

_SCROLL_CELLS = 8
_LEAST_FOR_LIST = 90  # columns. With fewer, the list shows only while the cursor is in it
_LIST_SHARE, _WIDEST_LIST = 0.31, 50
_COLOURED_FILES = 64
_FRAME_SECONDS = 0.02


class DiffPanel(DiffCursor):
    TITLE = "Diff"
    HINTS = (
        *("fold", "comment", "drop", "whole_tree", "zoom", "approve", "reject", "commit", "mark", "details", "left"),
        *("search", "undo", "side_by_side", "next_hunk", "next_file", "open_file"),
    )

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(keymap)
        self.has_the_screen = False
        self.changed_at = -1.0  # when the file at the cursor last changed on its own, by the clock that stamps keys
        self._shift = 0
        self._list_cells = self._first_listed = 0
        self._colours: dict[ShownFile, dict[Place, Colours]] = {}
        self._being_coloured: ShownFile | None = None

    @property
    def diff_rows(self) -> DiffRows | None:
        return self.sheet.loaded if self.sheet else None

    @property
    def current_flag(self) -> Flag | None:
        """Return the flag at the cursor, which may be on the flag's own row or on the line above it."""
        return next((row.flag for row in self.rows[self.cursor : self.cursor + 2] if row.flag), None)

    def selection(self) -> Selection | None:
        """Return the one task that wrote the line at the cursor, in the diff of the whole working tree.

        Off a changed line, it is the one task that made all of that file's changes. In other diffs, return None.
        """
        if self.picture.diff_subject != WHOLE_TREE:
            return None
        if not ((row := self.current) and (progress := self.current_file)):
            return Selection()
        spans: Sequence[Span | None] = progress.file.entry.spans
        if row.line and row.line.sign != " ":
            spans = [progress.file.author_at(row.line.place)]
        task_ids: set[int] = set()
        for span in spans:
            if not span or " or " in span.by or len(span.tasks) != 1:
                return Selection()
            task_ids.add(span.tasks[0])
        if len(task_ids) == 1 and (card := self.picture.card(task_ids.pop())):
            return Selection(card.id, card.owner or None)
        return Selection()

    def show(self, picture: Picture) -> None:
        self.picture = picture  # the rows come from the diff, not the picture, so the cursor need not be kept
        self.redraw()

    def show_diff_rows(self, loaded: DiffRows) -> None:
        if not (earlier := self.sheet) or earlier.loaded.subject != loaded.subject:
            self._sheet = Sheet(loaded, self.options)
            self.cursor = self.top = self._shift = 0
            self.is_in_list, self.range_start, self.searched = False, None, None
            if self._sheet.unseen_hunks and any(progress.is_begun for progress in self._sheet.files):
                self.go_to_unseen(0)
        else:
            at_cursor = self.current_file
            with self.keeping_place():
                self._sheet = Sheet(loaded, self.options, earlier)
            if self._sheet.unseen_hunks and not earlier.unseen_hunks and earlier.files:
                self.go_to_unseen(0)  # a new round begins
            if earlier.files and not _shows_the_same(self.current_file, at_cursor):
                self.changed_at = events.Event().time
        self.redraw()

    def clear(self) -> None:
        """Drop the loaded diff. This is needed between boards, where two tasks may have the same number."""
        self._sheet = None
        self.redraw()

    def sideways(self, direction: int) -> None:
        if self.is_in_list and direction > 0:
            self.leave_list()
        elif direction < 0 and not self._shift:
            self.enter_list()
        elif self.options.is_side_by_side:
            self._shift = max(0, min(LONGEST, self._shift + direction * _SCROLL_CELLS))
            self.redraw()

    def toggle_sides(self) -> None:
        self._shift = 0
        self.rearrange(self.options._replace(is_side_by_side=not self.options.is_side_by_side))
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        spot, sheet = event.get_content_offset(self), self.sheet
        self.is_in_list = bool(spot and sheet and spot.x < self._list_cells)
        if spot and sheet and self.is_in_list:
            event.prevent_default()
            self.bring_up(sheet.starts[min(self._first_listed + spot.y, len(sheet.files) - 1)])
            self.post_message(self.Clicked(self, event.chain > 1))

    # Around the rows

    def facts(self) -> list[str]:
        facts = [words.subject_in_words(self.picture.diff_subject)]
        if self.sheet:
            facts += words.facts_of(self.sheet, self.picture.now)
        return facts

    def hints(self) -> dict[str, str]:
        """Return the keys that apply at the cursor, with what each does there."""
        row, hints = self.current, super().hints() | HINTS_IN_DIFF
        if self.has_the_screen:
            del hints["zoom"]
        if self.picture.diff_subject == WHOLE_TREE:
            del hints["whole_tree"]
        first = {}
        if self.searched:
            first = {"next_need": "next match", "previous_match": "previous", "back": "end search"}
        elif self.range_start is not None:
            first = {"comment": "comment", "drop": "drop", "fold": "seen", "commit": "commit", "back": "unmark"}
        elif self.is_in_list:
            first = {"fold": "file seen", "details": "read", "drop": "drop file"}
            del hints["left"]
        elif row and row.comment:
            first = {"fold": "close", "comment": "again"}
            if not row.comment.sent_to:
                first = {"comment": "edit", "drop": "delete"}
        elif row and not row.line:
            hints["details"] = "show more"
        if self.sheet and (drafts := len(self.sheet.loaded.notebook.drafts)):
            first["message"] = f"send review ({drafts})"
        return first | {name: hint for name, hint in hints.items() if name not in first}

    def above(self, width: int, height: int) -> list[Line]:
        if self._list_cells or not self.sheet or not self.sheet.files:
            return []
        index = self.sheet.index_at(self.cursor if self.has_focus else self.top)
        return [file_list.tabs(self.sheet.files, len(self.sheet.files) - 1 if index is None else index, width)]

    def below(self, width: int, height: int) -> list[Line]:
        if not self.sheet:
            return []
        changes, notebook = self.sheet.loaded.diff.changes, self.sheet.loaded.notebook
        if changes.missing:
            return [[(one_line(changes.missing, 400), "muted")]]
        if notebook.damaged:
            return wrapped(f"A comment cannot be read. Mend or delete {notebook.damaged[0]}.", width, "bad")
        row, progress = self.current, self.current_file
        if row and progress and self.has_focus and (doubt := words.doubt_about(progress.file, row)):
            return [[(one_line(doubt, 400), "violet")]]
        if others := words.others_in(changes):
            return [[(others, "faint")]]
        return []

    def when_empty(self, width: int) -> list[Line]:
        changes = self.sheet.loaded.diff.changes if self.sheet else None
        return [[], *wrapped(words.why_empty(self.picture, changes), width, "muted")]

    # The rows

    def draw(self, width: int, height: int) -> list[Line]:
        self._list_cells = self._cells_for_list(width)
        if self._list_cells and self._list_cells == width:
            return self._list(height)
        rest = width - self._list_cells
        if self.options.width != rest - 2:
            self.rearrange(self.options._replace(width=rest - 2))
        lines = super().draw(rest, height)
        if not self._list_cells:
            return lines
        listed = self._list(height) + [[]] * height
        return [[*fit(listed[y], self._list_cells - 1), ("│", "faint"), *line] for y, line in enumerate(lines)]

    def _cells_for_list(self, width: int) -> int:
        if not self.sheet or not self.sheet.files:
            return 0
        if width < _LEAST_FOR_LIST:
            return width if self.is_in_list else 0
        if self.is_in_list or (self.has_the_screen and len(self.sheet.files) > 1):
            return min(round(width * _LIST_SHARE), _WIDEST_LIST)
        return 0

    def _list(self, height: int) -> list[Line]:
        assert self.sheet
        sheet, current = self.sheet, self.sheet.index_at(self.cursor)
        first = self._first_listed = file_list.first_listed(len(sheet.files), self._nearest_file(), height)
        listed = sheet.listed(first, height, self._list_cells - 3)
        lines = []
        for index, line in enumerate(listed, first):
            if self.is_in_list and (index == current or sheet.starts[index] in self.marked_rows):
                lines.append(tinted([("▌", "accent"), *line], "cursor"))
            elif index == current:
                lines.append(tinted([("▏", "muted"), *line], "linked"))
            else:
                lines.append([(" ", ""), *line])
        return lines

    def shows_cursor(self) -> bool:
        return self.has_focus and not self.is_in_list

    def margin(self, index: int) -> Line:
        """Mark the range, or else the hunk that a key would act on."""
        row, here = self.rows[index], self.current
        if index in self.marked_rows:
            return [("▌", "accent")]
        is_in_hunk = self.shows_cursor() and self.range_start is None and here and row.hunk == here.hunk != NO_HUNK
        if is_in_hunk and self.sheet and self.sheet.file_at(index) is self.current_file:
            return [("▏", "accent")]
        return [(" ", "")]

    def row(self, index: int, width: int) -> Line:
        assert self.sheet
        sheet, row = self.sheet, self.rows[index]
        if row.kind == "end":
            return words.last_line(sheet, self.keymap)
        if not (progress := sheet.file_at(index)):
            return file_lines.plain_line(row)
        if self._list_cells and index == self.top and index != self.cursor:
            row = self.rows[sheet.starts[sheet.index_at(index) or 0]]  # the file's heading stays in sight
        progress.drawn.update(row.changes)
        colours = self._colours_of(progress.file) if row.is_code else {}
        look = Look(width, sheet.authors, colours, self.options.is_side_by_side, self._shift, self.searched)
        line = file_lines.line_of(progress, row, look)
        if index in self.marked_rows and not self.is_in_list:
            return [(text, f"{role} cursor") for text, role in fit(line, width)]
        return line

    def _colours_of(self, file: ShownFile) -> dict[Place, Colours]:
        """Return a file's colours. Until a worker has found them there are none, and each line is coloured alone."""
        if file not in self._colours and not self._being_coloured:
            self._being_coloured = file
            self.run_worker(partial(self._colour, file), group="colours", thread=True)
        return self._colours.get(file, {})

    def _colour(self, file: ShownFile) -> None:
        time.sleep(_FRAME_SECONDS)  # or it would compete with the frame that asked for it
        self.call_later(self._take_colours, file, colours_in(file))

    def _take_colours(self, file: ShownFile, colours: dict[Place, Colours]) -> None:
        self._colours = dict([*self._colours.items(), (file, colours)][-_COLOURED_FILES:])
        self._being_coloured = None
        self.redraw()

    @property
    def is_coloured(self) -> bool:
        return self._being_coloured is None


def _shows_the_same(one: FileProgress | None, other: FileProgress | None) -> bool:
    """True if both have the same changes, though perhaps under other numbers."""
    if one is other or not (one and other):
        return one is other
    return list(one.file.fingerprints.values()) == list(other.file.fingerprints.values())
