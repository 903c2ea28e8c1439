"""Which of a file's changes a version lacks, and whether their absence is a wipe or only an edit. These are pure."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Literal, NamedTuple

from flybridge.authorship import alignment
from flybridge.authorship.grades import Authorship
from flybridge.authorship.weave import Edit, Weave
from flybridge.model.contents import is_cut, is_mode, is_text
from flybridge.wipes.likeness import Text, share_among, share_of_words, words_in

Reading = Literal["fresh", "stale", "unknown"]  # whether the agent has read the file since a change was made to it

_WHOLE, _MOST = 0.9, 0.5  # shares of a change
_ALIKE, _UNLIKE = 0.7, 0.3  # shares of its words in the text that has taken its place


class Change(NamedTuple):
    """The uncommitted lines that one call or one save added to a file and removed from it."""

    authorship: Authorship
    number: int  # of its version
    added: list[bytes]
    removed: list[bytes]
    share_gone: float  # of its least affected place

    @property
    def size(self) -> int:
        """Return how many lines of text it added and removed, which is how the guard and a diff count."""
        return sum(map(is_text, self.added)) + sum(map(is_text, self.removed))


def absent_from(weave: Weave, version: Sequence[bytes]) -> dict[Edit, float]:
    """Return the edits in effect that a version mostly lacks, each with the share of it that is missing."""
    absent = _absent_by_count(weave, version)
    if weave.texts(weave.edits - absent.keys()) == list(version):
        return dict.fromkeys(absent, 1)
    if (exact := weave.edits_in(version)) is not None:  # this may explain equal lines by far more edits
        return dict.fromkeys(weave.edits - exact, 1)
    return absent


def _absent_by_count(weave: Weave, version: Sequence[bytes]) -> dict[Edit, float]:
    """Take off, newest first, each edit whose lines the version has too few of, or whose removals it has back."""
    surplus = Counter(weave.texts())
    surplus.subtract(version)
    added, removed = defaultdict[Edit, list[int]](list), defaultdict[Edit, list[int]](list)
    for place, line in enumerate(weave.lines):
        if line.added:
            added[line.added].append(place)
        for edit in line.removed:
            removed[edit].append(place)
    absent, edits = {}, set(weave.edits)
    from_the_top = sorted(weave.edits, key=lambda edit: (added[edit][:1], removed[edit][:1]))
    for edit in sorted(from_the_top, key=weave.last_made, reverse=True):
        brought = Counter(line.text for line in (weave.lines[place] for place in added[edit]) if line.is_in(edits))
        edits.remove(edit)
        took = Counter(line.text for line in (weave.lines[place] for place in removed[edit]) if line.is_in(edits))
        brought, took = brought - took, took - brought
        if brought:
            share = share_among(list(brought.elements()), surplus)
        else:
            share = share_among(list(took.elements()), Counter({text: -surplus[text] for text in took}))
        if share > _MOST:
            absent[edit] = share
            surplus.subtract(brought)
            surplus.update(took)
        else:
            edits.add(edit)
    return absent


def with_entangled(weave: Weave, edits: Set[Edit], among: Set[Edit]) -> set[Edit]:
    """Return these edits with those in `among` that changed their lines, or whose lines they changed, and so on."""
    neighbours = defaultdict[Edit, set[Edit]](set)
    for line in weave.lines:
        for remover in line.removed:
            if line.added and not is_cut(line.text):
                neighbours[remover].add(line.added)
                neighbours[line.added].add(remover)
    found, waiting = set(edits), list(edits)
    while waiting:
        more = (neighbours[waiting.pop()] & among) - found
        found |= more
        waiting += more
    return found


def changes_of(weave: Weave, uncommitted: Set[Edit], gone: Mapping[Edit, float]) -> list[Change]:
    """Return, oldest first, the changes that some of the `gone` edits belong to.

    Lines count only if they made a difference to the file. One that was removed and written again did not.
    """
    without = weave.edits - gone.keys()
    before, after = weave.texts(without), weave.texts()
    blocks = list(alignment.blocks(before, after))
    net_added = Counter(line for block in blocks for line in after[block.new_start : block.new_end])
    net_removed = Counter(line for block in blocks for line in before[block.start : block.end])
    added, removed = defaultdict[int, list[bytes]](list), defaultdict[int, list[bytes]](list)
    shares = defaultdict[int, list[float]](list)
    for line in weave.lines:
        is_shown = line.is_in(weave.edits)
        if is_shown and line.added in uncommitted and line.added:
            edit, texts, net = line.added, added, net_added
        elif not is_shown and line.is_in(without):
            edit, texts, net = next(one for one in line.removed if one in gone), removed, net_removed
        else:
            continue
        if words_in([line.text]) and not is_cut(line.text):
            shares[edit.number].append(gone.get(edit, 0))
        if edit in gone and net[line.text] > 0:
            net[line.text] -= 1
            texts[edit.number].append(line.text)
    authorships = {edit.number: edit.authorship for edit in gone}
    numbers = sorted(added.keys() | removed.keys())
    return [Change(authorships[one], one, added[one], removed[one], min(shares[one], default=1)) for one in numbers]


class Aftermath:
    """What one call left of a file, against which each change that is gone is judged."""

    def __init__(
        self, old: list[bytes], new: list[bytes], reverted: list[bytes], elsewhere: Callable[[], Text]
    ) -> None:
        """`reverted` is the file without the changes that are gone. `elsewhere` is what the call put in other files."""
        self._new, self._elsewhere = Counter(new), elsewhere
        self._written = Counter(new) - Counter(reverted)  # by the call itself
        self._written_text = Text(list(self._written.elements()))
        self._places = [
            (set(old[one.start : one.end]), new[one.new_start : one.new_end]) for one in alignment.blocks(old, new)
        ]
        self._keeps_nothing = share_among([line for line in old if not is_mode(line)], self._new) < 1 - _WHOLE

    def is_wiped(self, change: Change, means: str, reading: Reading) -> bool:
        """True if a change was thrown away whole, and not edited, formatted or moved."""
        added = [line for line in change.added if not (is_mode(line) or is_cut(line))]
        removed = [line for line in change.removed if not (is_mode(line) or is_cut(line))]
        if (added or removed) and b"".join(b"".join(added).split()) == b"".join(b"".join(removed).split()):
            return False  # it changed only white space, which a formatter may change back
        is_stale = means == "overwrites" and reading == "stale"
        if change.share_gone < _WHOLE and not (is_stale and change.share_gone > _MOST):
            return False
        if self._written_text.share_of(added) >= _WHOLE or self.is_moved(change):
            return False
        in_its_place = self._written_in_place_of(added)
        if not words_in(in_its_place) or (words_in(removed) and share_among(removed, self._new) == 1):
            return True
        if is_stale:
            return True
        if reading == "fresh" or self._written_text.share_of(added) > _MOST:
            return False
        likeness = share_of_words(added, in_its_place)
        if means == "overwrites":
            return likeness < _ALIKE
        if change.authorship.is_inferred or not all(map(is_text, added)):
            return False  # one program's output has replaced another's
        return likeness < _UNLIKE and (means == "runs" or self._keeps_nothing)

    def is_moved(self, change: Change) -> bool:
        """True if most of a change's lines have turned up in another file."""
        added = [line for line in change.added if line.strip() and not (is_mode(line) or is_cut(line))]
        return bool(added) and self._elsewhere().share_of(added) > _MOST

    def _written_in_place_of(self, lines: Sequence[bytes]) -> list[bytes]:
        telling = {line for line in lines if words_in([line])}
        found = (line for old, new in self._places if not old.isdisjoint(telling) for line in new)
        return [line for line in found if self._written[line] and not (is_mode(line) or is_cut(line))]
