"""A comment on some lines of a diff, and finding those lines again after the file has changed.

Lines are looked for in the file as the diff leaves it. A commit does not change that, whereas it empties the diff.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple
from zlib import crc32

from flybridge.masking import masked
from flybridge.model.hunks import PatchLine
from flybridge.model.limits import Time
from flybridge.model.record import Value
from flybridge.model.wording import inert

Fate = Literal["unchanged", "changed_nearby", "changed", "gone"]
_AROUND = 3
_MOST_QUOTED, _LONGEST_QUOTE = 8, 160
_FURTHEST = 40  # lines from its neighbours within which a changed line is looked for


class Anchor(Value):
    """Some lines of a file's diff, known by checksums of them and of their neighbours."""

    path: str
    label: str = ""  # such as "12-14", as they were numbered then. Empty for the file as a whole
    number: int = 0
    size: int = 0  # how many rows of the diff it covers
    quote: tuple[str, ...] = ()  # with their signs, masked and shortened
    lines: tuple[int, ...] = ()  # without removed ones. For a whole file, one checksum of all its lines
    above: tuple[int, ...] = ()
    below: tuple[int, ...] = ()
    last_removed: int | None = None  # its last row, if that is a removed line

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


def anchor_of_file(path: str, lines: Sequence[PatchLine]) -> Anchor:
    return Anchor(path=path, lines=(_checksum(repr(_kept(lines))),))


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
        size=len(own),
        quote=tuple(quote),
        lines=_kept(own),
        above=_kept(lines[:first])[-_AROUND:],
        below=_kept(lines[last + 1 :])[:_AROUND],
        last_removed=_checksum(own[-1].text) if own[-1].sign == "-" else None,
    )


def find(anchor: Anchor, lines: Sequence[PatchLine]) -> Found:
    """Return what became of the anchor's lines, and where they now are among these."""
    if not anchor.label:
        return Found("unchanged" if anchor.lines == anchor_of_file(anchor.path, lines).lines else "changed")
    indexes = [index for index, line in enumerate(lines) if line.sign != "-"]
    fate, last = _among_kept(anchor, [lines[index] for index in indexes])
    if last is None:
        return Found(fate)
    index = indexes[last] if last >= 0 else -1
    for removed in range(index + 1, len(lines)):
        if lines[removed].sign != "-":
            break
        if fate != "changed" and _checksum(lines[removed].text) == anchor.last_removed:
            return Found(fate, removed)
    return Found(fate, max(0, index) if lines else None)


def _among_kept(anchor: Anchor, lines: Sequence[PatchLine]) -> Found:
    """Find the anchor in a file's lines. The index is -1 for a place above the first."""
    earlier, present = (*anchor.above, *anchor.lines, *anchor.below), _kept(lines)
    own = range(len(anchor.above), len(anchor.above) + len(anchor.lines))
    starts = [start for start in range(len(present) + 1) if present[start : start + len(earlier)] == earlier]
    if starts and (earlier or not present):
        start = min(starts, key=lambda start: abs(start + own.start + 1 - anchor.number))
        return Found("unchanged", start + own.stop - 1)
    if not (now_at := _lines_still_there(earlier, present, lines)):
        return Found("gone")
    if own and all(index in now_at for index in own) and now_at[own[-1]] - now_at[own[0]] == len(own) - 1:
        return Found("changed_nearby", now_at[own[-1]])
    following = min((at for index, at in now_at.items() if index >= own.stop), default=len(lines))
    last = max((at for index, at in now_at.items() if index < own.stop), default=following - 1)
    if not own and now_at.get(own.start - 1, -2) + 1 == now_at.get(own.stop):
        return Found("changed_nearby", last)
    while last + 1 < following and lines[last + 1].sign == "+":  # what took their place follows the last known line
        last += 1
    return Found("changed", last)


def _lines_still_there(earlier: Sequence[int], present: Sequence[int], lines: Sequence[PatchLine]) -> dict[int, int]:
    """Return the present index of each earlier line that is near the longest run of them which the file still has."""
    blank = _checksum("")
    match = SequenceMatcher(lambda one: one == blank, earlier, present, autojunk=False).find_longest_match()
    if not any(line.text.strip() for line in lines[match.b : match.b + match.size]):
        return {}
    offset = max(0, match.b - match.a - _FURTHEST)
    near = present[offset : match.b - match.a + len(earlier) + _FURTHEST]
    blocks = SequenceMatcher(None, earlier, near, autojunk=False).get_matching_blocks()
    return {block.a + step: offset + block.b + step for block in blocks for step in range(block.size)}


def _kept(lines: Sequence[PatchLine]) -> tuple[int, ...]:
    """Return the checksums of the lines that are not removed."""
    return tuple(_checksum(line.text) for line in lines if line.sign != "-")


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _range_of(numbers: Sequence[int]) -> str:
    if numbers[0] == numbers[-1]:
        return str(numbers[0])
    return f"{numbers[0]}-{numbers[-1]}"


def _shortened(text: str) -> str:
    if len(text) > _LONGEST_QUOTE:
        return text[: _LONGEST_QUOTE - 1] + "…"
    return text.rstrip()
