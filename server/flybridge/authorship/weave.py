"""Every line that a file has had, with the edits that added and removed it. Any set of edits gives a version."""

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
        return (self.added is None or self.added in edits) and edits.isdisjoint(self.removed)


class Weave:
    def __init__(self, first: Sequence[bytes]) -> None:
        self.lines = [Line(text) for text in first]
        self.edits: set[Edit] = set()  # those in effect
        self._run_by: Author | None = None
        self._run: dict[tuple[bytes, ...], tuple[list[Line], set[Edit]]] = {}  # the states since that author took over

    def shown(self, edits: Set[Edit] | None = None) -> list[Line]:
        edits = self.edits if edits is None else edits
        return [line for line in self.lines if not (line.added or line.removed) or line.is_in(edits)]

    def texts(self, edits: Set[Edit] | None = None) -> list[bytes]:
        return [line.text for line in self.shown(edits)]

    def add(self, new: Sequence[bytes], authorship: Authorship, time: float, number: int) -> None:
        """Add the file's next version. Whoever puts back what they took away, as a stash does, has done nothing."""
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
        if earlier := self._run.get(tuple(new)):
            self.lines, self.edits = earlier[0], set(earlier[1])
            return
        found = alignment.slid(list(alignment.blocks(old, new)), old, new, lambda block: _awkwardness(block, live))
        if authorship.authors == (PERSON,):
            found = alignment.joined_over_blanks(found, old)
        lines: list[Line] = []
        places, copied = [*places, len(self.lines)], 0
        for block in found:
            first, end = places[block.start - 1] + 1 if block.start else 0, places[block.end]
            change = _Change(self.edits, authorship, time, number)
            lines += self.lines[copied:first]
            lines += change.made_in(self.lines[first:end], new[block.new_start : block.new_end])
            copied = end
        self.lines = lines + self.lines[copied:]

    def switch(self, off: Set[Edit], on: Set[Edit]) -> None:
        self.edits, self._run = self.edits - off | on, {}

    def clashes(self, edits: Set[Edit], since: Set[Edit]) -> set[Edit]:
        """Return what keeps these edits from standing together. `since` are the ones that are switched."""
        found: set[Edit] = set()
        for line in self.lines:
            if line.removed:
                removers = [edit for edit in line.removed if edit in edits]
                involved = {*removers, line.added} if line.added and line.added not in edits else set(removers)
                if removers and len(involved) > 1 and not since.isdisjoint(involved):
                    found |= involved
        return (found | self._clashes_over_the_file(edits)) - since

    def _clashes_over_the_file(self, edits: Set[Edit]) -> set[Edit]:
        """Return the edits that would leave lines with no file, or make one file out of two."""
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
        """Return the later edits that changed these edits' lines, and those that changed theirs."""
        later: set[Edit] = set()
        while more := self.clashes(self.edits - own - later, own | later) & (self.edits if among is None else among):
            later |= more
        return later

    def edits_in(self, version: Sequence[bytes]) -> set[Edit] | None:
        """Return the edits that give this version, such as a commit's. None if no choice of whole edits does."""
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
    """One changed place, between two lines that stay."""

    def __init__(self, edits: set[Edit], authorship: Authorship, time: float, number: int) -> None:
        self._edits, self._authorship, self._time, self._number = edits, authorship, time, number
        self._made: dict[bool, Edit] = {}

    def made_in(self, stretch: Sequence[Line], new: Sequence[bytes]) -> list[Line]:
        """New lines come right after those that they replace, so that undoing a neighbour keeps the order."""
        lines = list(stretch)
        gone = [place for place, line in enumerate(lines) if line.is_in(self._edits)]
        back = dict(self._put_back(lines, new))
        for place in gone:
            lines[place] = lines[place]._replace(removed=(*lines[place].removed, self._edit(lines[place].text)))
        for place in back.values():
            lines[place] = lines[place]._replace(removed=lines[place].removed[:-1])
        before: dict[int, list[Line]] = {}
        place = min([gone[-1] + 1 if gone else 0, *back.values()])
        for number, text in enumerate(new):
            if number in back:
                place = back[number] + 1
            else:
                before.setdefault(place, []).append(Line(text, self._edit(text)))
        woven = [one for at, line in enumerate(lines) for one in (*before.get(at, ()), line)]
        return woven + before.get(len(lines), [])

    def _put_back(self, lines: Sequence[Line], new: Sequence[bytes]) -> Iterator[tuple[int, int]]:
        """Yield each new line that its author had removed here, with its old place."""
        restorer = _restorer(self._authorship)
        places = [place for place, line in enumerate(lines) if restorer and self._was_removed_by(line, restorer)]
        old = [lines[place].text for place in places]
        end = new_end = 0
        for block in [*alignment.blocks(old, new), Block(len(old), 0, len(new), 0)] if old else ():
            yield from zip(range(new_end, block.new_start), places[end : block.start], strict=True)
            end, new_end = block.end, block.new_end

    def _was_removed_by(self, line: Line, author: Author) -> bool:
        last = line.removed[-1] if line.removed else None
        if last is None or last not in self._edits or not line._replace(removed=line.removed[:-1]).is_in(self._edits):
            return False
        return _restorer(last.authorship) == author

    def _edit(self, text: bytes) -> Edit:
        """Return this place's edit. A missing last newline has one of its own, so that two appends do not clash."""
        if (key := is_cut(text)) not in self._made:
            self._made[key] = Edit(self._authorship, self._time, self._number)
            self._edits.add(self._made[key])
        return self._made[key]


def _restorer(authorship: Authorship) -> Author | None:
    """Return who can give a line back to its earlier author. A line that the person may have typed again is theirs."""
    if GIT in authorship.authors:
        return GIT
    [author, *others] = authorship.authors
    return author if author.kind == "agent" and not (others or authorship.is_inferred) else None


def _awkwardness(block: Block, old: Sequence[Line]) -> float:
    """A change is least likely to begin or end inside another's, and most likely beside a blank line."""

    def splits(place: int) -> bool:
        return 0 < place < len(old) and old[place].added is not None and old[place - 1].added is old[place].added

    def is_gap(place: int) -> bool:
        return not 0 <= place < len(old) or not is_text(old[place].text) or not old[place].text.strip()

    mixes = len({line.added for line in old[block.start : block.end]})
    return 2 * (splits(block.start) + splits(block.end) + mixes) - (is_gap(block.start - 1) or is_gap(block.end))
