"""Text as the full-text index sees it. CJK has no spaces, so each character is a word and a query is a phrase."""

import re
from itertools import pairwise

_CJK = re.compile(r"([\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f])")
_WORD = re.compile(r"[^\W_]+")


def indexed(text: str) -> str:
    return text if text.isascii() else _CJK.sub(r" \1 ", text)


def all_of(query: str) -> str:
    """An FTS5 expression in which every word must occur, whole or as the start of a word. Empty if there are none."""
    phrases = (" ".join(_WORD.findall(indexed(word))) for word in query.split()[:32])
    return " ".join(f'"{phrase}"*' for phrase in phrases if phrase)


def any_of(text: str) -> str:
    """An FTS5 expression for texts on a like subject: any of its longer words, or any two CJK characters in a row."""
    words = [
        word for word in _WORD.findall(_CJK.sub(" ", text[:1000]).lower()) if len(word) > 2 and word not in _FILLER
    ]
    characters = _CJK.findall(text[:1000])
    pairs = [f"{one} {other}" for one, other in pairwise(characters)]
    return " OR ".join(f'"{phrase}"' for phrase in list(dict.fromkeys(words + pairs))[:24])


_FILLER = frozenset(
    re.findall(r"\w+", "the and for with that this from into are was has have not all add use make new should when can")
)
