"""The line that tells what a turn is about. It comes from the prompt, or else from the work that the prompt continues."""

import re
from typing import NamedTuple

from flybridge.model.summary import without_markdown
from flybridge.model.wording import one_line
from flybridge.sessions.plain_words import is_assent, weight_of

_SUBJECT_CHARACTERS = 160
_TOPIC_CHARACTERS = 70  # kept for the earlier work, where a reply is joined to it
_READ_CHARACTERS = 4000
_LEADS = 2  # the weight from which a reply comes before the work that it continues
_STANDS_ALONE = 3  # the weight from which a prompt needs no earlier work to be understood
_REPLY_WEIGHT = 5  # the same for a prompt that points back, as "do that for the tax too" does

_PLAN_OPENING = re.compile(r"\A(?:please )?implement (?:the following|this) plan\b:?\s*", re.IGNORECASE)
_PLAN_LABEL = re.compile(r"\A(?:implementation )?plan\s*[:—-]\s*", re.IGNORECASE)
_ATTACHMENT = re.compile(r"\[(?:Image|Pasted text)\b[^\]\n]{0,300}\]")
_FORGE_LINK = re.compile(r"https?://[\w.-]+/[\w.-]+/([\w.-]+)/(?:-/)?(pull|issue|merge_request)s?/(\d+)\S*")
_INTERJECTIONS = re.compile(
    r"\A(?:(?:ok(?:ay)?|yes|yeah|yep|cool|great|nice|perfect|thanks|hm+|ah|oh|sorry|alright)\b[\s,.!:-]+)+", re.I
)
_SEVERITY = re.compile(r"\w+ severity", re.IGNORECASE)  # the heading of a review's pasted finding
_PASTED = re.compile(r"❯|\A\s*(?:[$>{}\[\]<=|+@⎿●]|at \S+ \(|File \"|\d{4}-\d\d-\d\d|\S+@\S+ .*[%$] )")
_POINTS_BACK = re.compile(r"\b(?:it|that|this|these|those|them|both|same|again|too|instead|option)\b|#\d\b", re.I)
_OFFER = re.compile(
    r"(?:(?:want|like|need) me to|should I|shall I|If you(?: want|'d like| like|’d like),? (?:next )?I can)"
    r" (?:also |now |go ahead and |just )*((?:[^?.\n]|\.(?=\S)){1,300})",
    re.IGNORECASE,
)
_OFFER_CHARACTERS = 600  # an offer stands at the end of the closing words


class Subject(NamedTuple):
    text: str  # empty if the prompt has no words
    topic: str  # the work that a later reply would continue. Empty while no prompt has told any


def subject_of(prompt: str, topic: str = "", offer: str = "") -> Subject:
    """Return a turn's subject. `topic` is that of the turn before, and `offer` what the agent then offered to do."""
    own = _opening_words(prompt)
    if _stands_alone(own):
        return Subject(own, own)
    if is_assent(own) and _stands_alone(offer):
        return Subject(offer, offer)
    if not topic:
        if weight_of(own):
            return Subject(own, own)
        return Subject(own, "")
    if is_assent(own):
        own = offer
    if not own:
        return Subject(topic, topic)
    return Subject(_joined(own, topic), topic)


def offer_in(closing_words: str) -> str:
    """Return what the agent offers to do next, such as "Round the tax too". Empty if it offers nothing, or a choice."""
    offers = _OFFER.findall(without_markdown(closing_words[-_OFFER_CHARACTERS:]))
    if not offers or re.search(r"\bor\b", offers[-1]):
        return ""
    offer = one_line(offers[-1], _SUBJECT_CHARACTERS)
    return offer[:1].upper() + offer[1:]


def as_title(text: str) -> str:
    """Return a host's title for a session in the form of a subject."""
    return one_line(text, _SUBJECT_CHARACTERS)


def _joined(reply: str, topic: str) -> str:
    """Return a reply together with the work that it continues. The one that tells more about this turn comes first."""
    reply = one_line(reply, _SUBJECT_CHARACTERS - _TOPIC_CHARACTERS)
    topic = one_line(topic, _SUBJECT_CHARACTERS - len(reply) - len(" (after: )"))
    if weight_of(reply) >= _LEADS:
        return f"{reply} (after: {topic})"
    return f"{topic} — {reply}"


def _stands_alone(text: str) -> bool:
    if _POINTS_BACK.search(text):
        return weight_of(text) >= _REPLY_WEIGHT
    return weight_of(text) >= _STANDS_ALONE


def _opening_words(prompt: str) -> str:
    """Return the prompt's first line, with as many further lines as it takes to tell something."""
    text = _ATTACHMENT.sub("", prompt[:_READ_CHARACTERS]).strip()
    text, is_plan = _PLAN_OPENING.subn("", text)
    text = _FORGE_LINK.sub(_short_link, text)
    taken = ""
    for line in _lines_to_read(text):
        if not taken and (is_assent(line) or _SEVERITY.fullmatch(line)):
            continue
        taken = f"{taken} {line}".strip()
        if weight_of(taken) >= _STANDS_ALONE - is_plan and not taken.endswith(":"):
            break
    if is_plan:
        taken = _PLAN_LABEL.sub("", taken)
    if not taken:
        return one_line(text, _SUBJECT_CHARACTERS)
    return one_line(_INTERJECTIONS.sub("", taken) or taken, _SUBJECT_CHARACTERS)


def _lines_to_read(text: str) -> list[str]:
    """Return the lines without Markdown. If the text opens with pasted output, the request after it comes first."""
    lines = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("```")]
    opens_with_paste = text.startswith("```") or (bool(lines) and bool(_PASTED.search(lines[0])))
    if opens_with_paste and len(lines) > 1 and _is_request(lines[-1]) and not text.endswith("```"):
        lines.insert(0, lines.pop())
    return [plain for line in lines if (plain := one_line(without_markdown(line), 400))]


def _is_request(line: str) -> bool:
    """True if a line reads like a person's sentence, and not like a program's output."""
    if _PASTED.search(line) or line[0].isspace():
        return False
    return line.rstrip().endswith("?") or bool(re.search(r"\b(?:I|we|you|please|let's|why|fix)\b", line, re.I))


def _short_link(link: re.Match[str]) -> str:
    """Return a link to an issue or a pull request in few characters, as in `PR shop#12`."""
    repository, kind, number = link.groups()
    if kind == "issue":
        return f"issue {repository}#{number}"
    return f"PR {repository}#{number}"
