"""Choosing a turn's subject: the prompt's own words, an offer that it takes up, or the work that it continues."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from flybridge.model.wording import one_line
from flybridge.sessions.subjects.offers import YES, chosen_by
from flybridge.sessions.subjects.prompt_openings import SUBJECT_CHARACTERS, opening_of
from flybridge.sessions.subjects.word_weights import is_assent, is_chore, weight_of, words_in

_TOPIC_CHARACTERS = 70  # kept for the earlier work, where a reply is joined to it
_TELLS = 2  # the weight from which a text tells its work
_TELLS_DESPITE_POINTING = 4  # the same for one that points back, as "do that for the tax too" does
_PICKS_AN_ITEM = re.compile(r"#?\d[,:) ]")  # as in "2, but keep the old flag"
_POINTS_BACK = re.compile(r"\b(?:it|that|this|these|those|them|both|same|again|too|instead|option)\b|#\d\b|\?", re.I)


class Subject(NamedTuple):
    text: str  # empty if the prompt has no words
    topic: str  # the work that a later reply would continue. Empty while no prompt has told any


def subject_of(prompt: str, topic: str = "", offers: Mapping[str, str] = {}) -> Subject:
    """Return a turn's subject. `topic` is that of the turn before, and `offers` are from that turn's closing words."""
    own, is_pasted = opening_of(prompt)
    if is_pasted and topic:
        return Subject(_joined(topic, f"pasted: {own}"), topic)
    if stands_alone(own) and not _PICKS_AN_ITEM.match(own):
        return Subject(own, own)
    offer = _offer_taken_up(prompt, own, offers)
    if stands_alone(offer):
        topic = offer
    elif stands_alone(own):
        return Subject(own, own)
    elif offer and is_assent(own):
        own = offer
    if not topic:
        if weight_of(own):
            return Subject(own, own)
        return Subject(own, "")
    if is_assent(own) or own == topic:
        return Subject(topic, topic)
    if weight_of(own) >= _TELLS:
        return Subject(_after(own, topic), topic)
    return Subject(_joined(topic, own), topic)


def as_title(text: str) -> str:
    """Return a host's title for a session in the form of a subject."""
    return one_line(text, SUBJECT_CHARACTERS)


def stands_alone(text: str) -> bool:
    """True if the text can be understood without the work before it."""
    if is_chore(text):
        return False
    if _POINTS_BACK.search(text):
        return weight_of(text) >= _TELLS_DESPITE_POINTING
    return weight_of(text) >= _TELLS


def _offer_taken_up(prompt: str, reply: str, offers: Mapping[str, str]) -> str:
    """Return what the agent had offered, if the prompt picks an item of its list or begins by agreeing."""
    if chosen := chosen_by(reply, offers):
        return one_line(chosen, SUBJECT_CHARACTERS)
    if is_assent(reply) or is_assent(" ".join(words_in(prompt[:40])[:1])):
        return offers.get(YES, "")
    return ""


def _joined(topic: str, reply: str) -> str:
    """Return the earlier work and then a reply that tells little, as in "Round the totals — fix the test"."""
    reply = one_line(reply, SUBJECT_CHARACTERS - _TOPIC_CHARACTERS)
    return f"{one_line(topic, SUBJECT_CHARACTERS - len(reply) - len(' — '))} — {reply}"


def _after(reply: str, topic: str) -> str:
    """Return a reply and then the earlier work, as in "commit and push (after: Round the totals)"."""
    reply = one_line(reply, SUBJECT_CHARACTERS - _TOPIC_CHARACTERS)
    return f"{reply} (after: {one_line(topic, SUBJECT_CHARACTERS - len(reply) - len(' (after: )'))})"
