"""What an agent's closing words want of the person: an answer, or nothing while a job of its own runs."""

import re

from flybridge.model.summary import without_markdown

_READ_CHARACTERS = 8000
_MOST_PROSE_AFTER = 400  # characters; a question that is followed by more was not what the words came to
_CODE_BLOCK = re.compile(r"(?s)```.*?(?:```|\Z)")
_QUOTED = re.compile(r"`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”")
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]\s|\**\(?(?:\d{1,2}|[A-Fa-f])[.):]\**\s|\**Option\b)|\s{2,}\S")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[.!?]\))\s+|(?<=[。？])")
_QUESTION_MARK = re.compile(r"(?<=[^\s(])[?？][)*_]*\Z")
_ANSWERS_ITSELF = re.compile(r"(?:Yes|No|Nope|Because|Not really)\b")
_COURTESY = re.compile(
    r"\A(?:(?!\bor\b).)*\banything else\b(?!.*\b(?:or|before|first)\b)|\bany (?:other|more|further) questions\b"
    r"|\b(?:how|what) (?:else )?can I (?:help|do for you)\b|\bwhat(?:['’]s| is) next\?"
    r"|\bwhat would you like (?:me )?to (?:do|work on)(?: next| today| now)?\?",
    re.IGNORECASE,
)
# A question that is put as a request. An offer, such as "If you want, I can…" or "Say the word", is none.
_REQUEST = re.compile(
    r"\bplease (?:confirm|choose|pick|clarify|provide|specify|share|paste|send|approve|advise|tell|(?:re-?)?run)\b"
    r"|(?:\A|\band |\bthen |— )(?:tell me|let me know) (?:which|what|how|whether)\b"
    r"|(?:\A|\band |\bthen )(?:paste|send me|reply with)\b"
    r"|\b(?:waiting (?:for|on)|awaiting|I need) your\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\bif\b", re.IGNORECASE)
_WAITS_FOR_A_JOB = re.compile(
    r"\b(?:wait(?:ing)? (?:for|on|until)|(?:I['’]ll|will) (?:report|be notified|check back|let you know|update you)"
    r"|(?:when|once|until|as soon as) (?:\S+ ){1,4}(?:finish(?:es)?|completes?|ends|is done|are done))\b",
    re.IGNORECASE,
)


def question_in(words: str) -> str:
    """Return the question that closing words put to the person, with all that follows it. Return "" if there is none.

    The question must stand near the end, where only a list of choices and a few sentences may follow. One in code,
    quotation marks, a table or a heading is not put to the person, and a courtesy such as "Anything else?" is none.
    """
    lines = _CODE_BLOCK.sub("", words)[-_READ_CHARACTERS:].splitlines()
    prose_after = 0
    for place in reversed(range(len(lines))):
        line = lines[place]
        if not line.strip() or line.lstrip().startswith(("|", ">")):  # a table or a quotation
            continue
        if line.startswith("#"):  # what stands above a heading is about something else
            break
        following = "\n".join(lines[place + 1 :])
        if question := _question_in_line(line, following.lstrip("\n *")):
            return f"{question}\n{following}".strip()
        if not _LIST_ITEM.match(line):
            prose_after += len(line)
        if prose_after > _MOST_PROSE_AFTER:
            break
    return ""


def tell_of_waiting(words: str) -> bool:
    """True if closing words end by saying that the agent waits for something to finish."""
    return bool(_WAITS_FOR_A_JOB.search(words[-_MOST_PROSE_AFTER:]))


def _question_in_line(line: str, following: str) -> str:
    """Return the line from its first question on, or "" if it asks nothing."""
    # A mark in quoted text neither asks nor ends a sentence, so it is hidden until the question is found.
    hidden = _QUOTED.sub(lambda quoted: quoted[0].replace("?", "\0"), line)
    sentences = _SENTENCE_END.split(without_markdown(hidden).strip())
    for place, sentence in enumerate(sentences):
        rest = " ".join(sentences[place + 1 :]) or following
        if _asks(sentence) and not _ANSWERS_ITSELF.match(rest):
            return " ".join(sentences[place:]).replace("\0", "?")
    return ""


def _asks(sentence: str) -> bool:
    if _QUESTION_MARK.search(sentence):
        return not _COURTESY.search(sentence)
    return bool(_REQUEST.search(_QUOTED.sub("", sentence))) and not _CONDITION.search(sentence)
