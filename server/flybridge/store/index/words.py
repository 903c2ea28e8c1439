"""Text as the full-text index sees it. CJK has no spaces, so each character is a word and a query is a phrase."""

import re

from flybridge.model.event import DECISION, Event
from flybridge.model.phrases import CJK, WORD, telling_phrases

ARCHITECTURE = 2**60


def indexed(text: str) -> str:
    """Return the text as it is entered in the full-text index, with spaces around each CJK character."""
    if text.isascii():
        return text
    return " ".join(re.split(CJK, text))


def rowid_of(event: Event) -> int:
    """Return the rowid of a decision or an issue in the full-text index. It is negative, since tasks use their ids.

    Architecture decisions have a range of their own, so that newer texts cannot crowd them out of a search.
    """
    if event.type == DECISION and event.data.get("category") == "architecture":
        return -event.seq - ARCHITECTURE
    return -event.seq


def query_phrases(query: str) -> list[str]:
    """Return one phrase for each word of a query, split into tokens as the index splits it."""
    phrases = (" ".join(WORD.findall(indexed(word))) for word in query.split()[:32])
    return list(filter(None, phrases))


def similarity_phrases(text: str) -> list[str]:
    """Return the phrases of a text that are used to search for texts on a similar subject."""
    return telling_phrases(text)[:24]
