"""Changing a text line by line, as `sed` does."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from flybridge.edits.rewrite import Rewrite

_LONGEST_LINE = 2_000  # Python's patterns can take very long on a line on which sed's do not


def edited(text: str, rewrite: Rewrite) -> str:
    """Return the text after one line-by-line rewrite.

    The text is returned unchanged if the rewrite has a pattern and some line is very long.
    """
    if not text:
        return text
    lines = text.removesuffix("\n").split("\n")
    has_pattern = rewrite.old or any(isinstance(end, str) for end in rewrite.lines)
    if has_pattern and any(len(line) > _LONGEST_LINE for line in lines):
        return text
    result = []
    for line, is_chosen in zip(lines, _chosen(lines, rewrite.lines), strict=True):
        if not is_chosen:
            result.append(line)
        elif rewrite.kind == "pattern_in_lines":
            result.append(re.sub(rewrite.old, rewrite.new, line, count=rewrite.count))
        elif rewrite.kind == "after_lines":
            result += [line, rewrite.new]
        elif rewrite.kind == "before_lines":
            result += [rewrite.new, line]
    if result and text.endswith("\n"):
        return "\n".join(result) + "\n"
    return "\n".join(result)


def _chosen(lines: Sequence[str], ends: Sequence[int | str]) -> Iterator[bool]:
    """Yield for each line whether sed's addresses select it.

    `ends` has up to two addresses. Each is a pattern or a line number, with -1 for the last line.
    """

    def is_at(end: int | str, number: int) -> bool:
        if isinstance(end, str):
            return re.search(end, lines[number - 1]) is not None
        if end == -1:
            return number == len(lines)
        return number == end

    is_inside = False
    for number in range(1, len(lines) + 1):
        if is_inside:
            is_inside = not is_at(ends[1], number)
            yield True
        elif not ends or is_at(ends[0], number):
            is_inside = len(ends) == 2 and not (isinstance(ends[1], int) and 0 <= ends[1] <= number)
            yield True
        else:
            yield False
