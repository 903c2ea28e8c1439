"""Decides which of a plan's lists and runs of headings hold its steps. Each candidate is called a series."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from flybridge.formats.checklists.sections import NO_WORK, PARAGRAPH_LEVEL, Entry, Listing, Section
from flybridge.formats.checklists.titles import Role, forbids_or_offers, role_of


class Rank(IntEnum):
    """How likely a series is to be the plan's steps. Only the series of the highest rank in a plan become tasks."""

    NONE = 0
    ANY_LIST = 1  # under a heading that has no role
    LIKELY_LIST = 2  # under the title, or under `Approach`
    BULLETS = 3  # under `Steps`
    HEADINGS = 4  # numbered ones under `Files to modify`, or under a heading that has no role
    SUBHEADINGS = 5  # without numbers, under `Changes`
    LIKELY_HEADINGS = 6  # numbered ones under the title, or under `Approach`
    ORDER_LIST = 7  # under `Implementation order`
    STEP_LIST = 8  # numbered, under `Steps`
    STEP_HEADINGS = 9  # `Step 1`, or numbered ones under `Steps`


class Series(NamedTuple):
    rank: Rank
    members: list[Section] | list[Entry]


_NO_STEPS: tuple[Role, ...] = (*NO_WORK, "testing", "background")
_LISTS: dict[Role, Rank] = {"steps": Rank.STEP_LIST, "order": Rank.ORDER_LIST, "approach": Rank.LIKELY_LIST}
_BULLETED_STEPS = ("step", "task", "todo", "to do", "to-do")


def best_series(holder: Section) -> list[Series]:
    """Return the series of the highest rank within a section, in the plan's order."""
    found = [series for series in _all_series(holder, holder) if series.rank]
    best = max((series.rank for series in found), default=Rank.NONE)
    return [series for series in found if series.rank == best]


def numbered_series(holder: Section) -> list[list[Section]]:
    """Return the section's numbered subsections, grouped by the word before the number, such as `Step` or `Fix`."""
    by_word = defaultdict[str, list[Section]](list)
    for child in holder.children:
        if child.number:
            word = "step" if child.number.is_named else child.number.word
            by_word[word].append(child)
    return list(by_word.values())


def _all_series(section: Section, top: Section) -> Iterator[Series]:
    role = _role_within(section, top)
    if role in NO_WORK:
        return
    is_top = section is top or (section.level == 1 and not role)
    for listing in section.lists:
        yield Series(_rank_of_list(listing, section, role, is_top=is_top), listing.entries)
    series = numbered_series(section)
    for members in series:
        yield Series(_rank_of_headings(members, role, is_top=is_top), members)
    parts = [child for child in section.children if child.own_role not in _NO_STEPS]
    if section.own_role in ("steps", "approach") and not series and len(parts) > 1:
        if all(len([one for one in part.lists if one.is_numbered]) == 1 for part in parts):
            lists = (one for part in parts for one in part.lists if one.is_numbered)
            yield from (Series(_LISTS[role], listing.entries) for listing in lists if not _holds_no_steps(listing))
        else:
            yield Series(Rank.SUBHEADINGS, parts)
    for child in section.children:
        if not child.number or (len(series[0]) == 1 and child.number.is_phase and len(series) == 1):
            yield from _all_series(child, top)


def _role_within(section: Section, top: Section) -> Role:
    """Return the section's role, counting only the headings below `top`."""
    for around in section.ancestry():
        if around is top:
            break
        if around.own_role:
            return around.own_role
    return ""


def _holds_no_steps(listing: Listing) -> bool:
    """True if the list's caption, or every one of its entries, shows that it is not work, whatever its heading."""
    return role_of(listing.caption) in _NO_STEPS or all(forbids_or_offers(entry.text) for entry in listing.entries)


def _rank_of_list(listing: Listing, section: Section, role: Role, *, is_top: bool) -> Rank:
    if role in (*_NO_STEPS, "files") or role_of(listing.caption) == "files" or _holds_no_steps(listing):
        return Rank.NONE
    own = section.own_role
    if is_top and not own:
        own = role_of(listing.caption)
    if not listing.is_numbered:
        title = (listing.caption or section.title).casefold()
        if own == "steps" and any(word in title for word in _BULLETED_STEPS):
            return Rank.BULLETS
        return Rank.NONE
    if own in _LISTS:
        return _LISTS[own]
    if is_top:
        return Rank.LIKELY_LIST
    if len(listing.entries) > 1:
        return Rank.ANY_LIST
    return Rank.NONE


def _rank_of_headings(members: list[Section], role: Role, *, is_top: bool) -> Rank:
    first = members[0]
    is_named = bool(first.number and first.number.is_named)
    is_paragraph = first.level == PARAGRAPH_LEVEL
    if role in _NO_STEPS:
        if is_named and not is_paragraph and role == "background":
            return Rank.ANY_LIST
        return Rank.NONE
    if len(members) == 1:
        if is_named or role or is_top:
            return Rank.ANY_LIST
        return Rank.NONE
    if role in ("steps", "order"):
        return Rank.STEP_LIST if is_paragraph else Rank.STEP_HEADINGS
    if is_named and not is_paragraph:
        return Rank.STEP_HEADINGS
    if is_top or is_named or role == "approach":
        return Rank.LIKELY_HEADINGS
    return Rank.HEADINGS
