"""Text as the full-text index sees it. CJK has no spaces, so each character is a word and a query is a phrase."""

import re

from flybridge.model.event import DECISION, Event
from flybridge.model.phrases import CJK, WORD, telling_phrases

ARCHITECTURE = 2**60


def indexed(text: str) -> str:
    return text if text.isascii() else " ".join(re.split(CJK, text))


def rowid_of(event: Event) -> int:
    """Below the tasks' ids. Architecture has a range of its own, so that no number of newer texts can bury it."""
    lasts = event.type == DECISION and event.data.get("category") == "architecture"
    return -event.seq - ARCHITECTURE * lasts


def asked_phrases(query: str) -> list[str]:
    """Each word of a query, as the words that the index makes of it."""
    phrases = (" ".join(WORD.findall(indexed(word))) for word in query.split()[:32])
    return list(filter(None, phrases))


def likening_phrases(text: str) -> list[str]:
    """Those by which texts on a like subject are found."""
    return telling_phrases(text)[:24]
