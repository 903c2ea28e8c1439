"""The words by which texts are found and likened."""

import re
from itertools import pairwise

CJK = r"([\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f])"  # compiling it takes 4 ms
WORD = re.compile(r"[^\W_]+")
_FILLER = frozenset(
    re.findall(r"\w+", "the and for with that this from into are was has have not all add use make new should when can")
)


def telling_phrases(text: str) -> list[str]:
    """Its longer words, and any two CJK characters in a row."""
    words = [
        word for word in WORD.findall(re.sub(CJK, " ", text[:1000]).lower()) if len(word) > 2 and word not in _FILLER
    ]
    pairs = [f"{one} {other}" for one, other in pairwise(re.findall(CJK, text[:1000]))]
    return list(dict.fromkeys(words + pairs))
