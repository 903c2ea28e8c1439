"""The facts in a task's row: its tests and flags and, for a piece of work, a second line of columns."""

from collections.abc import Sequence
from typing import NamedTuple

from flybridge.model.card import Card
from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing.glyphs import TONE_ROLES
from flybridge_tui.dashboard.drawing.line import Line, fit, styled, width_of

_FATE_ROLES = {"committed": "muted", "undone": "faint", "discarded": "faint"}
_BRIEFLY = {"only some tests passed": "a subset passed", "partly committed": "part committed"}
_BRANCH_CELLS = 14  # the other columns get brief before a branch gets less than this


class Columns(NamedTuple):
    """The layout of the second lines, which is the same for all pieces in sight."""

    widths: Sequence[int] = ()  # without the branch, which takes the rest
    is_brief: bool = False

    @classmethod
    def fitting(cls, pieces: Sequence[Card], width: int) -> "Columns":
        roomy = _widths(pieces, is_brief=False)
        if not pieces or sum(cells + 2 for cells in roomy[:-1] if cells) + min(roomy[-1], _BRANCH_CELLS) <= width:
            return cls(roomy[:-1])
        return cls(_widths(pieces, is_brief=True)[:-1], is_brief=True)

    def line(self, piece: Card) -> Line:
        """Return a piece's facts side by side. A column that is empty in every row takes no room."""
        *cells, branch = cells_of(piece, is_brief=self.is_brief)
        gap = "  "
        if self.is_brief:
            gap = " "
        line: Line = []
        for cell, width in zip(cells, self.widths, strict=False):
            if width:
                line += [*fit(cell, width), (gap, "")]
        return [*line, *branch]


def cells_of(piece: Card, *, is_brief: bool = False) -> list[Line]:
    """Return a piece's tests, lines, files, what has become of its lines, and its branch."""
    files, fate = "", piece.fate
    if piece.files:
        files = counted(piece.files, "file")
    if piece.files and is_brief:
        files, fate = f"{piece.files:,}f", _BRIEFLY.get(fate, fate)
    return [
        tests(piece, is_brief=is_brief),
        lines_changed(piece),
        styled(files, "muted"),
        styled(fate, _FATE_ROLES.get(piece.fate, "")),
        styled(one_line(piece.branch), "violet"),
    ]


def tests(card: Card, *, is_brief: bool = False) -> Line:
    """Return the state of a task's tests. Work that has no lines left has none."""
    if card.fate in ("undone", "discarded") or (card.piece and not card.files and card.tests_tone == "quiet"):
        return []
    words = card.tests
    if is_brief:
        words = _BRIEFLY.get(words, words)
    return styled(words, TONE_ROLES[card.tests_tone])


def flags(card: Card) -> Line:
    if not card.flags or card.fate in ("undone", "discarded"):
        return []
    role = "warn"
    if card.tone == "bad":
        role = "bad"
    return [(f"⚑ {card.flags}", role)]


def lines_changed(card: Card) -> Line:
    if not card.files:
        return []
    return [(f"+{card.added:,}", "good"), (f" −{card.removed:,}", "bad")]


def _widths(pieces: Sequence[Card], *, is_brief: bool) -> list[int]:
    rows = [cells_of(piece, is_brief=is_brief) for piece in pieces]
    return [max(map(width_of, column)) for column in zip(*rows, strict=True)]
