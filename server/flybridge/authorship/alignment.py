"""Which lines differ between two versions of a file."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_THOROUGH_UP_TO = 250_000  # pairs of lines. difflib's time grows with that number, so a larger stretch is split first


class Block(NamedTuple):
    """One changed place: `old[start:end]` was replaced by `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int

    @property
    def is_pure(self) -> bool:
        """True if the block only adds lines, or only removes lines."""
        return self.start == self.end or self.new_start == self.new_end


def blocks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Block]:
    """Yield the places at which two versions of a file differ, from top to bottom."""
    whole = _trimmed(old, new, Block(0, len(old), 0, len(new)))
    if not _is_large(whole):
        yield from _difflib_blocks(old, new, whole)
        return
    for stretch in _between_unique_lines(old, new, whole):
        for block in _difflib_blocks(old, new, stretch):
            if _is_large(stretch):
                yield from _difflib_blocks(old, new, block)  # a second pass narrows it
            else:
                yield block


def slide_to_best_position(
    found: Sequence[Block], old: Sequence[bytes], new: Sequence[bytes], cost: Callable[[Block], float]
) -> list[Block]:
    """Return the blocks with each pure insertion or deletion moved to the position that has the lowest `cost`.

    Such a block has several equally right positions if its first or last lines repeat the lines next to it.
    """
    placed: list[Block] = []
    for number, block in enumerate(found):
        if not block.is_pure:
            placed.append(block)
            continue
        lowest, highest = 0, len(old)
        if placed:
            lowest = placed[-1].end + 1
        if number + 1 < len(found):
            highest = found[number + 1].start - 1
        placed.append(min(_possible_positions(block, old, new, lowest, highest), key=cost))
    return placed


def joined_over_blanks(found: Sequence[Block], old: Sequence[bytes]) -> list[Block]:
    """Return the blocks, with replacements joined into one where only unchanged blank lines lie between them."""
    joined: list[Block] = []
    for block in found:
        last = joined[-1] if joined else None
        if last and not (last.is_pure or block.is_pure or b"".join(old[last.end : block.start]).strip()):
            joined[-1] = Block(last.start, block.end, last.new_start, block.new_end)
        else:
            joined.append(block)
    return joined


def _possible_positions(
    block: Block, old: Sequence[bytes], new: Sequence[bytes], lowest: int, highest: int
) -> Iterator[Block]:
    """Yield every position of a pure block that gives the same result, between two line numbers of `old`."""
    if block.start == block.end:  # an insertion
        lines, start, end = new, block.new_start, block.new_end
    else:
        lines, start, end = old, block.start, block.end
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
    """Return the stretch without the lines that both versions share at its start and its end."""
    start, end, new_start, new_end = stretch
    while start < end and new_start < new_end and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
        end, new_end = end - 1, new_end - 1
    return Block(start, end, new_start, new_end)


def _difflib_blocks(old: Sequence[bytes], new: Sequence[bytes], stretch: Block) -> Iterator[Block]:
    """Yield the changes that difflib finds in a stretch.

    In a large stretch difflib skips frequent lines, so the blocks may be wider than they need to be.
    """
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
    """Split a large stretch at the lines that occur once in each version, and yield the parts that differ.

    This is how a patience diff works.
    """
    in_old, in_new = Counter(old[whole.start : whole.end]), Counter(new[whole.new_start : whole.new_end])
    new_places = {new[place]: place for place in range(whole.new_start, whole.new_end)}
    unique = (place for place in range(whole.start, whole.end) if in_old[old[place]] == 1 == in_new.get(old[place]))
    start, new_start = whole.start, whole.new_start
    for end, new_end in [
        *_longest_rising_run([(place, new_places[old[place]]) for place in unique]),
        (whole.end, whole.new_end),
    ]:
        if old[start:end] != new[new_start:new_end]:
            yield Block(start, end, new_start, new_end)
        start, new_start = end + 1, new_end + 1


def _longest_rising_run(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the longest subsequence of the pairs whose second numbers rise. Their first numbers rise already."""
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
