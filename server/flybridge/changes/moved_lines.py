"""Finding picked lines again in a newer diff of their file."""

from collections import Counter
from collections.abc import Collection, Sequence

from flybridge.authorship import alignment
from flybridge.authorship.alignment import Block
from flybridge.model.picked_text import Key, Row


def found_again(shown: Sequence[Row], picked: Collection[Key], present: Sequence[Row]) -> set[Key] | None:
    """Return what the picked lines are called in the present diff, or None if one of them is no longer in it.

    A line that has moved must have kept an unchanged line of its hunk near it, or be the only one with its text.
    """
    before, now = ([row.sign.encode() + row.text for row in rows] for rows in (shown, present))
    places = _unchanged_places(before, now)
    context = (place for place in places if shown[place].sign == " " and shown[place].text.strip())
    anchored = {(shown[place].hunk, present[places[place]].hunk) for place in context}
    times_before, times_now = Counter(before), Counter(now)
    found = set()
    for place, row in enumerate(shown):
        if row.sign == " " or row.key not in picked:
            continue
        if place not in places:
            return None
        again = present[places[place]]
        is_near = row.old == again.old or (row.hunk, again.hunk) in anchored
        is_unique = times_before[before[place]] == times_now[before[place]] == 1
        if not (is_near or is_unique):
            return None
        found.add(again.key)
    return found


def _unchanged_places(before: Sequence[bytes], now: Sequence[bytes]) -> dict[int, int]:
    """Return, for each line that both lists have, its place in the second by its place in the first."""
    places: dict[int, int] = {}
    end = new_end = 0
    for block in [*alignment.blocks(before, now), Block(len(before), 0, len(now), 0)]:
        places.update(zip(range(end, block.start), range(new_end, block.new_start), strict=True))
        end, new_end = block.end, block.new_end
    return places
