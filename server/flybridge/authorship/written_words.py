"""Short digests of the words that a call writes into a file that git ignores, whose content is stored nowhere.

They tell a key that an agent put there from one that was there already, and are too short to give either away.
"""

from __future__ import annotations

import os
import re
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from flybridge.edits.rewrite import Rewrite

_MOST_WORDS = 200
_LARGEST_FILE = 1024 * 1024


def digests_of(rewrites: Sequence[Rewrite], file: str) -> list[int]:
    """Return the digests of the longest words that these rewrites bring, and that the file does not have yet."""
    words = {word for rewrite in rewrites for word in _words_in(rewrite.new)}
    if os.path.isfile(file):
        try:
            with open(file, encoding="utf-8", errors="replace") as stream:
                words -= set(_words_in(stream.read(_LARGEST_FILE)))
        except OSError:
            pass
    return sorted({_digest(word) for word in sorted(words, key=len)[-_MOST_WORDS:]})


def is_among(text: str, digests: Collection[int]) -> bool:
    """True if the text's longest word has one of these digests."""
    return _digest(max(_words_in(text), key=len, default="")) in digests


def _words_in(text: str) -> list[str]:
    return re.findall(r"[A-Za-z0-9]{6,}", text)


def _digest(word: str) -> int:
    return crc32(word.encode()) & 0xFFFF
