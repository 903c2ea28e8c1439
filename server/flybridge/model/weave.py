"""Every line that a file has had, with the edits that added and removed it. Any set of edits gives a version."""

from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from flybridge.model import alignment, authorship
from flybridge.model.alignment import Block
from flybridge.model.authorship import Authors, Call
from flybridge.model.contents import is_cut, is_mode, is_text

_SEARCH_STEPS = 2_000_000


@dataclass(eq=False, frozen=True, slots=True)
class Edit:
    """One author's part of one changed place."""

    authors: Authors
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
        self._run_by: Authors = ()
        self._run: dict[int, tuple[list[Line], set[Edit]]] = {}  # the states since those authors took over

    def shown(self, edits: Set[Edit] | None = None) -> list[Line]:
        edits = self.edits if edits is None else edits
        return [line for line in self.lines if line.is_in(edits)]

    def texts(self, edits: Set[Edit] | None = None) -> list[bytes]:
        return [line.text for line in self.shown(edits)]

    def add(self, new: Sequence[bytes], calls: Sequence[Call], time: float, number: int) -> None:
        """The file's next version.

        Whoever puts back what they took away, as `git stash pop` does, has done nothing. The person may do so for the
        last author, too.
        """
        places = [place for place, line in enumerate(self.lines) if line.is_in(self.edits)]
        old = [self.lines[place].text for place in places]
        if old == new:
            return
        authors = authorship.candidates(calls)
        if set(authors).isdisjoint(self._run_by) and authors != (authorship.PERSON,):
            self._run = {}
        self._run_by = authors
        self._run[hash(tuple(old))] = self.lines, set(self.edits)
        if earlier := self._run.get(hash(tuple(new))):
            self.lines, self.edits = earlier[0], set(earlier[1])
            return
        live = [self.lines[place] for place in places]
        found = alignment.slid(list(alignment.blocks(old, new)), old, new, lambda block: _awkwardness(block, live))
        lines, places = list(self.lines), [*places, len(self.lines)]
        for block in reversed(found):
            first = places[block.start - 1] + 1 if block.start else 0
            stretch = slice(first, places[block.end])
            change = _Change(self.edits, calls, time, number)
            lines[stretch] = change.made_in(lines[stretch], new[block.new_start : block.new_end])
        self.lines = lines

    def switch(self, off: Set[Edit], on: Set[Edit]) -> None:
        self.edits, self._run = self.edits - off | on, {}

    def clashes(self, edits: Set[Edit], since: Set[Edit]) -> set[Edit]:
        """What keeps these edits from standing together. `since` are the ones that are switched, and are not named."""
        found: set[Edit] = set()
        for line in self.lines:
            removers = [edit for edit in line.removed if edit in edits] if line.removed else []
            involved = {*removers, line.added} if line.added and line.added not in edits else set(removers)
            if removers and len(involved) > 1 and not since.isdisjoint(involved):
                found |= involved
        if (shown := self.shown(edits)) and not any(is_mode(line.text) for line in shown):  # lines, but no file
            involved = {edit for line in self.lines if is_mode(line.text) for edit in line.removed if edit in edits}
            involved |= {line.added for line in self.lines if is_mode(line.text) and line.added} - edits
            found |= involved | {line.added for line in shown if line.added}
        return found - since

    def overwriting(self, own: Set[Edit], among: Set[Edit] | None = None) -> set[Edit]:
        """The later edits that changed these edits' lines, and those that changed theirs."""
        later: set[Edit] = set()
        while more := self.clashes(self.edits - own - later, own | later) & (self.edits if among is None else among):
            later |= more
        return later

    def edits_in(self, version: Sequence[bytes]) -> set[Edit] | None:
        """The edits that give this version, such as a commit's. None if no choice of whole edits does."""
        ways: list[tuple[int, int, dict[Edit, bool]]] = [(0, 0, {})]
        for _ in range(_SEARCH_STEPS):
            if not ways:
                break
            place, matched, chosen = ways.pop()
            if place == len(self.lines):
                if matched == len(version):
                    return {edit for edit, is_in in chosen.items() if is_in}
                continue
            text, added, removed = self.lines[place]
            if open_edit := next((edit for edit in (added, *removed) if edit and edit not in chosen), None):
                ways += [(place, matched, chosen | {open_edit: is_in}) for is_in in (True, False)]
            elif (added and not chosen[added]) or any(chosen[edit] for edit in removed):
                ways.append((place + 1, matched, chosen))
            elif matched < len(version) and version[matched] == text:
                ways.append((place + 1, matched + 1, chosen))
        return None


class _Change:
    """One changed place, between two lines that stay."""

    def __init__(self, edits: set[Edit], calls: Sequence[Call], time: float, number: int) -> None:
        self._edits, self._calls, self._time, self._number = edits, calls, time, number
        self._made: dict[tuple[Authors, bool], Edit] = {}

    def made_in(self, stretch: Sequence[Line], new: Sequence[bytes]) -> list[Line]:
        """New lines come right after those that they replace, so that undoing a neighbour keeps the order."""
        lines = list(stretch)
        gone = [place for place, line in enumerate(lines) if line.is_in(self._edits)]
        authors = self._authors(new, added=True)
        back = dict(self._put_back(lines, new, authors))
        for place, by in zip(gone, self._authors([lines[place].text for place in gone], added=False), strict=True):
            lines[place] = lines[place]._replace(removed=(*lines[place].removed, self._edit(by, lines[place].text)))
        for place in back.values():
            lines[place] = lines[place]._replace(removed=lines[place].removed[:-1])
        before: dict[int, list[Line]] = {}
        place = min([gone[-1] + 1 if gone else 0, *back.values()])
        for number, (text, by) in enumerate(zip(new, authors, strict=True)):
            if number in back:
                place = back[number] + 1
            else:
                before.setdefault(place, []).append(Line(text, self._edit(by, text)))
        return [one for at, line in enumerate(lines) for one in (*before.get(at, ()), line)] + before.get(
            len(lines), []
        )

    def _put_back(
        self, lines: Sequence[Line], new: Sequence[bytes], authors: Sequence[Authors]
    ) -> Iterator[tuple[int, int]]:
        """Each new line that its author had removed here, with its old place."""
        writers = {author for by in set(authors) for author in by}
        places = [place for place, line in enumerate(lines) if self._was_removed_by(line, writers)]
        old = [lines[place].text for place in places]
        end = new_end = 0
        for block in [*alignment.blocks(old, new), Block(len(old), 0, len(new), 0)] if old else ():
            yield from zip(range(new_end, block.new_start), places[end : block.start], strict=True)
            end, new_end = block.end, block.new_end

    def _was_removed_by(self, line: Line, authors: Collection[object]) -> bool:
        last = line.removed[-1] if line.removed else None
        if last is None or last not in self._edits or not line._replace(removed=line.removed[:-1]).is_in(self._edits):
            return False
        return any(author in authors for author in last.authors)

    def _authors(self, texts: Sequence[bytes], *, added: bool) -> list[Authors]:
        whole = authorship.candidates(self._calls)
        if all(call.adds is None for call in self._calls):
            return [whole] * len(texts)
        run = [authorship.of_line(self._calls, text, added=added) if is_text(text) else whole for text in texts]
        return authorship.settled(run, texts)

    def _edit(self, authors: Authors, text: bytes) -> Edit:
        if (key := (authors, is_cut(text))) not in self._made:
            self._made[key] = Edit(authors, self._time, self._number)
            self._edits.add(self._made[key])
        return self._made[key]


def _awkwardness(block: Block, old: Sequence[Line]) -> float:
    """A change is least likely to begin or end inside another's, and most likely beside a blank line."""

    def splits(place: int) -> bool:
        return 0 < place < len(old) and old[place].added is not None and old[place - 1].added is old[place].added

    def is_gap(place: int) -> bool:
        return not 0 <= place < len(old) or not is_text(old[place].text) or not old[place].text.strip()

    mixes = len({line.added for line in old[block.start : block.end]})
    return 2 * (splits(block.start) + splits(block.end) + mixes) - (is_gap(block.start - 1) or is_gap(block.end))
