"""Which lines differ between two versions of a file."""

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_THOROUGH_UP_TO = 250_000  # pairs of lines; beyond that, difflib passes over the frequent ones at first


class Block(NamedTuple):
    """`old[start:end]` gave way to `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def blocks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Block]:
    for rough in _blocks(old, new, Block(0, len(old), 0, len(new))):
        yield from _blocks(old, new, rough)


def slid(
    found: Sequence[Block], old: Sequence[bytes], new: Sequence[bytes], cost: Callable[[Block], float]
) -> list[Block]:
    """Where an insertion or a deletion ends as its neighbour does, it could lie in several places. Takes the best."""
    placed: list[Block] = []
    for number, block in enumerate(found):
        lowest = placed[-1].end + 1 if placed else 0
        highest = found[number + 1].start - 1 if number + 1 < len(found) else len(old)
        is_pure = block.start == block.end or block.new_start == block.new_end
        placed.append(min(_places(block, old, new, lowest, highest), key=cost) if is_pure else block)
    return placed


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


def _blocks(old: Sequence[bytes], new: Sequence[bytes], within: Block) -> Iterator[Block]:
    start, end, new_start, new_end = within
    while start < end and new_start < new_end and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
        end, new_end = end - 1, new_end - 1
    is_large = (end - start) * (new_end - new_start) > _THOROUGH_UP_TO
    matcher = SequenceMatcher(None, old[start:end], new[new_start:new_end], autojunk=is_large)
    for verdict, first, last, new_first, new_last in matcher.get_opcodes():
        if verdict != "equal":
            yield Block(start + first, start + last, new_start + new_first, new_start + new_last)
