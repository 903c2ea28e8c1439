"""Who wrote each line of a file, in a form that holds none of its text and so can be kept for good."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flybridge.authorship import alignment
from flybridge.authorship.grades import Grade

DIGEST_DIGITS = 6
EDGE = b"-" * DIGEST_DIGITS  # stands for the line before the first, and for that after the last


class Writer(NamedTuple):
    """An agent with one of its calls, or else the person, git or another kind of `grades.Author`."""

    kind: str
    id: str = ""
    name: str = ""
    tasks: tuple[int, ...] = ()
    step: int | None = None
    token: str = ""  # of its call, until the step is looked up


class Origin(NamedTuple):
    """One change to a file."""

    writers: tuple[Writer, ...]  # the one writer, or all candidates
    time: float
    grade: Grade = "sure"
    why: str = ""  # the reason, if it is not sure

    @property
    def may_be_gits(self) -> bool:
        return any(writer.kind == "git" for writer in self.writers)


class Surroundings(NamedTuple):
    """The digests of a line and of its two neighbours."""

    before: bytes
    line: bytes
    after: bytes


class FileOrigins(NamedTuple):
    """One file of one checkout, as it was at the time `through`."""

    digests: Sequence[bytes] = ()  # of each line
    origins: Sequence[Origin | None] = ()  # of each line; None if no agent and no person was seen to write it
    departed: Sequence[tuple[Surroundings, Origin]] = ()  # lines that have left, and that git may bring back
    through: float = 0.0
    made_at: float = 0.0

    def origins_in(self, digests: Sequence[bytes]) -> list[Origin | None]:
        """Return the origin of each line of another version of the file. A line that this one lacks has none."""
        found: list[Origin | None] = [None] * len(digests)
        for here, there in common_lines(self.digests, digests):
            found[there] = self.origins[here]
        return found

    def every_line(self) -> list[tuple[Surroundings, Origin]]:
        """Return each line that has an origin, whether it is present or has left."""
        present = [(surroundings_of(self.digests, at), origin) for at, origin in enumerate(self.origins) if origin]
        return [*present, *self.departed]


def digest_of(line: bytes) -> bytes:
    """Return 24 bits that stand for a line, whatever its line ending."""
    return b"%06x" % (zlib.crc32(line.rstrip(b"\r\n")) & 0xFFFFFF)


def surroundings_of(digests: Sequence[bytes], index: int) -> Surroundings:
    before = after = EDGE
    if index:
        before = digests[index - 1]
    if index + 1 < len(digests):
        after = digests[index + 1]
    return Surroundings(before, digests[index], after)


def common_lines(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """Yield the index in `old` and in `new` of each line that is the same in both."""
    end = new_end = 0
    for block in [*alignment.blocks(old, new), alignment.Block(len(old), 0, len(new), 0)]:
        yield from zip(range(end, block.start), range(new_end, block.new_start), strict=True)
        end, new_end = block.end, block.new_end
