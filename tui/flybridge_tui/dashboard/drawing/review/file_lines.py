"""Drawing one row of a file under review."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from flybridge.model.hunks import Place
from flybridge.model.wording import listing, one_line
from flybridge_tui.dashboard.drawing import evidence
from flybridge_tui.dashboard.drawing.code import LONGEST, Colours, code
from flybridge_tui.dashboard.drawing.line import Line, between, fit, spread, tinted, width_of
from flybridge_tui.dashboard.drawing.patches import code_line, heading
from flybridge_tui.dashboard.drawing.review.file_rows import COMMENT_INDENT, INITIALS, Margins
from flybridge_tui.dashboard.state.review.file_progress import FileProgress
from flybridge_tui.dashboard.state.review.rows import Row
from flybridge_tui.dashboard.state.review.shown_file import ShownFile, name_in

_AUTHOR_ROLES = ("teal", "violet", "accent", "good")
_SIZE_CELLS = 18  # of a heading: its letter, its figures and its gaps


class Look(NamedTuple):
    """How the rows are drawn at the moment."""

    width: int
    authors: Sequence[str]  # of the whole diff, each of whom has a colour
    colours: Mapping[Place, Colours]
    is_side_by_side: bool
    shift: int  # characters that are scrolled off to the left
    searched: re.Pattern[str] | None


def line_of(progress: FileProgress, row: Row, look: Look) -> Line:
    file = progress.file
    if row.kind == "file":
        return file_heading(progress, look)
    if row.flag:
        return [(" " * COMMENT_INDENT, ""), *evidence.flag_note(row.flag)]
    if row.kind == "hunk" and row.hunk not in progress.unseen_hunks:
        return spread([(one_line(row.text), "faint")], [("✔ seen", "good")], look.width)
    if row.kind == "fold":
        return [(" " * COMMENT_INDENT, ""), ("✔ ", "good"), (row.text, "faint")]
    if not row.is_code:
        return plain_line(row)
    margins = Margins.of(file, look.width)
    if not look.is_side_by_side:
        numbers = (row.old, row.new) if margins.has_both_numbers else (row.new or row.old,)
        return _code(progress, row, numbers, margins, look)
    old = row.left
    if not old and row.kind != "added":
        old = row
    half = (look.width - 1) // 2
    left, right = fit([], half), []
    if old:
        left = _code(progress, old, (old.old,), margins, look._replace(width=half))
    if row.new:
        right = _code(progress, row, (row.new,), margins, look._replace(width=look.width - 1 - half))
    return [*left, ("│", "faint"), *right]


def plain_line(row: Row) -> Line:
    """Return a row that needs no file to be drawn: a comment's, a note or a hunk's header."""
    if row.comment:
        role = "teal" if row.comment.sent_to else "warn"
        return [(" " * COMMENT_INDENT, ""), ("┃ ", role), (row.text, row.role)]
    return [(one_line(row.text), "faint")]


def file_heading(progress: FileProgress, look: Look) -> Line:
    file, facts = progress.file, marks(progress.file, in_words=True)
    if file.is_generated:
        facts.append((" generated", "muted"))
    if not progress.unseen:
        facts.append((" ✔ seen", "good"))
    if file.authors:
        names = one_line(
            listing(file.authors, 2), max(8, look.width - cell_len(file.path) - width_of(facts) - _SIZE_CELLS)
        )
        facts.append((f"  {names}", role_of_authors(file, look.authors)))
    return heading(file.entry, facts, look.width)


def marks(file: ShownFile, *, in_words: bool) -> Line:
    found, entry = [], file.entry
    if file.flags:
        found.append(("⚑", f" {len(file.flags)}", evidence.role_of(file.flags)))
    if entry.out_of_scope:
        found.append(("⚠", " out of scope", "warn"))
    if entry.shared:
        words = " uncertain" if entry.spans else " shared"
        found.append(("⇄", words, "violet"))
    if entry.likely:
        found.append(("~", " likely", "violet"))
    if in_words:
        return [(f" {glyph}{words}", role) for glyph, words, role in found]
    return [(f" {glyph}", role) for glyph, _, role in found]


def short_name(name: str, cells: int) -> str:
    """Return an author's name in so many cells. In very few, a name of several words gives its initials."""
    words = re.findall(r"[^\W_]+", one_line(name))
    if cells > INITIALS or len(name) <= cells:
        return one_line(name, max(2, cells))
    if len(words) > 1:
        return "".join(word[0] for word in [*words[: cells - 1], *words[cells - 1 :][-1:]])
    return one_line(name)[:cells]


def role_of_authors(file: ShownFile, everyone: Sequence[str]) -> str:
    if len(file.authors) == 1:
        return _role_of(file.authors[0], everyone)
    return "muted"


def _role_of(author: str, everyone: Sequence[str]) -> str:
    if " or " in author:
        return "warn"
    if author == "you" or author not in everyone:
        return "bold"
    return _AUTHOR_ROLES[everyone.index(author) % len(_AUTHOR_ROLES)]


def _code(progress: FileProgress, row: Row, numbers: tuple[int | None, ...], margins: Margins, look: Look) -> Line:
    assert row.line
    file, place = progress.file, row.line.place
    is_seen = place not in progress.unseen
    text = code(file.path, row.text, None if is_seen else row.partner, f"{row.kind}-word", look.colours.get(place))
    if look.searched:
        text = _with_matches(text, look.searched)
    start, end = row.part or (look.shift, LONGEST * 4)
    if row.part and start:
        margin = [(" " * (margins.cells - 2), "")]
    else:
        figures = "".join(f"{number or '':>{margins.digits}} " for number in numbers)
        margin = [*_author_margin(file, row, margins.author, look.authors), (figures, "faint")]
    return code_line(row, margin, between(text, start, end), look.width, is_seen=is_seen)


def _author_margin(file: ShownFile, row: Row, cells: int, everyone: Sequence[str]) -> Line:
    """Return the margin that names a line's author, and ends in a mark if that is only likely or is uncertain."""
    if not cells or not row.line or row.kind == "same":
        return [(" " * cells, "")]
    if not (span := file.author_at(row.line.place)):
        return fit([("unknown" if cells > INITIALS + 1 else "?", "faint")], cells)
    name, mark = name_in(span.by), " "
    if " or " in name:
        mark = "?"
    elif span.likely:
        mark = "~"
    return [*fit([(short_name(name, cells - 1), _role_of(name, everyone))], cells - 1), (mark, "violet")]


def _with_matches(line: Line, searched: re.Pattern[str]) -> Line:
    text = "".join(part for part, _ in line)
    marked, end = [], 0
    for match in searched.finditer(text):
        marked += [*between(line, end, match.start()), *tinted([(match[0], "")], "warn reverse")]
        end = match.end()
    return marked + between(line, end, len(text))
