"""A comment on some lines of a diff, and finding those lines again after the file has changed."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple
from zlib import crc32

from flybridge.masking import masked
from flybridge.model.hunks import PatchLine
from flybridge.model.limits import Time
from flybridge.model.record import Value
from flybridge.model.wording import inert

Fate = Literal["unchanged", "changed", "gone"]
_AROUND = 3
_MOST_QUOTED, _LONGEST_QUOTE = 8, 160
_FURTHEST = 40  # rows from its neighbours within which a changed line is looked for


class Anchor(Value):
    """Some lines of a file's diff, known by checksums of them and of their neighbours. No lines means the file."""

    path: str
    label: str = ""  # such as "12-14", as they were numbered then
    number: int = 0
    quote: tuple[str, ...] = ()  # with their signs, masked and shortened
    lines: tuple[int, ...] = ()
    above: tuple[int, ...] = ()
    below: tuple[int, ...] = ()

    @property
    def where(self) -> str:
        if self.label:
            return f"{self.path}:{self.label}"
        return self.path


class Comment(Value):
    id: str
    anchor: Anchor
    text: str
    author: str  # the agent that wrote the lines
    task_id: int | None = None
    shown_in: int | str = ""  # the task or the agent whose diff it was written in; empty for the whole tree
    written_at: Time = 0
    sent_to: str = ""  # empty while it is a draft
    head: str = ""  # the checkout's last commit when it was sent


class Found(NamedTuple):
    fate: Fate
    below: int | None = None  # the index of the line below which the comment stands; None is the file's heading


def anchor_at(path: str, lines: Sequence[PatchLine], first: int, last: int) -> Anchor:
    """Return the anchor of the lines from index `first` to index `last`."""
    own = lines[first : last + 1]
    numbers = [line.number for line in own if line.sign != "-"]
    label = _range_of(numbers or [line.old_number for line in own])
    if not numbers:
        label += " (removed)"
    text = masked("\n".join(inert(line.text) for line in own))  # whole, since a secret may have several lines
    quote = [_shortened(line.sign + part) for line, part in zip(own, text.split("\n"), strict=False)]
    if len(quote) > _MOST_QUOTED:
        quote[_MOST_QUOTED - 2 : -1] = [f"… {len(quote) - _MOST_QUOTED + 1} more lines"]
    return Anchor(
        path=path,
        label=label,
        number=own[0].number,
        quote=tuple(quote),
        lines=_checksums(own),
        above=_checksums(lines[max(0, first - _AROUND) : first]),
        below=_checksums(lines[last + 1 : last + 1 + _AROUND]),
    )


def find(anchor: Anchor, lines: Sequence[PatchLine]) -> Found:
    """Return what became of the anchor's lines, and where they now are among these."""
    if not anchor.lines:
        return Found("unchanged")
    present, size = _checksums(lines), len(anchor.lines)
    starts = [start for start, one in enumerate(present) if one == anchor.lines[0]]
    starts = [start for start in starts if present[start : start + size] == anchor.lines]
    starts.sort(key=lambda start: abs(lines[start].number - anchor.number))
    for start in starts:
        has_same_above = present[max(0, start - len(anchor.above)) : start] == anchor.above
        if has_same_above and present[start + size : start + size + len(anchor.below)] == anchor.below:
            return Found("unchanged", start + size - 1)
    return _by_what_is_left(anchor, present, lines)


def _by_what_is_left(anchor: Anchor, present: Sequence[int], lines: Sequence[PatchLine]) -> Found:
    """Find the anchor's place by the longest run of its lines and their neighbours that the file still has."""
    earlier = (*anchor.above, *anchor.lines, *anchor.below)
    blank = _checksum("+", "")
    match = SequenceMatcher(lambda one: one == blank, earlier, present, autojunk=False).find_longest_match()
    if not any(line.text.strip() for line in lines[match.b : match.b + match.size]):
        return Found("gone")
    offset = max(0, match.b - match.a - _FURTHEST)
    near = present[offset : match.b - match.a + len(earlier) + _FURTHEST]
    blocks = SequenceMatcher(None, earlier, near, autojunk=False).get_matching_blocks()
    now_at = {block.a + step: offset + block.b + step for block in blocks for step in range(block.size)}
    own = range(len(anchor.above), len(anchor.above) + len(anchor.lines))
    if all(index in now_at for index in own) and now_at[own[-1]] - now_at[own[0]] == len(own) - 1:
        return Found("unchanged", now_at[own[-1]])
    following = min((at for index, at in now_at.items() if index >= own.stop), default=len(lines))
    last = max((at for index, at in now_at.items() if index < own.stop), default=max(0, following - 1))
    while last + 1 < following and lines[last + 1].sign != " ":  # what took their place follows the last known line
        last += 1
    return Found("changed", last)


def _checksums(lines: Sequence[PatchLine]) -> tuple[int, ...]:
    return tuple(_checksum(line.sign, line.text) for line in lines)


def _checksum(sign: str, text: str) -> int:
    """Return a line's checksum. An added line keeps it once it is committed, and so stands as an unchanged one."""
    if sign == "-":
        text = f"\0{text}"
    return crc32(text.encode(errors="replace"))


def _range_of(numbers: Sequence[int]) -> str:
    if numbers[0] == numbers[-1]:
        return str(numbers[0])
    return f"{numbers[0]}-{numbers[-1]}"


def _shortened(text: str) -> str:
    if len(text) > _LONGEST_QUOTE:
        return text[: _LONGEST_QUOTE - 1] + "…"
    return text.rstrip()
