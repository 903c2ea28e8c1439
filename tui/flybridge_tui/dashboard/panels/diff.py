"""The diff viewer."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable
from pathlib import PurePosixPath

from flybridge.model.evidence import ChangedFile, Span
from flybridge.model.wording import counted, duration, listing, one_line
from flybridge_tui.dashboard.drawing.code import LONGEST
from flybridge_tui.dashboard.drawing.line import Line, fit, joined, width_of, wrapped
from flybridge_tui.dashboard.drawing.patches import LETTERS, code_line, heading
from flybridge_tui.dashboard.panels.panel import Panel
from flybridge_tui.dashboard.state.diff_rows import DiffRows, Layout, Row
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.view import WHOLE_TREE, Selection

_NOTHING = Layout([], {}, [], [])
_SCROLL_CELLS = 8
_AUTHOR_CELLS = 28
_AUTHOR_ROLES = ("teal", "violet", "accent", "good")


class DiffPanel(Panel):
    TITLE = "Diff"
    HINTS = (
        "comment",
        "approve",
        "reject",
        "commit",
        "undo",
        "whole_tree",
        "side_by_side",
        "next_hunk",
        "next_file",
        "open_file",
        "zoom",
    )
    _diff_rows: DiffRows | None = None
    _side_by_side = False
    _shift = 0  # characters scrolled off to the left
    _digits = 3
    _authors: tuple[str, ...] = ()  # that the margin names

    @property
    def diff_rows(self) -> DiffRows | None:
        """Never the diff of one task or agent under the name of another."""
        return self._diff_rows if self._diff_rows and self._diff_rows.subject == self.picture.diff_subject else None

    @property
    def _layout(self) -> Layout:
        if not self.diff_rows:
            return _NOTHING
        return self.diff_rows.side_by_side if self._side_by_side else self.diff_rows.unified

    @property
    def current(self) -> Row | None:
        return self._layout.rows[self.cursor] if self.count() else None

    def selection(self) -> Selection | None:
        """Return the task that wrote the line at the cursor in the whole tree's diff, or all of that file's changes."""
        if self.picture.diff_subject != WHOLE_TREE:
            return None
        if not (row := self.current):
            return Selection()
        spans = [self._span_of(row)] if row.kind in ("added", "removed") else self._file(row.file).spans
        authors = {span.tasks if span and " or " not in span.by else () for span in spans}
        if len(authors) != 1 or len(tasks := authors.pop()) != 1 or not (card := self.picture.card(tasks[0])):
            return Selection()
        return Selection(card.id, card.owner or None)

    def show(self, picture: Picture) -> None:
        self.picture = picture  # the rows are the diff's, so there is no place to keep
        self.redraw()

    def show_diff_rows(self, diff_rows: DiffRows) -> None:
        if self.diff_rows and self.diff_rows.subject == diff_rows.subject:
            with self.keeping_place():
                self._diff_rows = diff_rows
        else:
            self._diff_rows = diff_rows
            self.cursor = self.top = self._shift = 0
        self._digits = max(3, len(str(len(diff_rows.unified.rows))))
        self._authors = tuple(sorted({span.by for file in diff_rows.diff.changes.files for span in file.spans}))
        self.redraw()

    def clear(self) -> None:
        """Another board's task may have the same number."""
        self._diff_rows = None
        self.redraw()

    def count(self) -> int:
        return len(self._layout.rows)

    def row_key(self, index: int) -> tuple[tuple[str, int], str, str, int]:
        """A line's file, kind and text, and how far it is from the file's start."""
        row = self._layout.rows[index]
        return self._file_key(row.file), row.kind, row.text, index - self._layout.files[row.file]

    def index_of(self, key: Hashable) -> int | None:
        if not self.diff_rows or not isinstance(key, tuple):
            return None
        (path, repeat), kind, text, offset = key
        layout = self._layout
        for place, file in enumerate(self.diff_rows.diff.files):
            if file.path == path and self._file_key(place)[1] == repeat:
                start, end = layout.files[place], [*layout.files, self.count()][place + 1]
                was: int = min(start + offset, end - 1)
                near = sorted(range(max(start, was - 300), min(end, was + 300)), key=lambda index: abs(index - was))
                return next((i for i in near if (layout.rows[i].kind, layout.rows[i].text) == (kind, text)), was)
        return None

    def toggle_sides(self) -> None:
        with self.keeping_place():
            self._side_by_side = not self._side_by_side
        self.move_to(self.cursor)

    def jump(self, direction: int, *, by_file: bool) -> None:
        starts = self._layout.files if by_file else self._layout.hunks
        place = bisect_right(starts, self.cursor) if direction > 0 else bisect_left(starts, self.cursor) - 1
        if 0 <= place < len(starts):
            self.top = starts[place]
            self.move_to(starts[place])

    def sideways(self, direction: int) -> None:
        self._shift = max(0, min(LONGEST, self._shift + direction * _SCROLL_CELLS))
        self.redraw()

    def shows_cursor(self) -> bool:
        return self.has_focus

    def facts(self) -> list[str]:
        subject = self.picture.diff_subject
        whose = "" if subject is None else f"@{subject}" if isinstance(subject, str) else f"#{subject}"
        whose = "working tree" if subject == WHOLE_TREE else whose
        if not self.diff_rows or not (changes := self.diff_rows.diff.changes).files:
            return [whose]
        added, removed = sum(file.added for file in changes.files), sum(file.removed for file in changes.files)
        doubt = "uncertain" if all(file.spans for file in changes.files if file.shared) else "shared"
        published = self.diff_rows.diff.published_at
        return [
            whose,
            f"{counted(len({file.path for file in changes.files}), 'file')} +{added:,} −{removed:,}",
            f"{len(changes.unexpected)} out of scope" if changes.unexpected else "",
            "scope unknown" if changes.unmatched_areas else "",
            f"{len(changes.shared)} {doubt}" if changes.shared else "",
            f"{len(changes.likely)} likely" if changes.likely else "",
            f"published {duration(self.picture.now - published)} ago" if published else "",
        ]

    def above(self, width: int, height: int) -> list[Line]:
        """The files in a row, from as far along as it takes to show the current one."""
        if not self.diff_rows or not (row := self.current):
            return []
        current = row.file if self.has_focus else self._layout.rows[min(self.top, self.count() - 1)].file
        first = max(0, current - 2)
        chips = [
            _chip(file, first + n == current) for n, file in enumerate(self.diff_rows.diff.changes.files[first:][:20])
        ]
        while first < current and width_of(joined(chips[: current - first + 1], "  ")) > width - 8:
            first, chips = first + 1, chips[1:]
        return [joined([[(f"‹{first}", "faint")] if first else [], *chips], "  ")]

    def below(self, width: int, height: int) -> list[Line]:
        if self.diff_rows and (missing := self.diff_rows.diff.changes.missing):
            return [[(one_line(missing, 400), "muted")]]
        if not self.diff_rows:
            return []
        if (row := self.current) and self.has_focus and (doubt := self._doubt_about(row)):
            return [[(one_line(doubt, 400), "violet")]]
        changes = self.diff_rows.diff.changes
        later = listing(dict.fromkeys(name for file in changes.files for name in file.changed_by))
        notes = [f"Some of these lines were since changed by {later}."] * bool(later)
        notes += [f"Left out, as others' work: {listing(changes.left_out)}"] * bool(changes.left_out)
        return [[(one_line(" ".join(notes), 400), "faint")]] if notes else []

    def _doubt_about(self, row: Row) -> str:
        file, span = self._file(row.file), self._span_of(row)
        why = f": {file.why}" if file.why else ""
        if span and " or " in span.by:
            return f"This line is by {span.by}{why}."
        if span and span.likely:
            return f"This line is likely by {span.by}{'' if file.shared else why}."
        if file.why and not file.spans:
            return f"This file {'may hold other work too' if file.shared else 'is only likely its work'}{why}."
        return ""

    def author_of(self, row: Row) -> str:
        """Return who wrote a line. In a task's or an agent's diff, only for a line that is not sure."""
        span = self._span_of(row)
        return span.by if span else ""

    def _span_of(self, row: Row) -> Span | None:
        if row.kind not in ("added", "removed"):
            return None
        return self._file(row.file).span_of(row.new or row.old or 0, removed=row.kind == "removed")

    def row(self, index: int, width: int) -> Line:
        row = self._layout.rows[index]
        if row.kind == "file":
            return heading(file := self._file(row.file), _marks(file, in_words=True), width)
        if row.kind in ("hunk", "note"):
            return [(one_line(row.text), "faint")]
        if not self._side_by_side:
            return self._code(row, (row.old, row.new), width)
        old = self._layout.left.get(index) or (row if row.kind != "added" else None)
        half = (width - 1) // 2
        left = self._code(old, (old.old,), half) if old else fit([], half)
        return [*left, ("│", "faint"), *(self._code(row, (row.new,), width - 1 - half) if row.new else [])]

    def when_empty(self, width: int) -> list[Line]:
        task, subject = self.picture.task, self.picture.diff_subject
        if subject is None:
            words = "A task's or an agent's own changes appear here, while it runs and after it is done."
        elif not self.diff_rows:
            words = ""
        elif subject == WHOLE_TREE:
            words = self.diff_rows.diff.changes.unavailable or "Nothing is uncommitted."
        elif reason := self.diff_rows.diff.changes.unavailable:
            words = f"The diff is unavailable. {reason}" if task and task.started_at and not task.todo else reason
        elif isinstance(subject, str):
            words = f"No change by {subject} itself has been seen."
        else:
            words = "It changed no files." if task and task.finished_at else "It has changed no files so far."
        return [[], *wrapped(words, width, "muted")]

    def _file(self, place: int) -> ChangedFile:
        assert self.diff_rows
        return self.diff_rows.diff.changes.files[place]

    def _file_key(self, place: int) -> tuple[str, int]:
        """An agent's diff has a file once for each task in which it changed."""
        path = self._file(place).path
        return path, sum(self._file(earlier).path == path for earlier in range(place))

    def _code(self, row: Row, numbers: tuple[int | None, ...], width: int) -> Line:
        margin = "".join(f"{number or '':>{self._digits}} " for number in numbers)
        return code_line(self._file(row.file).path, row, [*self._by(row, width), (margin, "faint")], width, self._shift)

    def _by(self, row: Row, width: int) -> Line:
        span = self._span_of(row)
        by = span.by if span else ""
        if self.picture.diff_subject != WHOLE_TREE:
            mark = "~" if span and span.likely else "?"
            return [(mark if span else " ", "violet")] if self._authors else []
        cells = min(max(map(len, ("unknown", *self._authors))), _AUTHOR_CELLS, width // 4)
        if not by:
            return fit([("" if row.kind == "same" else "unknown", "faint")], cells + 1)
        role = "warn" if " or " in by else _AUTHOR_ROLES[self._authors.index(by) % 4] if "#" in by else "bold"
        return [
            *fit([(_shortened(one_line(by), cells), role)], cells),
            ("~" if span and span.likely else " ", "violet"),
        ]


def _shortened(by: str, cells: int) -> str:
    """The name gives way, and never the doubt or the task."""
    if " or " in by:
        return f"? {by}"
    name, sign, task = by.partition(" #")
    return one_line(name, max(1, cells - len(sign + task))) + sign + task


def _marks(file: ChangedFile, *, in_words: bool) -> Line:
    marks = []
    if file.out_of_scope:
        marks.append(("⚠", " out of scope", "warn"))
    if file.shared:
        marks.append(("⇄", " uncertain" if file.spans else " shared", "violet"))
    if file.likely:
        marks.append(("~", " likely", "violet"))
    return [(f" {glyph}{words if in_words else ''}", role) for glyph, words, role in marks]


def _chip(file: ChangedFile, current: bool) -> Line:
    name = one_line(PurePosixPath(file.path).name, 40)
    return [LETTERS[file.kind], (f" {name}", "bold" if current else "muted"), *_marks(file, in_words=False)]
