"""The weave: every line that a file has ever had, in order, with the edits that added and removed each.

Choosing a set of edits gives a version of the file. That is how one task's lines are shown, committed or undone alone.
"""

import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from flybridge.authorship import alignment
from flybridge.authorship.alignment import Block
from flybridge.authorship.grades import GIT, PERSON, Author, Authorship
from flybridge.model.contents import is_cut, is_mode, is_text

_SEARCH_STEPS = 2_000_000


@dataclass(eq=False, frozen=True, slots=True)
class Edit:
    """One changed place in one version."""

    authorship: Authorship
    time: float
    number: int  # of the version that brought it


class Line(NamedTuple):
    text: bytes
    added: Edit | None = None  # None if it was there at the start
    removed: tuple[Edit, ...] = ()  # more than one only if the earlier were undone

    def is_in(self, edits: Set[Edit]) -> bool:
        """True if the line is in the version that these edits give."""
        return (self.added is None or self.added in edits) and edits.isdisjoint(self.removed)


class Weave:
    def __init__(self, first: Sequence[bytes]) -> None:
        self.lines = [Line(text) for text in first]
        self.edits: set[Edit] = set()  # those in effect
        self.repeated: dict[Edit, dict[int, float]] = {}  # the restores that made its removals again: number and time
        self._run_by: Author | None = None  # who made the latest versions, with nobody else in between
        self._run: dict[
            tuple[bytes, ...], tuple[list[Line], set[Edit]]
        ] = {}  # by content: the states in that author's run

    def shown(self, edits: Set[Edit] | None = None) -> list[Line]:
        """Return the lines of the version that these edits give. By default that is the present version."""
        edits = self.edits if edits is None else edits
        return [line for line in self.lines if not (line.added or line.removed) or line.is_in(edits)]

    def texts(self, edits: Set[Edit] | None = None) -> list[bytes]:
        """Return the text of each line that `shown` gives."""
        return [line.text for line in self.shown(edits)]

    def last_made(self, edit: Edit, before: float = math.inf) -> int:
        """Return the number of the version that last made an edit, which is its own or that of a restore."""
        restores = self.repeated.get(edit, {})
        return max([edit.number, *(number for number, time in restores.items() if time < before)])

    def add(
        self, new: Sequence[bytes], authorship: Authorship, time: float, number: int, *, is_apart: bool = False
    ) -> None:
        """Add the file's next version, with one edit for each changed place.

        If an author brings the file back to a state from their own unbroken run of changes, as `git stash pop` does,
        the weave returns to that state and gets no new edit. But a version that `is_apart` always gets edits of its
        own, so that it can be taken back alone.
        """
        edits = self.edits
        places = [n for n, line in enumerate(self.lines) if not (line.added or line.removed) or line.is_in(edits)]
        live = [self.lines[place] for place in places]
        old = [line.text for line in live]
        if old == new:
            return
        if (restorer := _restorer(authorship)) is None or restorer != self._run_by:
            self._run = {}
        self._run_by = restorer
        self._run[tuple(old)] = self.lines, set(self.edits)
        if not is_apart and (earlier := self._run.get(tuple(new))):
            self.lines, self.edits = earlier[0], set(earlier[1])
            return
        found = list(alignment.blocks(old, new))
        found = alignment.slide_to_best_position(found, old, new, lambda block: _position_cost(block, live))
        if authorship.authors == (PERSON,):
            found = alignment.joined_over_blanks(found, old)
        lines: list[Line] = []
        places, copied = [*places, len(self.lines)], 0
        for block in found:
            first, end = 0, places[block.end]
            if block.start:
                first = places[block.start - 1] + 1
            change = _Change(self.edits, authorship, time, number, is_apart=is_apart)
            lines += self.lines[copied:first]
            lines += change.apply_to(self.lines[first:end], new[block.new_start : block.new_end])
            copied = end
        self.lines = lines + self.lines[copied:]

    def switch(self, off: Set[Edit], on: Set[Edit]) -> None:
        """Turn some edits off and others on, as an undo or a redo does."""
        self.edits, self._run = self.edits - off | on, {}

    def clashes(self, edits: Set[Edit], switched: Set[Edit]) -> set[Edit]:
        """Return the edits that conflict if exactly `edits` are in effect.

        A conflict is a line that two edits remove, or that one removes although the edit that added it is off.
        `switched` are the edits being turned on or off: only the lines that they touch are checked, and they are left
        out of the result.
        """
        found: set[Edit] = set()
        for line in self.lines:
            if line.removed:
                removers = [edit for edit in line.removed if edit in edits]
                involved = set(removers)
                if line.added and line.added not in edits:
                    involved.add(line.added)
                if removers and len(involved) > 1 and not switched.isdisjoint(involved):
                    found |= involved
        return (found | self._clashes_over_the_file(edits)) - switched

    def _clashes_over_the_file(self, edits: Set[Edit]) -> set[Edit]:
        """Return the edits that would leave lines without a file, or would merge two separate files into one."""
        shown = self.shown(edits)
        marks = [line for line in shown if not is_text(line.text)]
        modes = [line for line in marks if is_mode(line.text)]
        wholes = [line for line in marks if not (is_mode(line.text) or is_cut(line.text))]
        if len(modes) > 1 or (wholes and len(shown) > 2):
            return {line.added for line in shown if line.added}
        if modes or not shown:
            return set()
        every_mode = [line for line in self.lines if is_mode(line.text)]
        involved = {edit for line in every_mode for edit in line.removed if edit in edits}
        involved |= {line.added for line in every_mode if line.added} - edits
        return involved | {line.added for line in shown if line.added}

    def overwriting(self, own: Set[Edit], among: Set[Edit] | None = None) -> set[Edit]:
        """Return the later edits that changed the lines of `own`, and those that changed theirs in turn.

        Only the edits in `among` are considered, which by default are all that are in effect.
        """
        later: set[Edit] = set()
        if among is None:
            among = self.edits
        while more := self.clashes(self.edits - own - later, own | later) & among:
            later |= more
        return later

    def rewriting(self, own: Set[Edit], among: Set[Edit]) -> set[Edit]:
        """Return the edits in `among` that removed or replaced lines of `own`, and those that did so to theirs in turn.

        Unlike in `overwriting`, adding lines to a file that `own` made does not count.
        """
        later: set[Edit] = set()
        while True:
            lines = (line for line in self.lines if line.added in own or line.added in later)
            more = {edit for line in lines if not is_cut(line.text) for edit in line.removed} & among
            if not more - later - own:
                return later
            later |= more - own

    def edits_in(self, version: Sequence[bytes]) -> set[Edit] | None:
        """Search for the set of edits that gives exactly this version, such as a commit's.

        Returns None if no set does, or if the search takes too many steps.
        """
        chosen: dict[Edit, bool] = {}  # in the order of choosing
        untried: list[tuple[int, int, Edit]] = []  # each edit that was left out and may yet be taken, with its places
        place = matched = 0
        for _ in range(_SEARCH_STEPS):
            if place == len(self.lines):
                if matched == len(version):
                    return {edit for edit, is_in in chosen.items() if is_in}
            else:
                text, added, removed = self.lines[place]
                if added or removed:
                    if open_edit := next((edit for edit in (added, *removed) if edit and edit not in chosen), None):
                        chosen[open_edit] = False
                        untried.append((place, matched, open_edit))
                        continue
                    if (added and not chosen[added]) or any(chosen[edit] for edit in removed):
                        place += 1
                        continue
                if matched < len(version) and version[matched] == text:
                    place, matched = place + 1, matched + 1
                    continue
            if not untried:
                break
            place, matched, edit = untried.pop()
            while edit in chosen:
                chosen.popitem()
            chosen[edit] = True
        return None


class _Change:
    """One changed place that is being added to a weave, between two lines that stay."""

    def __init__(self, edits: set[Edit], authorship: Authorship, time: float, number: int, *, is_apart: bool) -> None:
        self._edits, self._authorship, self._time, self._number = edits, authorship, time, number
        self._is_apart = is_apart
        self._made: dict[bool, Edit] = {}

    def apply_to(self, stretch: Sequence[Line], new: Sequence[bytes]) -> list[Line]:
        """Return the stretch of the weave with its present lines marked as removed, and the `new` lines added.

        New lines come right after the lines that they replace, so that undoing a neighbouring edit keeps the order.
        """
        lines = list(stretch)
        gone = [place for place, line in enumerate(lines) if line.is_in(self._edits)]
        back = dict(self._restored_lines(lines, new))
        for place in gone:
            lines[place] = lines[place]._replace(removed=(*lines[place].removed, self._edit(lines[place].text)))
        for place in back.values():
            lines[place] = lines[place]._replace(removed=lines[place].removed[:-1])
        before: dict[int, list[Line]] = {}
        after_gone = gone[-1] + 1 if gone else 0
        place = min([after_gone, *back.values()])
        for number, text in enumerate(new):
            if number in back:
                place = back[number] + 1
            else:
                before.setdefault(place, []).append(Line(text, self._edit(text)))
        woven = [one for at, line in enumerate(lines) for one in (*before.get(at, ()), line)]
        return woven + before.get(len(lines), [])

    def _restored_lines(self, lines: Sequence[Line], new: Sequence[bytes]) -> Iterator[tuple[int, int]]:
        """Yield each new line that the same author had removed here before, as its index in `new` and in `lines`."""
        restorer = _restorer(self._authorship)
        places = [place for place, line in enumerate(lines) if restorer and self._was_removed_by(line, restorer)]
        old = [lines[place].text for place in places]
        if self._is_apart or not old:
            return
        end = new_end = 0
        for block in [*alignment.blocks(old, new), Block(len(old), 0, len(new), 0)]:
            yield from zip(range(new_end, block.new_start), places[end : block.start], strict=True)
            end, new_end = block.end, block.new_end

    def _was_removed_by(self, line: Line, author: Author) -> bool:
        """True if the line is absent only because this author's edit removed it."""
        if not line.removed:
            return False
        last = line.removed[-1]
        if last not in self._edits or not line._replace(removed=line.removed[:-1]).is_in(self._edits):
            return False
        return _restorer(last.authorship) == author

    def _edit(self, text: bytes) -> Edit:
        """Return this place's edit, which is made on first use.

        A missing last newline gets an edit of its own, so that two appends to the file do not conflict.
        """
        if (key := is_cut(text)) not in self._made:
            self._made[key] = Edit(self._authorship, self._time, self._number)
            self._edits.add(self._made[key])
        return self._made[key]


def _restorer(authorship: Authorship) -> Author | None:
    """Return the author, if a line that they put back may count as its earlier author's again. Otherwise None.

    That holds for git and for a sure agent. A line that the person may have typed again is the person's.
    """
    if GIT in authorship.authors:
        return GIT
    [author, *others] = authorship.authors
    if author.kind != "agent" or others or authorship.is_inferred:
        return None
    return author


def _position_cost(block: Block, old: Sequence[Line]) -> float:
    """Return the cost of placing a change here. The lowest cost marks the most plausible position.

    A change is least likely to begin or end inside another edit's lines, and most likely next to a blank line.
    """

    def splits_an_edit(place: int) -> bool:
        return 0 < place < len(old) and old[place].added is not None and old[place - 1].added is old[place].added

    def is_gap(place: int) -> bool:
        return not 0 <= place < len(old) or not is_text(old[place].text) or not old[place].text.strip()

    edits_covered = len({line.added for line in old[block.start : block.end]})
    cost = 2 * (splits_an_edit(block.start) + splits_an_edit(block.end) + edits_covered)
    if is_gap(block.start - 1) or is_gap(block.end):
        cost -= 1
    return cost
