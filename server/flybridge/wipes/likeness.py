"""How much of some lines is found among others."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from flybridge.authorship.predictions import TRIVIAL_BYTES

_WORD = re.compile(rb"[a-z0-9\x80-\xff]+")


def words_in(lines: Iterable[bytes]) -> list[bytes]:
    """Return the words of these lines in lower case, which is what a formatter leaves as it is."""
    return _WORD.findall(b" ".join(lines).lower())


def share_among(lines: Sequence[bytes], others: Counter[bytes]) -> float:
    """Return how much of the lines is among the others, from 0 to 1. A long line weighs more than a short one."""
    wanted = Counter(lines)
    if not wanted:
        return 0
    found = sum(_weight(line) * min(count, max(0, others[line])) for line, count in wanted.items())
    return found / sum(_weight(line) * count for line, count in wanted.items())


def share_of_words(lines: Sequence[bytes], others: Sequence[bytes]) -> float:
    """Return how much of the lines' words is among those of the others, from 0 to 1."""
    return share_among(words_in(lines), Counter(words_in(others)))


class Text:
    """Lines in which others are looked for, however they were indented, wrapped or quoted since."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self._lines = {line.strip() for line in lines}
        self._words = b" %b " % b" ".join(words_in(lines))

    def share_of(self, lines: Sequence[bytes]) -> float:
        """Return how much of these lines the text has, from 0 to 1."""
        return share_among(lines, Counter(filter(self._has, lines)))

    def _has(self, line: bytes) -> bool:
        if line.strip() in self._lines:
            return True
        words = b" ".join(words_in([line]))
        return len(words) > TRIVIAL_BYTES and b" %b " % words in self._words


def _weight(line: bytes) -> float:
    return len(line.strip()) + 0.1
