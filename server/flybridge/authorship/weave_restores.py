"""Entering a restore into a weave, so that the lines which come back belong to their first authors again."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from flybridge.authorship import alignment
from flybridge.authorship.grades import GIT
from flybridge.authorship.weave import Edit, Line, Weave


def put_back(weave: Weave, new: Sequence[bytes], wiped_at: float, time: float, number: int) -> None:
    """Bring a weave towards `new` as if the version from the time `wiped_at` had never touched the lines that differ.

    A line that it removed comes back with its author, and one that it added leaves no trace, even if that was
    discarded and brought back again since. Any other difference is left for the caller to add.
    `time` and `number` are those of the restore's version.
    """
    lines = weave.lines
    places = [place for place, line in enumerate(lines) if line.is_in(weave.edits)]
    wiped = defaultdict[bytes, list[int]](list)
    for place, line in enumerate(lines):
        if line.removed and _is_wiping(line.removed[-1], wiped_at) and _was_removed_last(line, weave):
            wiped[line.text].append(place)
    removers = _removers_before(weave, wiped_at)
    taken: set[int] = set()  # the places whose lines are dropped, or come back somewhere
    before = defaultdict[int, list[Line]](list)
    bounds = [*places, len(lines)]
    for block in alignment.blocks([lines[place].text for place in places], new):
        for place in places[block.start : block.end]:
            text, added, _ = lines[place]
            if _is_wiping(added, wiped_at) or (added and added.time > wiped_at and removers[text]):
                taken.add(place)
                if removers[text]:
                    weave.repeated.setdefault(removers[text].pop(), {})[number] = time
        near = 0
        if block.start:
            near = places[block.start - 1]
        for text in new[block.new_start : block.new_end]:
            if alike := wiped[text]:
                near = alike.pop(min(bisect_left(alike, near), len(alike) - 1))
                taken.add(near)
                before[bounds[block.end]].append(lines[near]._replace(removed=lines[near].removed[:-1]))
    result: list[Line] = []
    for place, line in enumerate(lines):
        result += before.get(place, ())
        if place not in taken:
            result.append(line)
    weave.lines = result + before[len(lines)]
    weave.switch(set(), set())  # so that no later version returns to a state from before


def _removers_before(weave: Weave, time: float) -> defaultdict[bytes, list[Edit]]:
    """Return the edits that had removed the lines with each text before this time, the latest last."""
    removers = defaultdict[bytes, list[Edit]](list)
    for line in weave.lines:
        for edit in line.removed:
            if edit in weave.edits and edit.time < time:
                removers[line.text].append(edit)
    for edits in removers.values():
        edits.sort(key=lambda edit: weave.last_made(edit, before=time))
    return removers


def _is_wiping(edit: Edit | None, wiped_at: float) -> bool:
    """True for an edit of the wipe, of a stash that it has repeated, or of a restore that was taken back."""
    if edit is None:
        return False
    authors = edit.authorship.authors
    return edit.time == wiped_at or GIT in authors or (edit.time > wiped_at and authors[0].kind == "undo")


def _was_removed_last(line: Line, weave: Weave) -> bool:
    """True if a line is absent only because of the last edit that removed it."""
    return line.removed[-1] in weave.edits and line._replace(removed=line.removed[:-1]).is_in(weave.edits)
