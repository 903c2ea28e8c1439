"""The numbered lines of a file's patch."""

import re
from typing import NamedTuple

from flybridge.model.diff import FileDiff

Place = tuple[str, int]  # a line's sign and its number: in the old file for a removed line, and else in the new
_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")


class PatchLine(NamedTuple):
    sign: str  # "+", "-" or " "
    number: int  # in the new file. A removed line has the number of the line that now stands there
    text: str
    old_number: int = 0

    @property
    def place(self) -> Place:
        if self.sign == "-":
            return self.sign, self.old_number
        return self.sign, self.number


class Hunk(NamedTuple):
    heading: str  # the line of code above it that git names
    lines: list[PatchLine]
    header: str = ""  # the whole `@@` line


def hunks_of(file: FileDiff) -> list[Hunk]:
    hunks: list[Hunk] = []
    number, old_number, is_in_hunk = 0, 0, False
    for text in file.patch.split("\n"):
        if header := _HEADER.match(text):
            old_number, number, is_in_hunk = max(1, int(header[1])), max(1, int(header[2])), True
            hunks.append(Hunk(header[3], [], text))
        elif text.startswith("diff --git "):
            is_in_hunk = False
        elif is_in_hunk and text[:1] in ("+", "-", " "):
            hunks[-1].lines.append(PatchLine(text[0], number, text[1:].removesuffix("\r"), old_number))
            if text[0] != "-":
                number += 1
            if text[0] != "+":
                old_number += 1
    return hunks


def changed_lines(file: FileDiff) -> list[PatchLine]:
    return [line for hunk in hunks_of(file) for line in hunk.lines if line.sign != " "]
