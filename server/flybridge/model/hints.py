"""What a tool call says about its changes, as checksums, since a call's text is never stored.

Hooks use this around every edit, so it imports only what `json` has loaded, and `zlib`.
"""

import re
import zlib

Marks = list[list[int]]  # the checksums of a text's lines; then the length and checksum of its first and of its last
_MOST_NAMES = 2_000
_SHORTEST_PIECE = 3


def marks_of(texts: list[str]) -> Marks:
    """A replacement may begin and end inside a line, so its ends are looked for inside lines too."""
    split = [[line.strip() for line in text.encode(errors="replace").splitlines()] for text in texts if text]
    ends = {line for lines in split for line in (lines[0], lines[-1]) if len(line) >= _SHORTEST_PIECE}
    whole = sorted({zlib.crc32(line) for lines in split for line in lines})
    return [whole, *([len(line), zlib.crc32(line)] for line in sorted(ends))]


def likeness(marks: Marks, line: bytes) -> int:
    """2 if the text has this line, 1 if it has a part of it, else 0."""
    whole, *ends = marks
    if zlib.crc32(line := line.strip()) in whole:
        return 2
    return any(
        zlib.crc32(line[start : start + length]) == checksum
        for length, checksum in ends
        for start in range(min(len(line), 2_000) - length + 1)
    )


def names_in(text: str) -> list[int]:
    return sorted({name_of(word) for word in re.findall(r"[\w.@+-]+", text)[:_MOST_NAMES]})


def name_of(path: str) -> int:
    return zlib.crc32(re.split(r"[^\w.@+-]", path)[-1].encode(errors="replace"))
