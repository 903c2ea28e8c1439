"""Shortens a plan's text to fit in a briefing, keeping the passages that constrain the work before any others."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flybridge.model.wording import listing, one_line

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*")
_BINDING_TITLE = re.compile(
    r"constraint|\brules?\b|scope|non-?goal|principle|convention|guideline|guardrail|invariant|important|\bnot\b|\bmust"
    r"|contrainte|restricci|einschränk|regeln|制約|约束|제약",
    re.IGNORECASE,
)
_BINDING_WORDS = re.compile(
    r"\b(?:must|never|always|shall|avoid|important|constraints?|out of scope|forbidden|unchanged|no new)\b"
    r"|\b(?:do|should|may) not\b|\bdon['’]t\b|(?:^|[.:*-] )(?:keep|no|only|use)\b",
    re.IGNORECASE | re.MULTILINE,
)
_USEFUL_TITLE = re.compile(
    r"goal|context|overview|summary|problem|requirement|decision|approach|verif|criteria|done", re.IGNORECASE
)
_LONGEST_PASSAGE = 600  # a longer list or table is taken line by line
_GAP = "[…]"


class _Passage(NamedTuple):
    headings: tuple[str, ...]  # the heading lines that it is under, the outermost first
    text: str
    is_code: bool = False
    runs_on: bool = False  # it follows the previous passage with no empty line between them


def within(text: str, room: int, rest: str) -> str:
    """Return the text if it fits in `room` characters, or else its most important passages in their original order.

    A shortened text begins with a note on what is missing. `rest` is a sentence that says where the full text is.
    """
    if len(text) <= room:
        return text
    passages = list(_passages(text))
    shown: set[int] = set()
    headings: set[str] = set()
    room -= len(_note(passages, shown, rest))
    for place in sorted(range(len(passages)), key=lambda place: _rank(passages[place])):
        passage = passages[place]
        size = sum(len(line) + 2 for line in (passage.text, *set(passage.headings) - headings))
        if place + 1 not in shown and place - 1 not in shown:
            size += len(_GAP) + 2
        if size <= room:
            room -= size
            shown.add(place)
            headings.update(passage.headings)
    return _note(passages, shown, rest) + _joined(passages, shown)


def _rank(passage: _Passage) -> int:
    """Return the passage's rank for being kept: 0 under a heading such as `Constraints`, up to 6 for other code."""
    titles = " ".join(heading for heading in passage.headings if not heading.startswith("# "))
    if _BINDING_TITLE.search(titles):
        return 0
    if passage.is_code:
        return 5 if _USEFUL_TITLE.search(titles) else 6
    if _BINDING_WORDS.search(passage.text):
        return 1
    if not titles:
        return 2
    return 3 if _USEFUL_TITLE.search(titles) else 4


def _note(passages: list[_Passage], shown: set[int], rest: str) -> str:
    missing = [passage for place, passage in enumerate(passages) if place not in shown]
    titles = dict.fromkeys(passage.headings[-1].lstrip("# ") for passage in missing if passage.headings)
    under = ""
    if titles:
        under = " under " + listing((f"“{one_line(title, 30)}”" for title in titles), 6)
    note = f"Shortened: text{under} is left out. {rest}"
    if any(_rank(passage) < 2 for passage in missing):
        note += " Some of it may bind your work, so read it first."
    return note


def _joined(passages: list[_Passage], shown: set[int]) -> str:
    parts: list[str] = []
    above: tuple[str, ...] = ()
    for place in sorted(shown):
        passage = passages[place]
        follows = place == 0 or place - 1 in shown
        if not follows:
            parts.append(f"\n\n{_GAP}")
        parts += [f"\n\n{heading}" for heading in passage.headings if heading not in above]
        separator = "\n" if passage.runs_on and follows else "\n\n"
        parts.append(separator + passage.text)
        above = passage.headings
    return "".join(parts)


def _passages(text: str) -> Iterator[_Passage]:
    """Yield each paragraph and each block of code. A long list or table is yielded entry by entry."""
    headings: dict[int, str] = {}
    lines: list[str] = []
    fence = ""
    for line in [*text.split("\n"), ""]:
        opening, heading = _FENCE.fullmatch(line), _HEADING.match(line)
        if fence:
            lines.append(line)
            if line.strip().startswith(fence):
                yield _Passage(tuple(headings.values()), "\n".join(lines), is_code=True)
                lines, fence = [], ""
        elif opening or heading or not line.strip():
            yield from _of_paragraph(tuple(headings.values()), lines)
            lines = []
            if opening:
                lines, fence = [line], opening[1]
            if heading:
                level = len(heading[1])
                headings = {outer: title for outer, title in headings.items() if outer < level} | {level: line.strip()}
        else:
            lines.append(line)
    yield from _of_paragraph(tuple(headings.values()), lines)


def _of_paragraph(headings: tuple[str, ...], lines: list[str]) -> Iterator[_Passage]:
    whole = "\n".join(lines)
    if len(whole) > _LONGEST_PASSAGE:
        entries = re.split(r"\n(?=[-*+|] |[0-9]+[.)] )", whole)
        yield from (_Passage(headings, entry, runs_on=place > 0) for place, entry in enumerate(entries))
    elif whole:
        yield _Passage(headings, whole)
