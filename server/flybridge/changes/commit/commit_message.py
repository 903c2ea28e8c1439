"""The message that a commit gets unless the person writes one.

A prompt and an agent's closing words are one side of a conversation, and a commit is read by others. So only what
describes the change is taken from them. Where nothing does, the subject names the files.
"""

import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Literal

from flybridge.masking import MASK, masked
from flybridge.model.summary import summarise, without_markdown
from flybridge.model.task import Task
from flybridge.model.wording import inert, listing, one_line

FileVerb = Literal["Add", "Update", "Remove"]

WIDTH = 72
_MOST_REPORTED_CHANGES = 10
_REGULAR_VERBS = """add adjust allow avoid bump cache change clean configure consolidate convert correct create decouple
    deduplicate delete deprecate disable document enable ensure expose extend extract fix format guard handle implement
    improve increase inline introduce limit migrate move optimise optimize port prevent reduce refactor remove rename
    reorder replace restore restructure revert rework sort switch translate update upgrade validate wire"""
_IMPERATIVES = {f"{verb.removesuffix('e')}ed": verb for verb in _REGULAR_VERBS.split()} | {
    "built": "build",
    "dropped": "drop",
    "made": "make",
    "rewrote": "rewrite",
    "simplified": "simplify",
    "split": "split",
    "wrapped": "wrap",
    "wrote": "write",
}
_LEAD_IN = re.compile(
    r"(?i)^(?:(?:ok|okay|yes|great|good|now|also|next|and|then|please|(?:can|could|would) you|let'?s|i(?:'ve| have)?)"
    r"[,.!]?\s+)+"
)
_CONVERSATION = re.compile(
    r"(?i)\?$|\s[~/]"  # a question, or a path on the person's machine
    r"|\b(?:you|your|i|me|my|we|us|our|let's|please|thanks|sorry|commit(?:ted)?|push(?:ed)?|here's|here is)\b"
)
# As in "Fix that", "Implement option 2", "Fixed both issues:" and "Reverted cleanly".
_NEEDS_THE_CONVERSATION = re.compile(
    r"^\w+ (?:up )?(?:it|that|this|them|these|those|all|both|by|in|the (?:following|plan|first|second|last))\b"
    r"|^\w+ (?:options? )?(?:[0-9]|[A-Z])\b(?![.-]\w)|^\w+ \w+ly\W*$|:$"
)
_ASIDE = re.compile(r" [-–—] |; ")
_PURPOSE = re.compile(r",| (?:so that|so|because|since|which|to (?:explain|make|avoid|allow|prevent|support)) ")
_TO_THE_READER = re.compile(r"(?i)\?$|\b(?:you|your|let me know)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")


def message_for(tasks: Sequence[Task], files: Mapping[str, FileVerb]) -> str:
    """Return the message for the work of these tasks, which changes these files."""
    if len(tasks) == 1:
        subject = _subject_of(tasks[0]) or _subject_from_files(files)
        body = _body_of(tasks[0], subject)
    else:
        subject = _subject_from_files(files)
        body = [f"- {one}" for one in dict.fromkeys(map(_subject_of, tasks)) if one]
    return masked(inert("\n".join([subject, "", *body]))).strip()


def _subject_of(task: Task) -> str:
    """Return a subject line that says what the task did, or "" if its texts have none."""
    if not task.observed:
        return one_line(task.subject, WIDTH)
    asked = _SENTENCE_END.split(masked(task.subject))[0].removesuffix("?")
    return _as_subject(asked) or next(filter(None, map(_as_subject, reported_changes(task.summary)[:1])), "")


def _as_subject(sentence: str) -> str:
    """Turn a sentence such as "Please add a cache" or "Added a cache." into the subject "Add a cache".

    Returns "" if the sentence does not describe a change, is too long, or makes sense only in the conversation.
    """
    first, _, rest = _ASIDE.split(_LEAD_IN.sub("", sentence))[0].rstrip(".!").partition(" ")
    verb = _IMPERATIVES.get(first.lower(), first.lower())
    subject = f"{verb.capitalize()} {rest}"
    if len(subject) > WIDTH:
        subject = _PURPOSE.split(subject)[0]
    if verb not in _IMPERATIVES.values() or not rest or len(subject) > WIDTH or MASK in subject:
        return ""
    if _CONVERSATION.search(subject) or _NEEDS_THE_CONVERSATION.search(subject):
        return ""
    return subject


def _subject_from_files(files: Mapping[str, FileVerb]) -> str:
    """Return a subject line that names as many of the files as fit."""
    verbs = set(files.values())
    verb = verbs.pop() if len(verbs) == 1 else "Update"
    names = list(dict.fromkeys(PurePosixPath(path).name for path in sorted(files)))
    for most in (4, 3, 2, 1):
        subject = f"{verb} {listing(names, most)}"
        if len(subject) <= WIDTH:
            return subject
    return one_line(subject, WIDTH)


def _body_of(task: Task, subject: str) -> list[str]:
    """Return the lines of the message below the subject.

    For an observed task they list the changes that its agent reported. For a declared task they are its summary,
    without the sentences that address the person or held a secret.
    """
    if task.observed:
        deeds = [deed for deed in reported_changes(task.summary) if _as_subject(deed) != subject]
        return [line for deed in deeds[:_MOST_REPORTED_CHANGES] for line in _wrapped(f"- {deed}")]
    text = task.summary
    if text == summarise(task, ()):  # it is only the default summary
        text = task.description
    if not task.result or text == task.subject:
        return []
    body = []
    for paragraph in masked(text).splitlines():
        if not paragraph.strip():
            body.append("")
            continue
        sentences = [one for one in _SENTENCE_END.split(paragraph) if not (_TO_THE_READER.search(one) or MASK in one)]
        body += _wrapped(" ".join(sentences))
    return body


def reported_changes(closing_words: str) -> list[str]:
    """Return the sentences that report a change, such as "Added a cache." for "I've added a cache."."""
    deeds = []
    for line in without_markdown(masked(closing_words)).splitlines():
        for sentence in _SENTENCE_END.split(line.strip()):
            deed = _LEAD_IN.sub("", sentence)
            verb, _, rest = deed.partition(" ")
            is_public = not (_CONVERSATION.search(deed) or _NEEDS_THE_CONVERSATION.search(deed) or MASK in deed)
            if verb.lower() in _IMPERATIVES and rest and is_public:
                deeds.append(f"{verb.capitalize()} {rest}")
    return deeds


def _wrapped(paragraph: str) -> list[str]:
    indent = "  " if paragraph.startswith("- ") else ""
    return textwrap.wrap(paragraph, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
