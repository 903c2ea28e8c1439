"""The keywords by which texts are searched and compared."""

import re
from itertools import pairwise

CJK = r"([\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f])"  # compiling it takes 4 ms
WORD = re.compile(r"[^\W_]+")
_STOP_WORDS = frozenset(
    re.findall(r"\w+", "the and for with that this from into are was has have not all add use make new should when can")
)


def telling_phrases(text: str) -> list[str]:
    """Return a text's keywords: its words of three or more characters, and each pair of successive CJK characters.

    Stop words are left out, and only the first 1,000 characters are read.
    """
    words = [
        word
        for word in WORD.findall(re.sub(CJK, " ", text[:1000]).lower())
        if len(word) > 2 and word not in _STOP_WORDS
    ]
    pairs = [f"{one} {other}" for one, other in pairwise(re.findall(CJK, text[:1000]))]
    return list(dict.fromkeys(words + pairs))
