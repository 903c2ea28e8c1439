"""The rows in which a file's patch is shown."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from flybridge.model.comment import Comment
from flybridge.model.diff import FileDiff
from flybridge.model.hunks import Hunk, PatchLine, Place, hunks_of
from flybridge.model.patch import mode_change
from flybridge.model.work_evidence import Flag

Kind = Literal["file", "hunk", "note", "fold", "flag", "comment", "end", "same", "added", "removed"]
NO_HUNK = -1
_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", " ": "same"}


class Row(NamedTuple):
    kind: Kind
    text: str = ""
    line: PatchLine | None = None  # also of a flag or a comment, which stands below that line
    hunk: int = NO_HUNK  # an index into the file's hunks
    partner: str | None = None  # the line that this one replaces, or is replaced by
    left: "Row | None" = None  # side by side: the removed line beside an added one
    part: tuple[int, int] | None = None  # the characters that this row shows of a line that is wrapped
    flag: Flag | None = None
    comment: Comment | None = None
    role: str = ""  # of a comment's text

    @property
    def is_code(self) -> bool:
        return self.kind in ("same", "added", "removed")

    @property
    def old(self) -> int | None:
        if self.line and self.line.sign != "+":
            return self.line.old_number
        return None

    @property
    def new(self) -> int | None:
        if self.line and self.line.sign != "-":
            return self.line.number
        return None

    @property
    def changes(self) -> list[Place]:
        """Return the changed lines that this row shows: none, one, or two side by side."""
        halves = (row for row in (self.left, self) if row and row.kind in ("added", "removed"))
        return [row.line.place for row in halves if row.line]


def rows_of(file: FileDiff) -> list[Row]:
    """Return all that stands below a file's heading: any notes, and its hunks."""
    hunks = hunks_of(file)
    rows = notes_on(file, hunks)
    for index, hunk in enumerate(hunks):
        rows += [Row("hunk", hunk.header, hunk=index), *code_rows(hunk.lines, index)]
    return rows


def notes_on(file: FileDiff, hunks: Sequence[Hunk]) -> list[Row]:
    notes = []
    if change := mode_change(file):
        notes.append(f"Was {change[0]}, is now {change[1]}.")
    if file.listed_only and file.cause:
        notes.append(f"Listed only: {file.cause}.")
    elif file.listed_only:
        notes.append("Binary or too large: listed only.")
    if not notes and not hunks:
        notes.append("No lines changed.")
    return [Row("note", note) for note in notes]


def code_rows(lines: Sequence[PatchLine], hunk: int) -> list[Row]:
    """Return a row for each line. In a run of changes, the nth removed and the nth added line are partners."""
    partners: dict[Place, str] = {}
    for _, group in groupby(lines, lambda line: line.sign == " "):
        run = list(group)
        removed, added = (line for line in run if line.sign == "-"), (line for line in run if line.sign == "+")
        for old, new in zip(removed, added, strict=False):
            partners[old.place], partners[new.place] = new.text, old.text
    return [Row(_KINDS[line.sign], line.text, line, hunk, partners.get(line.place)) for line in lines]
