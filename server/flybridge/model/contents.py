"""Converting between a file and a list of lines.

The file's mode and a missing last newline become marker lines, so that they have authors like any other line.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

LINK = "120000"
_SNIFFED_BYTES = 8000  # git calls a file binary if it has a NUL among these
_MODE, _CUT, _WHOLE = b"mode ", b"cut ", b"whole "  # unlike a real line, none of these ends with a newline


class File(NamedTuple):
    mode: str
    content: bytes


def lines_of(file: File | None) -> list[bytes]:
    """Split a file into lines, with a marker line for its mode first. Empty if there is no file.

    The content of a binary file or a symlink is a single line, which changes as a whole.
    """
    if file is None:
        return []
    mode, content = _MODE + file.mode.encode(), file.content
    if file.mode == LINK or b"\0" in content[:_SNIFFED_BYTES]:
        return [mode, _WHOLE + content + b"."]
    if not content or content.endswith(b"\n"):
        return [mode, *re.findall(rb"[^\n]*\n", content)]
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    return [mode, *re.findall(rb"[^\n]*\n", content + newline), _CUT + newline + b"."]


def file_of(lines: Sequence[bytes]) -> File | None:
    """Rebuild a file from the lines that `lines_of` makes. None if there is no mode line, which means no file."""
    mode = next((line.removeprefix(_MODE).decode() for line in lines if is_mode(line)), None)
    if not mode:
        return None
    pieces = []
    for line in lines:
        if is_text(line):
            pieces.append(line)
        elif line.startswith(_WHOLE):
            pieces.append(line[len(_WHOLE) : -1])
    content = b"".join(pieces)
    if added_newline := next((line[len(_CUT) : -1] for line in lines if is_cut(line)), None):
        if not content.endswith(added_newline):
            added_newline = b"\n"
        content = content.removesuffix(added_newline)
    return File(mode, content)


def with_line_endings_of(like: bytes, content: bytes) -> bytes:
    """Return the content with the line endings of `like`.

    A line that `like` has too gets the ending that it has there. Any other line gets the most common ending in `like`.
    """
    if b"\r" not in like and b"\r" not in content:
        return content
    known = {line.removesuffix(b"\r"): line for line in like.split(b"\n")[:-1]}
    is_mostly_crlf = 2 * like.count(b"\r\n") > like.count(b"\n")
    usual = b"\r" if is_mostly_crlf else b""
    *lines, last = content.split(b"\n")
    bare = (line.removesuffix(b"\r") for line in lines)
    return b"\n".join([*(known.get(line, line + usual) for line in bare), last])


def is_text(line: bytes) -> bool:
    """True if this is a real line of text, and not a marker line."""
    return line.endswith(b"\n")


def is_mode(line: bytes) -> bool:
    """True if this is the marker line that holds the file's mode."""
    return line.startswith(_MODE) and not is_text(line)


def is_cut(line: bytes) -> bool:
    """True if this is the marker line which says that the file has no last newline."""
    return line.startswith(_CUT) and not is_text(line)
