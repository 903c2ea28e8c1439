"""Text as the full-text index sees it. CJK has no spaces, so each character is a word and a query is a phrase."""

from flybridge.model.phrases import CJK, WORD, telling_phrases


def indexed(text: str) -> str:
    return text if text.isascii() else CJK.sub(r" \1 ", text)


def all_of(query: str) -> str:
    """An FTS5 expression in which every word must occur, whole or as the start of a word. Empty if there are none."""
    phrases = (" ".join(WORD.findall(indexed(word))) for word in query.split()[:32])
    return " ".join(f'"{phrase}"*' for phrase in phrases if phrase)


def any_of(text: str) -> str:
    """An FTS5 expression for texts on a like subject."""
    return " OR ".join(f'"{phrase}"' for phrase in telling_phrases(text)[:24])
