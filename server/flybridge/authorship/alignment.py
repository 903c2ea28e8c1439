"""Which lines differ between two versions of a file."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_THOROUGH_UP_TO = 250_000  # pairs of lines. difflib's time grows with that number, so a larger stretch is split first


class Block(NamedTuple):
    """`old[start:end]` gave way to `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int

    @property
    def is_pure(self) -> bool:
        """True if it only adds lines, or only removes some."""
        return self.start == self.end or self.new_start == self.new_end


def blocks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Block]:
    whole = _trimmed(old, new, Block(0, len(old), 0, len(new)))
    for stretch in _between_unique_lines(old, new, whole) if _is_large(whole) else [whole]:
        for rough in _matched(old, new, stretch):
            yield from _matched(old, new, rough) if _is_large(stretch) else [rough]


def slid(
    found: Sequence[Block], old: Sequence[bytes], new: Sequence[bytes], cost: Callable[[Block], float]
) -> list[Block]:
    """Where an insertion or a deletion ends as its neighbour does, it could lie in several places. Takes the best."""
    placed: list[Block] = []
    for number, block in enumerate(found):
        lowest = placed[-1].end + 1 if placed else 0
        highest = found[number + 1].start - 1 if number + 1 < len(found) else len(old)
        placed.append(min(_places(block, old, new, lowest, highest), key=cost) if block.is_pure else block)
    return placed


def joined_over_blanks(found: Sequence[Block], old: Sequence[bytes]) -> list[Block]:
    """Return the blocks with each rewritten passage as one, although its blank lines are the same as before."""
    joined: list[Block] = []
    for block in found:
        last = joined[-1] if joined else None
        if last and not (last.is_pure or block.is_pure or b"".join(old[last.end : block.start]).strip()):
            joined[-1] = Block(last.start, block.end, last.new_start, block.new_end)
        else:
            joined.append(block)
    return joined


def _places(block: Block, old: Sequence[bytes], new: Sequence[bytes], lowest: int, highest: int) -> Iterator[Block]:
    lines, start, end = (new, *block[2:]) if block.start == block.end else (old, *block[:2])
    yield block
    shift = 0
    while block.start + shift > lowest and lines[start + shift - 1] == lines[end + shift - 1]:
        shift -= 1
        yield Block(*(place + shift for place in block))
    shift = 0
    while block.end + shift < highest and lines[start + shift] == lines[end + shift]:
        shift += 1
        yield Block(*(place + shift for place in block))


def _is_large(stretch: Block) -> bool:
    return (stretch.end - stretch.start) * (stretch.new_end - stretch.new_start) > _THOROUGH_UP_TO


def _trimmed(old: Sequence[bytes], new: Sequence[bytes], stretch: Block) -> Block:
    start, end, new_start, new_end = stretch
    while start < end and new_start < new_end and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
        end, new_end = end - 1, new_end - 1
    return Block(start, end, new_start, new_end)


def _matched(old: Sequence[bytes], new: Sequence[bytes], stretch: Block) -> Iterator[Block]:
    """Yield the changes in a stretch. In a large one difflib passes over frequent lines, so they may be too wide."""
    start, end, new_start, new_end = stretch = _trimmed(old, new, stretch)
    if start == end and new_start == new_end:
        return
    if stretch.is_pure or end - start == new_end - new_start == 1:
        yield stretch
        return
    matcher = SequenceMatcher(None, old[start:end], new[new_start:new_end], autojunk=_is_large(stretch))
    for verdict, first, last, new_first, new_last in matcher.get_opcodes():
        if verdict != "equal":
            yield Block(start + first, start + last, new_start + new_first, new_start + new_last)


def _between_unique_lines(old: Sequence[bytes], new: Sequence[bytes], whole: Block) -> Iterator[Block]:
    """Yield the stretches that differ between the lines which both sides have once, as a patience diff does."""
    in_old, in_new = Counter(old[whole.start : whole.end]), Counter(new[whole.new_start : whole.new_end])
    new_places = {new[place]: place for place in range(whole.new_start, whole.new_end)}
    unique = (place for place in range(whole.start, whole.end) if in_old[old[place]] == 1 == in_new.get(old[place]))
    start, new_start = whole.start, whole.new_start
    for end, new_end in [*_in_order([(place, new_places[old[place]]) for place in unique]), (whole.end, whole.new_end)]:
        if old[start:end] != new[new_start:new_end]:
            yield Block(start, end, new_start, new_end)
        start, new_start = end + 1, new_end + 1


def _in_order(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the longest run of these pairs in which the second places rise, as the first ones do."""
    last_places: list[int] = []  # for each length, the lowest place at which a run of that length ends
    lengths = []
    for _, place in pairs:
        length = bisect_left(last_places, place)
        last_places[length : length + 1] = [place]
        lengths.append(length)
    run, wanted = [], len(last_places) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]
