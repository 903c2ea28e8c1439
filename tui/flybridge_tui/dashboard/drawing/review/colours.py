"""The syntax colours of a file's lines where they stand, so that a string of several lines is coloured as one."""

from itertools import groupby

from flybridge.model.hunks import Place
from flybridge_tui.dashboard.drawing.code import Colours, colours_of, displayable
from flybridge_tui.dashboard.state.review.rows import Row
from flybridge_tui.dashboard.state.review.shown_file import ShownFile

_MOST_LINES = 10_000
_LONGEST = 500  # characters in a line. Some lexers take very long over more


def colours_in(file: ShownFile) -> dict[Place, Colours]:
    """Return the colours of the file's lines, which is slow. Without the rest of the file, each hunk is alone."""
    passages = [file.rows_in_context]
    if file.text is None or len(file.text) > _MOST_LINES:
        passages = [list(rows) for _, rows in groupby(file.rows, lambda row: row.hunk)]
    colours: dict[Place, Colours] = {}
    for rows in passages:
        if len(rows) <= _MOST_LINES and all(len(row.text) <= _LONGEST for row in rows):
            if any(row.kind == "removed" for row in rows):
                colours |= _of_one_side(file.path, [row for row in rows if row.kind != "added"])
            colours |= _of_one_side(file.path, [row for row in rows if row.kind != "removed"])
    return colours


def _of_one_side(path: str, rows: list[Row]) -> dict[Place, Colours]:
    colours = colours_of(path, [displayable(row.text) for row in rows])
    return {row.line.place: own for row, own in zip(rows, colours, strict=True) if row.line}
