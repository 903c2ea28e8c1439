"""The first words of a prompt that tell something, without fixed openers, interjections and pasted output."""

import re
from typing import NamedTuple

from flybridge.model.summary import without_markdown
from flybridge.model.wording import one_line, without_escapes
from flybridge.sessions.subjects.word_weights import has_grammar, is_assent, weight_of

SUBJECT_CHARACTERS = 160

_READ_CHARACTERS = 4000
_ENOUGH_WEIGHT = 2
_PLAN_OPENER = re.compile(r"\A(?:please )?implement (?:the following|this) plan\b:?\s*", re.IGNORECASE)
_PLAN_LABEL = re.compile(r"\A(?:implementation )?plan\s*[:—-]\s*", re.IGNORECASE)
_ATTACHMENT = re.compile(r"\[(?:Image|Pasted text)\b[^\]\n]{0,300}\]")
_FORGE_LINK = re.compile(r"https?://[\w.-]+/[\w.-]+/([\w.-]+)/(?:-/)?(?:pull|issue|merge_request)s?/(\d+)\S*")
_INTERJECTIONS = re.compile(
    r"\A(?:(?:ok(?:ay)?|yes|yeah|yep|cool|great|nice|perfect|thanks|hm+|ah|oh|sorry|alright)[\s,.!:]+(?:- )?)+", re.I
)
_SEVERITY = re.compile(r"\w+ severity", re.IGNORECASE)  # the heading of a review's pasted finding
_SHELL_PROMPT = re.compile(r"\A\s*(?:.{0,80}[❯➜]|\$|\S+@\S+[ :].{0,80}?[%$#]|PS [A-Z]:\S*>) +")
_PASTED = re.compile(r"\A\s*(?:[>{}\[\]<=|+⎿●]|at \S+ \(|File \"|Traceback |\d{4}-\d\d-\d\d)")
_ERROR = re.compile(r"\b(?:\w*error|\w*exception|fatal|panic|failed|FAIL)\b:? +\S", re.IGNORECASE)
_REQUEST = re.compile(r"\?\s*\Z|\b(?:I|we|you|please|let's|why|fix)\b", re.IGNORECASE)


class Opening(NamedTuple):
    text: str
    is_pasted: bool = False  # the prompt is a program's output, with no request


def opening_of(prompt: str) -> Opening:
    """Return the prompt's first line, with further lines only if the first tells nothing or breaks off."""
    text = _ATTACHMENT.sub("", without_escapes(prompt[:_READ_CHARACTERS])).strip()
    if quoted := re.fullmatch(r'"([^"]+)"', text):  # as a host passes on a prompt from its command line
        text = quoted[1]
    text, is_plan = _PLAN_OPENER.subn("", text)
    text = _FORGE_LINK.sub(r"\1#\2", text)
    lines = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("```")]
    if not is_plan and _opens_with_output(text, lines):
        return _opening_of_output(lines)
    taken = _first_words(lines) or text
    if is_plan:
        taken = _PLAN_LABEL.sub("", taken)
    return Opening(one_line(_INTERJECTIONS.sub("", taken) or taken, SUBJECT_CHARACTERS))


def _first_words(lines: list[str]) -> str:
    taken = ""
    for line in (one_line(without_markdown(line), 400) for line in lines):
        if not taken and (is_assent(line) or _SEVERITY.fullmatch(line)):
            continue
        is_wrapped = len(taken) > 60 and taken[-1] not in ".!?" and line[:1].islower()
        if weight_of(taken) >= _ENOUGH_WEIGHT and not (taken.endswith(":") or is_wrapped):
            break
        taken = f"{taken} {line}".strip()
        if len(taken) > SUBJECT_CHARACTERS:
            break
    return taken


def _opens_with_output(text: str, lines: list[str]) -> bool:
    if len(lines) < 2:
        return False
    if text.startswith("```") or _PASTED.match(lines[0]) or _SHELL_PROMPT.match(lines[0]):
        return True
    if _REQUEST.search(lines[0]) or lines[0].startswith(("#", "/")):
        return False
    if _SHELL_PROMPT.match(lines[1]):
        return not has_grammar(lines[0]) or " via " in lines[0]  # the upper line of a shell's prompt
    is_log_line = bool(re.match(r"[\w.-]+: .*\d|•", lines[0]))
    is_set_apart = lines[0].rstrip().endswith((":", ".")) or not text.splitlines()[1].strip()
    if is_log_line:
        return len(lines) > 2 and not (has_grammar(lines[0]) and is_set_apart)
    return bool(_ERROR.match(lines[1])) and not (has_grammar(lines[0]) or is_set_apart)


def _opening_of_output(lines: list[str]) -> Opening:
    """Return the request that follows pasted output, or else the output's error, or else its command."""
    last = lines[-1]
    is_output = last[0].isspace() or _PASTED.match(last) or _SHELL_PROMPT.match(last) or _ERROR.search(last)
    if _REQUEST.search(last) and has_grammar(last) and not is_output:
        return Opening(one_line(without_markdown(last), SUBJECT_CHARACTERS))
    errors = [line for line in lines if _ERROR.search(line)]
    commands = [_SHELL_PROMPT.sub("", line).rstrip("\\ ") for line in lines if _SHELL_PROMPT.match(line)]
    return Opening(one_line([*errors, *commands, *lines][0], SUBJECT_CHARACTERS), is_pasted=True)
