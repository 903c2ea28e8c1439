"""The second line of a piece of work's row: its size, what has become of its lines, and its branch, in columns."""

from collections.abc import Sequence

from flybridge.model.card import Card
from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing.line import Line, fit, styled, width_of

_GAP = "  "
_FATE_ROLES = {"committed": "muted", "undone": "faint", "discarded": "faint"}


def cells_of(card: Card) -> list[Line]:
    """Return a piece's facts, one for each column."""
    files = ""
    if card.files:
        files = counted(card.files, "file")
    return [
        lines_changed(card),
        styled(files, "muted"),
        styled(card.fate, _FATE_ROLES.get(card.fate, "")),
        styled(one_line(card.branch), "violet"),
    ]


def lines_changed(card: Card) -> Line:
    if not card.files:
        return []
    return [(f"+{card.added:,}", "good"), (f" −{card.removed:,}", "bad")]


def column_widths(rows: Sequence[list[Line]]) -> list[int]:
    """Return the width of each column, which is that of its widest cell."""
    return [max(map(width_of, column)) for column in zip(*rows, strict=True)]


def in_columns(cells: list[Line], widths: Sequence[int]) -> Line:
    """Return the cells side by side. A column that is empty in every row takes no room."""
    line: Line = []
    for cell, width in zip(cells[:-1], widths, strict=False):
        if width:
            line += [*fit(cell, width), (_GAP, "")]
    return [*line, *cells[-1]]
