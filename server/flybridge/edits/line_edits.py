"""Changing a text line by line, as `sed` does."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from flybridge.edits.rewrite import Rewrite

_LONGEST_LINE = 2_000  # Python's patterns can take very long on a line on which sed's do not


def edited(text: str, rewrite: Rewrite) -> str:
    """Return the text after one step. It stays as it is if a pattern would meet a very long line."""
    lines = text.removesuffix("\n").split("\n") if text else []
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
    return "\n".join(result) + ("\n" if result and text.endswith("\n") else "")


def _chosen(lines: Sequence[str], ends: Sequence[int | str]) -> Iterator[bool]:
    """Yield for each line whether it lies between the ends. An end is a pattern, or a number, with -1 for the last."""

    def is_at(end: int | str, number: int) -> bool:
        if isinstance(end, str):
            return re.search(end, lines[number - 1]) is not None
        return number == (len(lines) if end == -1 else end)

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
