"""A file as lines. Its mode and a missing last newline are lines too, so that they have authors like any other."""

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
    """A binary file or a link is one line, which changes as a whole."""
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
    mode = next((line.removeprefix(_MODE).decode() for line in lines if is_mode(line)), None)
    content = b"".join(line if is_text(line) else line[len(_WHOLE) : -1] for line in lines if _has_content(line))
    if cut := next((line[len(_CUT) : -1] for line in lines if is_cut(line)), None):
        content = content.removesuffix(cut if content.endswith(cut) else b"\n")
    return File(mode, content) if mode else None


def is_text(line: bytes) -> bool:
    return line.endswith(b"\n")


def is_mode(line: bytes) -> bool:
    return line.startswith(_MODE) and not is_text(line)


def is_cut(line: bytes) -> bool:
    return line.startswith(_CUT) and not is_text(line)


def _has_content(line: bytes) -> bool:
    return is_text(line) or line.startswith(_WHOLE)
