"""Finding a version in a weave line by line, where no set of whole edits gives it.

That is so once a part of an edit has been dropped or committed. Such an edit is split in two, with the same author, so
that everything else can go on choosing whole edits.
"""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from flybridge.authorship import alignment
from flybridge.authorship.grades import GIT
from flybridge.authorship.weave import Edit, Line, Weave

_SEARCH_STEPS = 2_000_000
_SPLIT_COST = 3  # against 1 for each line that comes or goes

_Role = tuple[int, Edit]  # the place of a line in the weave, and an edit that added or removed it
_State = tuple[int, bool]  # how many lines of the version are matched, and whether the last line of the weave is shown


class Fit(NamedTuple):
    weave: Weave  # a copy, if any edit was split
    edits: set[Edit]  # those that give the version
    halves: dict[Edit, Edit]  # for each edit that was split, its new other half

    def with_halves(self, edits: Set[Edit]) -> set[Edit]:
        """Return the edits of the new weave that these edits of the old one have become."""
        return {*edits, *(self.halves[edit] for edit in edits if edit in self.halves)}

    def lines_as_last_removed(self) -> list[Line]:
        """Return the version's lines. For one that was removed, put back and removed again, return the last copy.

        That copy names who has removed the line now, and not the author of a change that was discarded.
        """
        found: list[Line] = []
        for is_kept, run in groupby(self.weave.lines, self._is_kept):
            stretch = list(run)
            lines = [line for line in stretch if line.is_in(self.edits)]
            if not is_kept:
                lines = self._last_copies(lines, stretch)
            found += lines
        return found

    def _is_kept(self, line: Line) -> bool:
        return line.is_in(self.edits) and line.is_in(self.weave.edits)

    def _last_copies(self, lines: list[Line], stretch: list[Line]) -> list[Line]:
        """Return these lines, with later copies from the stretch in place of those that were removed first."""
        places, copies = defaultdict[bytes, list[int]](list), defaultdict[bytes, list[Line]](list)
        for place, line in enumerate(lines):
            places[line.text].append(place)
        for line in stretch:
            if self._removals_of(line) and not line.is_in(self.edits):
                copies[line.text].append(line)
        result = list(lines)
        for text, later in copies.items():
            later.sort(key=self._removals_of)
            for place in sorted(places[text], key=lambda place: self._removals_of(lines[place])):
                if later and self._removals_of(later[-1]) > self._removals_of(lines[place]):
                    result[place] = later.pop()
        return result

    def _removals_of(self, line: Line) -> list[int]:
        """Return the numbers of the versions that have removed a line. Git only repeats others, as from a stash."""
        in_effect = (edit for edit in line.removed if edit in self.weave.edits)
        return [self.weave.last_made(edit) for edit in in_effect if GIT not in edit.authorship.authors]


def find(weave: Weave, version: Sequence[bytes]) -> Fit | None:
    """Find a version, such as a commit's, by whole edits if that is possible, and else by lines."""
    if (edits := weave.edits_in(version)) is not None:
        return Fit(weave, edits, {})
    every_edit = {edit for line in weave.lines for edit in (line.added, *line.removed) if edit}
    return fit(weave, version, set(), every_edit)


def fit(weave: Weave, version: Sequence[bytes], start: Set[Edit], free: Set[Edit]) -> Fit | None:
    """Reach a version from the one that the edits `start` give, by switching all or a part of some edits in `free`.

    Returns None if that cannot be done, or if the search takes too many steps.
    """
    shown = _lines_to_show(weave.lines, version, start, free)
    if shown is None:
        return None
    roles = _Roles(start, free)
    roles.decide(weave.lines, shown)
    halves = {edit: replace(edit) for edit in roles.on & roles.off}
    lines = list(weave.lines)
    for (place, edit), is_on in roles.chosen.items():
        if edit in halves and is_on != (edit in start):
            lines[place] = _with_other_edit(lines[place], edit, halves[edit])
    split = Weave([])
    split.lines, split.repeated = lines, weave.repeated
    split.edits = weave.edits | {half for edit, half in halves.items() if edit in weave.edits}
    edits = (set(start) - (roles.off - roles.on)) | (roles.on - roles.off)
    edits |= {half for edit, half in halves.items() if edit not in start}
    return Fit(split, edits, halves)


def fit_nearest(weave: Weave, version: Sequence[bytes], free: Set[Edit]) -> Fit | None:
    """Come as near to a version as turning off some of the edits in `free` can.

    Lines that those edits did not add have to stay, and lines that they did not remove cannot come back.
    """
    if exact := fit(weave, version, weave.edits, free):
        return exact
    old, copied = weave.shown(), 0
    with_returned: list[bytes] = []
    without_returned: list[bytes] = []
    for block in alignment.blocks(weave.texts(), version):
        unchanged = [line.text for line in old[copied : block.start]]
        staying = [line.text for line in old[block.start : block.end] if line.added not in free]
        with_returned += [*unchanged, *version[block.new_start : block.new_end], *staying]
        without_returned += [*unchanged, *staying]
        copied = block.end
    rest = [line.text for line in old[copied:]]
    return fit(weave, with_returned + rest, weave.edits, free) or fit(weave, without_returned + rest, weave.edits, free)


def _with_other_edit(line: Line, edit: Edit, other: Edit) -> Line:
    if line.added is edit:
        return line._replace(added=other)
    removed = list(line.removed)
    removed[removed.index(edit)] = other
    return line._replace(removed=tuple(removed))


def _lines_to_show(
    lines: Sequence[Line], version: Sequence[bytes], start: Set[Edit], free: Set[Edit]
) -> list[bool] | None:
    """Return, for each line of the weave, whether the version has it. Of several answers, take the cheapest."""
    options = [_options_of(line, start, free) for line in lines]
    fewest = _fewest_matched(lines, options, version)
    costs: dict[_State, int] = {(0, True): 0}
    origins: list[dict[_State, _State]] = []
    steps = 0
    for place, line in enumerate(lines):
        was_shown = line.is_in(start)
        reached: dict[_State, int] = {}
        origins.append({})
        for (matched, is_last_shown), cost in costs.items():
            for is_shown in options[place]:
                state = matched + int(is_shown), is_shown
                if state[0] < fewest[place + 1]:
                    continue
                if is_shown and (matched == len(version) or version[matched] != line.text):
                    continue
                total = cost + int(is_shown != was_shown)
                if place and _splits_an_edit(lines[place - 1], line, are_alike=is_shown == is_last_shown):
                    total += _SPLIT_COST
                if state not in reached or total < reached[state]:
                    reached[state], origins[place][state] = total, (matched, is_last_shown)
        costs, steps = reached, steps + len(reached)
        if not costs or steps > _SEARCH_STEPS:
            return None
    state = min(costs, key=costs.__getitem__)
    if state[0] != len(version):
        return None
    shown = []
    for origin in reversed(origins):
        shown.append(state[1])
        state = origin[state]
    return shown[::-1]


def _options_of(line: Line, start: Set[Edit], free: Set[Edit]) -> tuple[bool, ...]:
    """Return which of "shown" (True) and "hidden" (False) a line can be."""
    if line.added and line.added not in start and line.added not in free:
        return (False,)
    if any(edit in start and edit not in free for edit in line.removed):
        return (False,)
    if line.added in free or not free.isdisjoint(line.removed):
        return True, False
    return (True,)


def _fewest_matched(lines: Sequence[Line], options: Sequence[tuple[bool, ...]], version: Sequence[bytes]) -> list[int]:
    """Return, for each place in the weave, how much of the version must lie before it for the rest to fit after it."""
    fewest = [len(version)]
    for line, its_options in zip(reversed(lines), reversed(options), strict=True):
        matched = fewest[-1]
        if matched and True in its_options and version[matched - 1] == line.text:
            matched -= 1
        fewest.append(matched)
    return fewest[::-1]


def _splits_an_edit(above: Line, below: Line, *, are_alike: bool) -> bool:
    """True if one edit would be on for one of two neighbouring lines and off for the other.

    `are_alike` says that both are shown, or both are hidden.
    """
    if (above.added, above.removed) == (below.added, below.removed):
        return not are_alike
    return are_alike and below.added in above.removed


class _Roles:
    """Decides for each line whether the free edits that added and removed it are on or off there."""

    def __init__(self, start: Set[Edit], free: Set[Edit]) -> None:
        self._start, self._free = start, free
        self.chosen: dict[_Role, bool] = {}
        self.on: set[Edit] = set()  # the edits that are on for some line
        self.off: set[Edit] = set()

    def decide(self, lines: Sequence[Line], shown: Sequence[bool]) -> None:
        passing = []  # hidden lines that free edits both added and removed
        for place, line in enumerate(lines):
            removers = [edit for edit in line.removed if edit in self._free]
            if shown[place] or any(edit in self._start and edit not in self._free for edit in line.removed):
                self._choose(place, line, is_added=True, remover=None)
            elif not removers or (line.added and line.added not in self._start and line.added not in self._free):
                self._choose(place, line, is_added=False, remover=None)
            elif line.added in self._free:
                passing.append((removers[-1], place))
            else:
                self._choose(place, line, is_added=True, remover=removers[-1])
        for remover, place in sorted(passing, key=lambda pair: -pair[0].number):
            if self._has_come_and_gone(lines[place], remover):
                self._choose(place, lines[place], is_added=True, remover=remover)
            else:
                self._choose(place, lines[place], is_added=False, remover=None)

    def _has_come_and_gone(self, line: Line, remover: Edit) -> bool:
        """True if a hidden line counts as added and removed again, and False if it counts as never added.

        It goes with the other lines of the edit that removed it, such as those that took its place.
        """
        if remover in self.on or remover in self.off:
            return remover in self.on
        return remover in self._start or (line.added in self.on and line.added not in self.off)

    def _choose(self, place: int, line: Line, *, is_added: bool, remover: Edit | None) -> None:
        states = {edit: edit is remover for edit in line.removed}
        if line.added:
            states[line.added] = is_added
        for edit, is_on in states.items():
            if edit not in self._free:
                continue
            self.chosen[place, edit] = is_on
            if is_on:
                self.on.add(edit)
            else:
                self.off.add(edit)
