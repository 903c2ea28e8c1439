"""The rows of a file's patch, and the file's text with only some of them applied or taken back."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from flybridge.model.diff import FileDiff

Key = tuple[str, int]  # a changed line, as `PickedFile` names it

_HEADER = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Row(NamedTuple):
    """A line of a patch. On a side that lacks it, it has the number of the next line there."""

    sign: str  # "+", "-" or " "
    text: bytes  # without its line ending
    old: int
    new: int
    hunk: int

    @property
    def key(self) -> Key:
        if self.sign == "-":
            return self.sign, self.old
        return self.sign, self.new


def rows_of(file: FileDiff) -> list[Row]:
    rows: list[Row] = []
    old = new = hunk = 0
    is_in_hunk = False
    for line in file.as_bytes().split(b"\n"):
        sign = line[:1].decode(errors="replace")
        if header := _HEADER.match(line):
            old, new = _first_number(header[1], header[2]), _first_number(header[3], header[4])
            hunk, is_in_hunk = hunk + 1, True
        elif line.startswith(b"diff --git "):
            is_in_hunk = False
        elif is_in_hunk and sign in ("+", "-", " "):
            rows.append(Row(sign, line[1:].removesuffix(b"\r"), old, new, hunk))
            if sign != "+":
                old += 1
            if sign != "-":
                new += 1
    return rows


def _first_number(start: bytes, count: bytes | None) -> int:
    if count == b"0":  # git then gives the line before
        return int(start) + 1
    return int(start)


def changed_keys(rows: Sequence[Row]) -> set[Key]:
    return {row.key for row in rows if row.sign != " "}


def describes(rows: Sequence[Row], old: bytes, new: bytes) -> bool:
    """True if each row stands at its number in these contents. It does not if a filter of git's takes lines out."""
    old_lines, new_lines = ([line.removesuffix(b"\r") for line in content.split(b"\n")] for content in (old, new))
    for row in rows:
        if row.sign != "+" and old_lines[row.old - 1 : row.old] != [row.text]:
            return False
        if row.sign != "-" and new_lines[row.new - 1 : row.new] != [row.text]:
            return False
    return True


def with_only(rows: Sequence[Row], picked: Collection[Key], old: bytes, new: bytes) -> bytes:
    """Return the old content with the picked changes made."""
    new_lines, pieces = _lines(new), _Pieces(old)
    for row in rows:
        if row.sign == "-" and row.key in picked:
            pieces.leave_out(row.old)
        elif row.sign == "+" and row.key in picked:
            pieces.put_before(row.old, new_lines[row.new - 1])
    return pieces.joined()


def without(rows: Sequence[Row], picked: Collection[Key], old: bytes, new: bytes) -> bytes:
    """Return the new content with the picked changes taken back."""
    old_lines, pieces = _lines(old), _Pieces(new)
    for row in rows:
        if row.sign == "+" and row.key in picked:
            pieces.leave_out(row.new)
        elif row.sign == "-" and row.key in picked:
            pieces.put_before(row.new, old_lines[row.old - 1])
    return pieces.joined()


def _lines(content: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


class _Pieces:
    """A content that is changed from top to bottom. Lines are named by their numbers before any change."""

    def __init__(self, content: bytes) -> None:
        self._lines, self._copied = _lines(content), 0
        self._result: list[bytes] = []

    def leave_out(self, number: int) -> None:
        self._copy_up_to(number)
        self._copied = number

    def put_before(self, number: int, line: bytes) -> None:
        self._copy_up_to(number)
        self._result.append(line)

    def joined(self) -> bytes:
        """Return the content. A line that lacked its newline gets one if it is no longer the last."""
        lines = self._result + self._lines[self._copied :]
        newline = b"\n"
        if any(line.endswith(b"\r\n") for line in lines):
            newline = b"\r\n"
        for place, line in enumerate(lines[:-1]):
            if not line.endswith(b"\n"):
                lines[place] = line + newline
        return b"".join(lines)

    def _copy_up_to(self, number: int) -> None:
        self._result += self._lines[self._copied : number - 1]
        self._copied = max(self._copied, number - 1)
