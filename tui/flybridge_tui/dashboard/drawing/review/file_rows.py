"""Choosing the rows of one file: folding what is seen, adding flags and comments, pairing sides and wrapping."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from flybridge.model.hunks import Place
from flybridge.model.wording import counted
from flybridge_tui.dashboard.drawing.code import displayable
from flybridge_tui.dashboard.drawing.line import wrapped
from flybridge_tui.dashboard.state.review.file_progress import FileProgress, Placed
from flybridge_tui.dashboard.state.review.rows import NO_HUNK, Row
from flybridge_tui.dashboard.state.review.shown_file import ShownFile

COMMENT_INDENT = 6
INITIALS = 3  # cells for an author where there is little room
_WIDE = 84
_NEAR = 3  # rows on each side of an unseen line or a comment that stay in sight
_LEAST_FOLDED = 4
_AUTHOR_CELLS = 12
_LONGEST_WORD = 16  # that is kept whole when a line is wrapped
_FATES = {
    "unchanged": "these lines are unchanged",
    "changed_nearby": "these lines are unchanged, but some near them are not",
    "changed": "the lines have changed since",
    "gone": "the lines are no longer in the diff",
}
_FATES_OF_A_FILE = {"unchanged": "the file is unchanged", "changed": "the file has changed since", "gone": "taken back"}


class Options(NamedTuple):
    width: int = 80
    is_side_by_side: bool = False
    shows_seen: bool = False


class Margins(NamedTuple):
    """The widths of what stands before a line of code."""

    author: int
    digits: int
    has_both_numbers: bool  # a narrow panel has only the new one, or the old one of a removed line

    @classmethod
    def of(cls, file: ShownFile, width: int) -> "Margins":
        """Only a file with several authors names one on each line. A doubt about the only one takes a cell."""
        numbers = [number for row in file.rows[-1:] for number in (row.old, row.new) if number]
        author = int(any(span.likely or " or " in span.by for span in file.entry.spans))
        if len(file.authors) + file.has_unknown_author > 1:
            most = _AUTHOR_CELLS if width >= _WIDE else INITIALS
            author = min(max(map(len, ("unknown", *file.authors))), most) + 1
        return cls(author, max(3, len(str(max([len(file.text or ()), *numbers])))), width >= _WIDE)

    @property
    def cells(self) -> int:
        numbers = 2 if self.has_both_numbers else 1
        return self.author + numbers * (self.digits + 1) + 2


def rows_for(progress: FileProgress, options: Options) -> list[Row]:
    file = progress.file
    heading = Row("file", file.path)
    if progress.is_folded(shows_seen=options.shows_seen):
        return [heading, *(Row("flag", flag.text, flag=flag) for flag in file.flags if progress.unseen)]
    rows = list(_in_sight(progress, options))
    if options.is_side_by_side:
        rows = list(_paired(rows))
    else:
        rows = _wrapped(rows, max(16, options.width - Margins.of(file, options.width).cells))
    if file.flags or progress.comments:
        rows = list(_with_remarks(progress, rows, options.width))
    return [heading, *_remarks_below(progress, None, heading, options.width), *file.notes, *rows]


def comment_rows(placed: Placed, above: Row, width: int) -> list[Row]:
    """Return a comment's rows: to whom it goes and what became of its lines, and then its text."""
    comment, width = placed.comment, width - COMMENT_INDENT - 2
    title, role = f"✎ draft for {comment.author}", "bold warn"
    if comment.sent_to:
        title, role = f"✉ sent to {comment.sent_to}", "bold teal"
    if placed.below is None and (comment.anchor.label or placed.fate == "gone"):
        title += f" on {comment.anchor.where}"
    elif comment.anchor.size > 1:
        title += f" on {comment.anchor.size} lines"
    if placed.fate and (comment.sent_to or placed.fate in ("changed", "gone")):
        fates = _FATES if comment.anchor.label else _FATES_OF_A_FILE
        title += f" · {fates[placed.fate]}"
    texts = [(text, role) for *_, (text, _) in wrapped(title, width)]
    if placed.fate in ("changed", "gone"):
        texts += [(f"was {displayable(line)}", "faint") for line in comment.anchor.quote]
    texts += [(text, "") for *_, (text, _) in wrapped(comment.text, width)]
    return [Row("comment", text, above.line, above.hunk, comment=comment, role=role) for text, role in texts]


def _in_sight(progress: FileProgress, options: Options) -> Iterator[Row]:
    """Yield the rows of code that are shown, each hunk's header, and a row in place of seen lines that are folded."""
    file = progress.file
    rows = file.rows
    if progress.comments or progress.revealed:
        rows = file.rows_in_context
    shown, headed = _indexes_in_sight(progress, rows, options), {NO_HUNK}
    for is_shown, group in groupby(range(len(rows)), shown.__contains__):
        run = [rows[index] for index in group]
        lead: list[Row] = []  # lines above a hunk, which go below its header
        for hunk, same_hunk in groupby(run, lambda row: row.hunk):
            own = list(same_hunk)
            if hunk not in headed:
                headed.add(hunk)
                yield Row("hunk", file.hunks[hunk].header, hunk=hunk)
            if is_shown and hunk == NO_HUNK and own[0] is run[0]:
                lead = own
            elif is_shown:
                yield from (*lead, *own)
                lead = []
            elif hunk != NO_HUNK and len(own) < len(file.hunks[hunk].lines):
                yield Row("fold", f"{counted(len(own), 'line')} that you have seen", hunk=hunk)
        if lead:
            yield from (Row("note", "⋯"), *lead)


def _indexes_in_sight(progress: FileProgress, rows: Sequence[Row], options: Options) -> set[int] | range:
    if rows is progress.file.rows and (options.shows_seen or not progress.is_begun):
        return range(len(rows))
    commented = {placed.below: placed.comment.anchor.size for placed in progress.comments}
    shown: set[int] = set()
    for index, row in enumerate(rows):
        place = row.line.place if row.line else None
        if place in commented:
            shown.update(range(index - commented[place] + 1 - _NEAR, index + _NEAR + 1))
        if place in progress.unseen:
            shown.update(range(index - _NEAR, index + _NEAR + 1))
        elif row.hunk == NO_HUNK:
            if row.new in progress.revealed:
                shown.add(index)
        elif options.shows_seen or row.hunk in progress.unfolded_hunks:
            shown.add(index)
    for (hunk, is_shown), group in groupby(range(len(rows)), lambda index: (rows[index].hunk, index in shown)):
        run = list(group)
        if is_shown or hunk == NO_HUNK or len(run) == len(progress.file.hunks[hunk].lines):
            continue
        if len(run) < _LEAST_FOLDED or not any(rows[index].changes for index in run):
            shown.update(run)  # folding this part of a hunk would spare nothing
    return shown


def _paired(rows: Sequence[Row]) -> Iterator[Row]:
    for is_change, group in groupby(rows, lambda row: row.kind in ("added", "removed")):
        run = list(group)
        if not is_change:
            yield from run
            continue
        removed, added = (row for row in run if row.kind == "removed"), (row for row in run if row.kind == "added")
        for old, new in zip_longest(removed, added):
            if old and new:
                yield new._replace(left=old)
            else:
                yield new or old


def _wrapped(rows: Sequence[Row], cells: int) -> list[Row]:
    wrapped_rows = []
    for row in rows:
        text = row.text
        if (len(text) <= cells and text.isascii() and "\t" not in text) or not row.is_code:
            wrapped_rows.append(row)
            continue
        wrapped_rows += [row._replace(part=part) for part in _parts_of(displayable(text), cells)]
    return wrapped_rows


def _parts_of(text: str, cells: int) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each row of a long line. A row ends after a space, if one is near its end."""
    start = 0
    while cell_len(text[start:]) > cells:
        end = start + len(chop_cells(text[start : start + cells], cells)[0])
        if (space := text.rfind(" ", max(start, end - _LONGEST_WORD), end)) > start:
            end = space + 1
        yield start, end
        start = end
    yield start, len(text)


def _with_remarks(progress: FileProgress, rows: Sequence[Row], width: int) -> Iterator[Row]:
    """Yield the rows, with the flags and the comments on each line below that line's last row."""
    for row, following in zip_longest(rows, rows[1:]):
        yield row
        if row.line and not (following and following.line is row.line):
            for half in (row.left, row):
                if half and half.line:
                    yield from _remarks_below(progress, half.line.place, half, width)


def _remarks_below(progress: FileProgress, place: Place | None, row: Row, width: int) -> Iterator[Row]:
    for flag in progress.file.flags_below.get(place, ()):
        yield Row("flag", flag.text, row.line, row.hunk, flag=flag)
    for placed in progress.comments:
        if placed.below == place:
            yield from comment_rows(placed, row, width)
