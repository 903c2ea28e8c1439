"""A task's diff as numbered rows, unified and side by side."""

import re
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from flybridge.model.diff import FileDiff
from flybridge.model.evidence import TaskDiff
from flybridge.model.patch import mode_change, parts_of

Kind = Literal["file", "hunk", "note", "same", "added", "removed"]
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_EXCERPT_LINES = 3


class Row(NamedTuple):
    kind: Kind
    file: int  # an index into the diff's files
    text: str = ""
    old: int | None = None
    new: int | None = None
    partner: str | None = None  # the line that this one replaces, or is replaced by


class Layout(NamedTuple):
    rows: list[Row]  # side by side: the right half, or the left where the right is empty
    left: dict[int, Row]  # side by side: the removed line beside an added one
    files: list[int]  # the rows at which files start
    hunks: list[int]


class DiffRows(NamedTuple):
    subject: int | str  # a task's id, an agent's name, or WHOLE_TREE
    diff: TaskDiff
    unified: Layout
    side_by_side: Layout

    @classmethod
    def of(cls, subject: int | str, diff: TaskDiff) -> "DiffRows":
        unified: list[Row] = []
        paired: list[Row] = []
        left: dict[int, Row] = {}
        for place, file in enumerate(diff.files):
            for is_change, run in groupby(rows_of(place, file), lambda row: row.kind in ("added", "removed")):
                rows = list(run)
                if not is_change:
                    unified += rows
                    paired += rows
                    continue
                removed, added = _paired_up(rows)
                unified += removed + added
                for old, new in zip_longest(removed, added):
                    if old and new:
                        left[len(paired)] = old
                    paired.append(new or old)
        return cls(subject, diff, _layout(unified, {}), _layout(paired, left))

    def excerpt(self, row: Row) -> str:
        """Return the row and its neighbours in the same hunk as patch text. Empty if the row is in no hunk."""
        rows = self.unified.rows
        place = rows.index(row)
        start = max(
            (hunk for hunk in self.unified.hunks if hunk <= place and rows[hunk].file == row.file), default=None
        )
        if start is None:
            return ""
        end = min((other for other in self.unified.hunks + self.unified.files if other > place), default=len(rows))
        near = rows[max(start + 1, place - _EXCERPT_LINES) : min(end, place + _EXCERPT_LINES + 1)]
        signs = {"added": "+", "removed": "-", "same": " "}
        return "\n".join([rows[start].text[:200], *(signs[r.kind] + r.text[:200] for r in near if r.kind in signs)])


def rows_of(place: int, file: FileDiff) -> list[Row]:
    """Return one file's rows: its heading, any notes, and its hunks. `place` is the file's index in the diff."""
    rows = [Row("file", place, file.path)]
    if change := mode_change(file):
        rows.append(Row("note", place, f"Was {change[0]}, is now {change[1]}."))
    if file.listed_only and file.cause:
        rows.append(Row("note", place, f"Listed only: {file.cause}."))
    elif file.listed_only:
        rows.append(Row("note", place, "Binary or too large: listed only."))
    for part in parts_of(file):
        rows += _hunk_rows(place, part)
    if len(rows) == 1:
        rows.append(Row("note", place, "No lines changed."))
    return rows


def _hunk_rows(place: int, file: FileDiff) -> list[Row]:
    rows = []
    old = new = 0
    _, at, hunks = file.patch.partition("\n@@")
    for line in (at[1:] + hunks).split("\n"):
        sign, text = line[:1], line[1:]
        if sign == "+":
            rows.append(Row("added", place, text, None, new))
            new += 1
        elif sign == "-":
            rows.append(Row("removed", place, text, old, None))
            old += 1
        elif sign == " ":
            rows.append(Row("same", place, text, old, new))
            old, new = old + 1, new + 1
        elif start := _HUNK.match(line):
            old, new = int(start[1]), int(start[2])
            rows.append(Row("hunk", place, line, old, new))
    return rows


def _paired_up(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Split a run of changed rows into the removed and the added, and make the nth of each the other's `partner`."""
    removed, added = [row for row in rows if row.kind == "removed"], [row for row in rows if row.kind == "added"]
    for place, (old, new) in enumerate(zip(removed, added, strict=False)):
        removed[place], added[place] = Row(*old[:-1], new.text), Row(*new[:-1], old.text)
    return removed, added


def _layout(rows: list[Row], left: dict[int, Row]) -> Layout:
    def starts(kind: Kind) -> list[int]:
        return [place for place, row in enumerate(rows) if row.kind == kind]

    return Layout(rows, left, starts("file"), starts("hunk"))
