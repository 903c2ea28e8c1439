"""A task's diff as numbered rows, unified and side by side."""

import re
from collections.abc import Sequence
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from flybridge.model.change_size import Rework
from flybridge.model.diff import FileDiff
from flybridge.model.evidence import TaskDiff
from flybridge.model.patch import mode_change, parts_of
from flybridge.model.work_evidence import Evidence, Flag

Kind = Literal["file", "hunk", "note", "flag", "same", "added", "removed"]
_Place = tuple[Kind, int | None, int | None]  # a row's kind and numbers, which tell it from the others of its file
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_EXCERPT_LINES = 3


class Row(NamedTuple):
    kind: Kind
    file: int  # an index into the diff's files
    text: str = ""
    old: int | None = None
    new: int | None = None
    partner: str | None = None  # the line that this one replaces, or is replaced by
    flag: Flag | None = None  # of a row of that kind, which has the numbers and the text of the line above it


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
    flags: Sequence[Sequence[Flag]]  # for each of the diff's files
    rework: Rework | None = None  # None for the whole tree, and in replay
    evidence: Evidence | None = None  # of an agent. A task's is in its record

    @classmethod
    def of(cls, subject: int | str, diff: TaskDiff, flags: Sequence[Sequence[Flag]] = ()) -> "DiffRows":
        flags = flags or [()] * len(diff.files)
        unified: list[Row] = []
        paired: list[Row] = []
        left: dict[int, Row] = {}
        for place, file in enumerate(diff.files):
            file_rows = rows_of(place, file)
            notes = _flag_rows(file_rows, flags[place])
            for is_change, run in groupby(file_rows, lambda row: row.kind in ("added", "removed")):
                rows = list(run)
                if not is_change:
                    rows = _with_notes(rows, notes)
                    unified += rows
                    paired += rows
                    continue
                removed, added = _paired_up(rows)
                unified += _with_notes(removed + added, notes)
                for old, new in zip_longest(removed, added):
                    if old and new:
                        left[len(paired)] = old
                    paired.append(new or old)
                    if notes:
                        paired += [note for row in (old, new) if row for note in notes.get(_place_of(row), ())]
        return cls(subject, diff, _layout(unified, {}), _layout(paired, left), flags)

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


def _flag_rows(rows: list[Row], flags: Sequence[Flag]) -> dict[_Place, list[Row]]:
    """Return a row for each flag of one file, by the place of the row below which it stands.

    A flag has a line number in the new file, which the lines removed there share with the line that follows them.
    It goes to the one that it quotes, or else to the last of them that changed. Without any, it goes to the heading.
    """
    if not flags:
        return {}
    changed: dict[int | None, list[Row]] = {}
    number = 1
    for row in rows:
        if row.kind == "hunk":
            number = max(1, row.new or 0)
        if row.kind in ("added", "removed"):
            changed.setdefault(number, []).append(row)
        if row.kind in ("added", "same"):
            number += 1
    notes: dict[_Place, list[Row]] = {}
    for flag in flags:
        candidates = changed.get(flag.line, rows[:1])
        quoted = (row for row in candidates if row.text.strip() and flag.text.endswith(" ".join(row.text.split())))
        line = next(quoted, candidates[-1])
        notes.setdefault(_place_of(line), []).append(line._replace(kind="flag", flag=flag))
    return notes


def _place_of(row: Row) -> _Place:
    return row.kind, row.old, row.new


def _with_notes(rows: list[Row], notes: dict[_Place, list[Row]]) -> list[Row]:
    if not notes:
        return rows
    return [one for row in rows for one in (row, *notes.get(_place_of(row), ()))]


def _paired_up(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Split a run of changed rows into the removed and the added, and make the nth of each the other's `partner`."""
    removed, added = [row for row in rows if row.kind == "removed"], [row for row in rows if row.kind == "added"]
    for place, (old, new) in enumerate(zip(removed, added, strict=False)):
        removed[place], added[place] = Row(*old[:5], new.text), Row(*new[:5], old.text)
    return removed, added


def _layout(rows: list[Row], left: dict[int, Row]) -> Layout:
    def starts(kind: Kind) -> list[int]:
        return [place for place, row in enumerate(rows) if row.kind == kind]

    return Layout(rows, left, starts("file"), starts("hunk"))
