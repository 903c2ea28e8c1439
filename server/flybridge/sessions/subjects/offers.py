"""What an agent's closing words offer to do next, so that a reply such as "yes" or "do 2" can be understood."""

import re
from collections.abc import Mapping

from flybridge.model.summary import without_markdown
from flybridge.model.wording import one_line

YES = "yes"  # the key of the offer that a plain assent takes up

_READ_CHARACTERS = 6000
_LAST_CHARACTERS = 600  # an offer stands at the end of the closing words
_OFFER_CHARACTERS = 120
_OPTION_CHARACTERS = 70
_OFFER = re.compile(
    r"(?:(?:want|like|need) me to|should I|shall I|If you(?: want|['’]d like| like),? (?:next )?I can)"
    r" (?:also |now |go ahead and |just )*((?:[^?.\n]|\.(?=\S)){1,300})",
    re.IGNORECASE,
)
_OPTION = re.compile(r"(?m)^[#*\- ]{0,8}(?:Option ([1-6A-Fa-f])\b[.):*— -]*|\(?#?([1-6A-Fa-f])[.):][* ]+)(\S.*)")
# A letter counts only where it cannot be the article "a".
_CHOICE = re.compile(
    r"(?<![\w.#/-])#?([1-6])(?![\w%-]|\.\d)|\b[Oo]ption ([A-Fa-f])\b|(?<![\w'’])([A-Fb-f])\b(?![.'’-]\w)|\A(a)\W*\Z"
)


def offers_in(closing_words: str) -> dict[str, str]:
    """Return the offers by the reply that takes each up: `YES`, or the number or letter of an item in the last list."""
    offers: dict[str, str] = {}
    for labelled, numbered, text in _OPTION.findall(closing_words[-_READ_CHARACTERS:]):
        key = (labelled or numbered).lower()
        if key in ("1", "a"):  # a new list replaces an earlier one of its kind
            offers = {other: words for other, words in offers.items() if other.isdigit() != key.isdigit()}
        offers[key] = one_line(without_markdown(text).replace("**", ""), _OPTION_CHARACTERS).rstrip(":")
    questions = _OFFER.findall(without_markdown(closing_words[-_LAST_CHARACTERS:]))
    if questions and not re.search(r"\bor\b", questions[-1]):
        offer = one_line(questions[-1], _OFFER_CHARACTERS)
        offers[YES] = offer[:1].upper() + offer[1:]
    return offers


def chosen_by(reply: str, offers: Mapping[str, str]) -> str:
    """Return the items that a reply picks by their numbers or letters, as one text. Empty if it picks none."""
    keys = dict.fromkeys("".join(groups).lower() for groups in _CHOICE.findall(reply))
    return "; ".join(offers[key] for key in keys if key in offers)
