"""The diff viewer."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from pathlib import PurePosixPath

from flybridge.model.evidence import ChangedFile, Span
from flybridge.model.wording import counted, duration, listing, one_line
from flybridge.model.work_evidence import Flag
from flybridge_tui.dashboard.drawing import evidence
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
    _authors: tuple[str, ...] = ()  # the authors that the margin names

    @property
    def diff_rows(self) -> DiffRows | None:
        """Return the loaded diff, but only if it is of the task or agent that the title names."""
        if self._diff_rows and self._diff_rows.subject == self.picture.diff_subject:
            return self._diff_rows
        return None

    @property
    def _layout(self) -> Layout:
        if not self.diff_rows:
            return _NOTHING
        if self._side_by_side:
            return self.diff_rows.side_by_side
        return self.diff_rows.unified

    @property
    def current(self) -> Row | None:
        return self._layout.rows[self.cursor] if self.count() else None

    @property
    def current_flag(self) -> Flag | None:
        """Return the flag at the cursor, which may be on the flag's own row or on the line above it."""
        return next((row.flag for row in self._layout.rows[self.cursor : self.cursor + 2] if row.flag), None)

    def selection(self) -> Selection | None:
        """Return the one task that wrote the line at the cursor, in the diff of the whole working tree.

        Off a changed line, it is the one task that made all of that file's changes. In other diffs, return None.
        """
        if self.picture.diff_subject != WHOLE_TREE:
            return None
        if not (row := self.current):
            return Selection()
        spans: Sequence[Span | None] = self._file(row.file).spans
        if row.kind in ("added", "removed", "flag"):
            spans = [self._span_of(row)]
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
        """Drop the loaded diff. This is needed between boards, where two tasks may have the same number."""
        self._diff_rows = None
        self.redraw()

    def count(self) -> int:
        return len(self._layout.rows)

    def row_key(self, index: int) -> tuple[tuple[str, int], str, str, int]:
        """Return the row's file, kind and text, and its distance from the start of the file's rows."""
        row = self._layout.rows[index]
        return self._file_key(row.file), row.kind, row.text, index - self._layout.files[row.file]

    def index_of(self, key: Hashable) -> int | None:
        """Return the row with the key's kind and text that is nearest to its old place, or else that place itself."""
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
        previous, following = bisect_left(starts, self.cursor) - 1, bisect_right(starts, self.cursor)
        place = following if direction > 0 else previous
        if 0 <= place < len(starts):
            self.top = starts[place]
            self.move_to(starts[place])

    def sideways(self, direction: int) -> None:
        self._shift = max(0, min(LONGEST, self._shift + direction * _SCROLL_CELLS))
        self.redraw()

    def shows_cursor(self) -> bool:
        return self.has_focus

    def facts(self) -> list[str]:
        facts = [_subject_in_words(self.picture.diff_subject)]
        if not self.diff_rows or not (changes := self.diff_rows.diff.changes).files:
            return facts
        added, removed = sum(file.added for file in changes.files), sum(file.removed for file in changes.files)
        facts.append(f"{counted(len({file.path for file in changes.files}), 'file')} +{added:,} −{removed:,}")
        if flags := sum(map(len, self.diff_rows.flags)):
            facts.append(f"⚑ {flags}")
        if changes.unexpected:
            facts.append(f"{len(changes.unexpected)} out of scope")
        if changes.unmatched_areas:
            facts.append("scope unknown")
        if changes.shared:
            doubt = "uncertain" if all(file.spans for file in changes.files if file.shared) else "shared"
            facts.append(f"{len(changes.shared)} {doubt}")
        if changes.likely:
            facts.append(f"{len(changes.likely)} likely")
        if published := self.diff_rows.diff.published_at:
            facts.append(f"published {duration(self.picture.now - published)} ago")
        return facts

    def above(self, width: int, height: int) -> list[Line]:
        """Return a line of the files' names, scrolled far enough to show the current file."""
        if not self.diff_rows or not (row := self.current):
            return []
        if not self.has_focus:
            row = self._layout.rows[min(self.top, self.count() - 1)]
        current = row.file
        first = max(0, current - 2)
        tabs = [
            _file_tab(file, self._flags(first + n), first + n == current)
            for n, file in enumerate(self.diff_rows.diff.changes.files[first:][:20])
        ]
        while first < current and width_of(joined(tabs[: current - first + 1], "  ")) > width - 8:
            first, tabs = first + 1, tabs[1:]
        if first:
            tabs.insert(0, [(f"‹{first}", "faint")])
        return [joined(tabs, "  ")]

    def below(self, width: int, height: int) -> list[Line]:
        if self.diff_rows and (missing := self.diff_rows.diff.changes.missing):
            return [[(one_line(missing, 400), "muted")]]
        if not self.diff_rows:
            return []
        if (row := self.current) and self.has_focus and (doubt := self._doubt_about(row)):
            return [[(one_line(doubt, 400), "violet")]]
        changes = self.diff_rows.diff.changes
        later = listing(dict.fromkeys(name for file in changes.files for name in file.changed_by))
        notes = []
        if later:
            notes.append(f"Some of these lines were since changed by {later}.")
        if changes.left_out:
            notes.append(f"Left out, as others' work: {listing(changes.left_out)}")
        if not notes:
            return []
        return [[(one_line(" ".join(notes), 400), "faint")]]

    def _doubt_about(self, row: Row) -> str:
        """Return a sentence on why the author of this line or its file is not certain. Empty if there is no doubt."""
        file, span = self._file(row.file), self._span_of(row)
        why = f": {file.why}" if file.why else ""
        if span and " or " in span.by:
            return f"This line is by {span.by}{why}."
        if span and span.likely and file.shared:
            return f"This line is likely by {span.by}."
        if span and span.likely:
            return f"This line is likely by {span.by}{why}."
        if file.why and not file.spans:
            doubt = "may hold other work too" if file.shared else "is only likely its work"
            return f"This file {doubt}{why}."
        return ""

    def author_of(self, row: Row) -> str:
        """Return who wrote a line. In a task's or an agent's diff, it is empty unless the author is in doubt."""
        span = self._span_of(row)
        return span.by if span else ""

    def _span_of(self, row: Row) -> Span | None:
        if row.kind not in ("added", "removed", "flag"):
            return None
        return self._file(row.file).span_of(row.new or row.old or 0, removed=row.new is None)

    def row(self, index: int, width: int) -> Line:
        row = self._layout.rows[index]
        if row.kind == "file":
            file = self._file(row.file)
            return heading(file, _marks(file, self._flags(row.file), in_words=True), width)
        if row.flag:
            return [(" " * (2 * self._digits + 2), ""), *evidence.flag_note(row.flag)]
        if row.kind in ("hunk", "note"):
            return [(one_line(row.text), "faint")]
        if not self._side_by_side:
            return self._code(row, (row.old, row.new), width)
        old = self._layout.left.get(index)
        if not old and row.kind != "added":
            old = row
        half = (width - 1) // 2
        left, right = fit([], half), []
        if old:
            left = self._code(old, (old.old,), half)
        if row.new:
            right = self._code(row, (row.new,), width - 1 - half)
        return [*left, ("│", "faint"), *right]

    def when_empty(self, width: int) -> list[Line]:
        task, subject = self.picture.task, self.picture.diff_subject
        if subject is None:
            words = "A task's or an agent's own changes appear here, while it runs and after it is done."
        elif not self.diff_rows:
            words = ""
        elif subject == WHOLE_TREE:
            words = self.diff_rows.diff.changes.unavailable or "Nothing is uncommitted."
        elif reason := self.diff_rows.diff.changes.unavailable:
            words = reason
            if task and task.started_at and not task.todo:
                words = f"The diff is unavailable. {reason}"
        elif isinstance(subject, str):
            words = f"No change by {subject} itself has been seen."
        elif task and task.finished_at:
            words = "It changed no files."
        else:
            words = "It has changed no files so far."
        return [[], *wrapped(words, width, "muted")]

    def _file(self, place: int) -> ChangedFile:
        assert self.diff_rows
        return self.diff_rows.diff.changes.files[place]

    def _flags(self, place: int) -> Sequence[Flag]:
        assert self.diff_rows
        return self.diff_rows.flags[place]

    def _file_key(self, place: int) -> tuple[str, int]:
        """Return the file's path, and how often that path came before. An agent's diff lists a file once per task."""
        path = self._file(place).path
        return path, sum(self._file(earlier).path == path for earlier in range(place))

    def _code(self, row: Row, numbers: tuple[int | None, ...], width: int) -> Line:
        margin = "".join(f"{number or '':>{self._digits}} " for number in numbers)
        return code_line(
            self._file(row.file).path, row, [*self._author_margin(row, width), (margin, "faint")], width, self._shift
        )

    def _author_margin(self, row: Row, width: int) -> Line:
        """Return the margin that names a line's author. In a task's or an agent's diff, it only marks doubt."""
        span = self._span_of(row)
        if self.picture.diff_subject != WHOLE_TREE:
            if not self._authors:
                return []
            if not span:
                return [(" ", "violet")]
            mark = "~" if span.likely else "?"
            return [(mark, "violet")]
        cells = min(max(map(len, ("unknown", *self._authors))), _AUTHOR_CELLS, width // 4)
        if row.kind == "same":
            return fit([], cells + 1)
        if not span or not span.by:
            return fit([("unknown", "faint")], cells + 1)
        mark = "~" if span.likely else " "
        return [*fit([(_shortened(one_line(span.by), cells), self._role_of(span.by))], cells), (mark, "violet")]

    def _role_of(self, author: str) -> str:
        if " or " in author:
            return "warn"
        if "#" in author:  # an agent with its task
            return _AUTHOR_ROLES[self._authors.index(author) % len(_AUTHOR_ROLES)]
        return "bold"


def _subject_in_words(subject: int | str | None) -> str:
    if subject is None:
        return ""
    if subject == WHOLE_TREE:
        return "working tree"
    if isinstance(subject, str):
        return f"@{subject}"
    return f"#{subject}"


def _shortened(by: str, cells: int) -> str:
    """Fit an author into the margin by cutting the name, never the task's number.

    An uncertain author starts with "?".
    """
    if " or " in by:
        return f"? {by}"
    name, sign, task = by.partition(" #")
    return one_line(name, max(1, cells - len(sign + task))) + sign + task


def _marks(file: ChangedFile, flags: Sequence[Flag], *, in_words: bool) -> Line:
    marks = []
    if flags:
        marks.append(("⚑", f" {len(flags)}", evidence.role_of(flags)))
    if file.out_of_scope:
        marks.append(("⚠", " out of scope", "warn"))
    if file.shared:
        words = " uncertain" if file.spans else " shared"
        marks.append(("⇄", words, "violet"))
    if file.likely:
        marks.append(("~", " likely", "violet"))
    if in_words:
        return [(f" {glyph}{words}", role) for glyph, words, role in marks]
    return [(f" {glyph}", role) for glyph, _, role in marks]


def _file_tab(file: ChangedFile, flags: Sequence[Flag], current: bool) -> Line:
    name = one_line(PurePosixPath(file.path).name, 40)
    role = "bold" if current else "muted"
    return [LETTERS[file.kind], (f" {name}", role), *_marks(file, flags, in_words=False)]
