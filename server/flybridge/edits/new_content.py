"""Working out a file's content after the steps that a tool call spelled out."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from flybridge.edits.rewrite import Rewrite


def rewritten(content: bytes | None, rewrites: Sequence[Rewrite], newline: bytes = b"\n") -> bytes | None:
    """Return the content after these rewrites. None stands for no file.

    A rewrite whose old text is not found does nothing. `newline` is the line ending that the rewrites' texts are given.
    """
    hunks_end = 0
    for rewrite in rewrites:
        old, new = _as_bytes(rewrite.old, newline), _as_bytes(rewrite.new, newline)
        if rewrite.kind == "whole":
            content = new
        elif rewrite.kind == "append":
            content = (content or b"") + new
        elif rewrite.kind == "delete" or content is None:
            content = None
        elif rewrite.kind == "first":
            content = content.replace(old, new, 1)
        elif rewrite.kind == "every":
            content = content.replace(old, new)
        elif rewrite.kind == "hunk":
            content, hunks_end = _with_hunk(content, old, new, hunks_end, newline)
        else:
            content = _with_pattern(content, rewrite)
    return content


def _with_pattern(content: bytes, rewrite: Rewrite) -> bytes:
    """Return the content after a regex or line-by-line rewrite. A pattern that Python rejects does nothing."""
    import warnings

    from flybridge.edits import line_edits

    text = content.decode(errors="surrogateescape")
    try:
        with warnings.catch_warnings(action="ignore"):  # otherwise an odd pattern is reported on stderr
            if rewrite.kind == "pattern":
                return _as_bytes(re.sub(rewrite.old, rewrite.new, text, count=rewrite.count), b"\n")
            return _as_bytes(line_edits.edited(text, rewrite), b"\n")
    except (re.error, IndexError, OverflowError):
        return content


def _with_hunk(content: bytes, old: bytes, new: bytes, start: int, newline: bytes) -> tuple[bytes, int]:
    """Replace the first whole lines that match `old` from offset `start` on.

    Returns the new content and the offset after the replacement, or `start` if nothing matched.
    """
    if content and not content.endswith(b"\n"):
        content += newline
    place = (b"\n" + content).find(b"\n" + old, start)
    if place < 0:
        return content, start
    return content[:place] + new + content[place + len(old) :], place + len(new)


def _as_bytes(text: str, newline: bytes) -> bytes:
    try:
        content = text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # JSON can hold half of a surrogate pair
        content = text.encode(errors="replace")
    if newline == b"\n":
        return content
    return content.replace(b"\r\n", b"\n").replace(b"\n", newline)
