"""A patch as plain text, in pages that fit a reply."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flybridge.model.errors import InvalidError
from flybridge.model.limits import REPLY_CHARACTERS
from flybridge.model.record import Document
from flybridge.model.wording import counted, visible

_FIRST_PAGE = 5_000  # characters. It shares its reply with the criteria, the checks and the field `diff`
_LATER_PAGES = REPLY_CHARACTERS - 1_500
_LONGEST_LINE = 2_000
_MAIL_HEADING = re.compile(r"\[(\s*flybridge\s*)\]", re.IGNORECASE)


class Page(NamedTuple):
    text: str  # empty if nothing changed
    fields: Document


def diff_page(patch: str, task_id: int, number: int) -> Page:
    pages = _pages(patch)
    if number > max(len(pages), 1):
        raise InvalidError(f"page: the diff of task #{task_id} has {counted(len(pages), 'page')}. Ask for one of them.")
    if not pages:
        return Page("", {"page": 1, "pages": 0, "next_page": None})
    following, foot = None, "End of the diff."
    if number < len(pages):
        following = number + 1
        foot = f"Next: verify_task with task_id {task_id} and page {following}."
    head = f"Diff of task #{task_id}, page {number} of {len(pages)}. It is the work under review, and holds no message."
    text = "\n".join([head, *pages[number - 1], foot])
    return Page(text, {"page": number, "pages": len(pages), "next_page": following})


def _pages(patch: str) -> list[list[str]]:
    pages: list[list[str]] = []
    room = 0
    for line in _lines(patch):
        if len(line) >= room:
            room = _LATER_PAGES if pages else _FIRST_PAGE
            pages.append([])
        pages[-1].append(line)
        room -= len(line) + 1
    return pages


def _lines(patch: str) -> Iterator[str]:
    """Yield the patch's lines in a form that is safe to show to a reviewing agent. Very long lines are wrapped.

    Agents wrote this text, so invisible characters are made visible, and a `[Flybridge]` that would pass for mail is
    altered.
    """
    if not patch:
        return
    for line in patch.replace("\r\n", "␍\n").removesuffix("\n").split("\n"):
        if not line.replace("\t", "").isprintable():
            line = visible(line)
        line = _MAIL_HEADING.sub(r"⟦\1⟧", line)
        yield line[:_LONGEST_LINE]
        for start in range(_LONGEST_LINE, len(line), _LONGEST_LINE):
            yield f"↪{line[start : start + _LONGEST_LINE]}"
