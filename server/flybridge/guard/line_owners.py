"""Finding the authors of the uncommitted lines that one version of a file has and another lacks."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship import alignment, tree_recovery
from flybridge.authorship.grades import EARLIER, GIT, Authorship
from flybridge.authorship.journal import Journal, Version
from flybridge.authorship.versions import FILE_BYTES
from flybridge.authorship.weave import Edit, Weave
from flybridge.authorship.weave_builder import Loom
from flybridge.guard.checkout_copy import ON_DISK, ask_for_bytes
from flybridge.model.contents import File, is_cut, is_mode, lines_of
from flybridge.store.board import Board

_EARLIER_WORK = Authorship((EARLIER,))
_PATIENCE_SECONDS = 8  # after which each further file counts as one line, which may be any of its authors'


class Change(NamedTuple):
    """A file's change from `base` to `changed`, in the version names of `checkout_copy`."""

    path: str
    base: str
    changed: str
    kept: tuple[str, ...] = ()  # whatever these versions have of the change does not count
    is_in_stash: bool = False


class Difference(NamedTuple):
    added: Counter[bytes]
    removed: Counter[bytes]


class LineOwners:
    """Counts the lines of one checkout's changes by their authors."""

    def __init__(self, board: Board, loom: Loom, top: str) -> None:
        self._board, self._loom, self._top = board, loom, top
        self._objects: dict[str, bytes] = {}
        self._gives_up_at = time.monotonic() + _PATIENCE_SECONDS

    def load(self, changes: Iterable[Change]) -> None:
        """Read the git objects that these changes need, all with one process."""
        versions = {version for change in changes for version in (change.base, change.changed, *change.kept)}
        names = {version.split()[1] for version in versions - {"", ON_DISK}} - self._objects.keys()
        if not names:
            return
        output, place = ask_for_bytes(self._top, ["cat-file", "--batch"], "\n".join(names).encode() + b"\n"), 0
        while (end := output.find(b"\n", place)) >= 0:
            name, *facts = output[place:end].decode().split()
            place = end + 1
            if len(facts) == 2:
                self._objects[name] = output[place : place + int(facts[1])]
                place += int(facts[1]) + 1

    def count(self, change: Change) -> Counter[Authorship]:
        """Return how many lines each author has added or removed in this change."""
        versions = self._loom.journal.files.get(change.path, [])
        if time.monotonic() > self._gives_up_at or self._is_too_large(change):
            return Counter([_any_of_the_authors(versions)])
        base, changed = self._lines(change.path, change.base), self._lines(change.path, change.changed)
        added, removed = _difference(base, changed)
        if any(map(_is_content, added + removed)):  # a file's mode and its last newline count only by themselves
            added, removed = (Counter(filter(_is_content, side.elements())) for side in (added, removed))
        for version in change.kept:
            kept = _difference(base, self._lines(change.path, version))
            added, removed = added - kept.added, removed - kept.removed
        if not (added or removed):
            return Counter()
        leading_up = versions
        if change.is_in_stash:
            leading_up = self._versions_until(versions, changed)
        versions = leading_up or versions
        if _has_one_author(leading_up) or not (weave := self._weave(change.path, versions)):
            return Counter({_any_of_the_authors(leading_up): added.total() + removed.total()})
        moved = added.keys() & removed.keys()
        adders, removers = _authors_by_text(weave)
        counts: Counter[Authorship] = Counter()
        for side, known in ((added, adders), (removed, removers)):
            for text, number in side.items():
                found = known.get(text, [])[:number]
                counts.update(found)
                if len(found) < number:
                    counts[_last_authors(versions) if text in moved else _EARLIER_WORK] += number - len(found)
        return counts

    def _is_too_large(self, change: Change) -> bool:
        """True if the working file is not read: it is very large, or it is a repository of its own."""
        file = os.path.join(self._top, change.path)
        if ON_DISK not in (change.changed, *change.kept) or not os.path.lexists(file):
            return False
        return change.path.endswith("/") or os.lstat(file).st_size > FILE_BYTES

    def _lines(self, path: str, version: str) -> list[bytes]:
        file = None
        if version == ON_DISK:
            file = tree_recovery.read_file(Path(self._top, path))
        elif version:
            mode, name = version.split()
            file = File(mode, self._objects.get(name, b""))
        return list(map(_comparable, lines_of(file)))

    def _versions_until(self, versions: list[Version], lines: list[bytes]) -> list[Version]:
        """Return a file's versions up to the last one that had these lines. If none had them, return none."""
        for place in reversed(range(len(versions))):
            try:
                content = self._loom.content_of(versions[place].new)
            except OSError:
                continue
            if list(map(_comparable, lines_of(content))) == lines:
                return versions[: place + 1]
        return []

    def _weave(self, path: str, versions: list[Version]) -> Weave | None:
        """Return the weave of these versions, or None if they cannot give one."""
        journal = Journal(self._loom.journal.folder, {path: versions})
        woven = Loom(self._board, journal, self._loom.contents).woven(path)
        return woven.weave if woven else None


def _difference(old: Sequence[bytes], new: Sequence[bytes]) -> Difference:
    found = Difference(Counter(), Counter())
    for block in alignment.blocks(old, new):
        found.removed.update(old[block.start : block.end])
        found.added.update(new[block.new_start : block.new_end])
    return found


def _authors_by_text(weave: Weave) -> tuple[dict[bytes, list[Authorship]], dict[bytes, list[Authorship]]]:
    """Return who added and who removed the lines with each text, the most likely first.

    Equal lines cannot be told apart, so the latest edit that still stands comes first. A line that git brought, as
    from a stash, counts for whoever had written it before.
    """
    added: dict[bytes, list[tuple[bool, Edit]]] = defaultdict(list)
    removed: dict[bytes, list[tuple[bool, Edit]]] = defaultdict(list)
    for line in weave.lines:
        if line.added:
            added[_comparable(line.text)].append((line.is_in(weave.edits), line.added))
        for edit in line.removed:
            removed[_comparable(line.text)].append((edit in weave.edits, edit))
    adders, removers = ({text: _ranked(weave, edits) for text, edits in side.items()} for side in (added, removed))
    return adders, removers


def _ranked(weave: Weave, edits: list[tuple[bool, Edit]]) -> list[Authorship]:
    """Return the authors of these edits, each of which comes with whether it still stands."""
    latest_first = sorted(edits, key=lambda pair: (pair[0], weave.last_made(pair[1])), reverse=True)
    writers = [edit.authorship for stands, edit in latest_first if not stands and GIT not in edit.authorship.authors]
    ranked = []
    for stands, edit in latest_first:
        if stands and GIT in edit.authorship.authors and writers:
            ranked.append(writers.pop(0))
        elif stands:
            ranked.append(edit.authorship)
    return ranked + writers


def _has_one_author(versions: Sequence[Version]) -> bool:
    """True if these versions begin with a committed or a new file, and are all by the same authors."""
    if not versions or not _begins_afresh(versions[0]):
        return False
    return len({(version.authors, version.authorship.why) for version in versions}) == 1


def _any_of_the_authors(versions: Sequence[Version]) -> Authorship:
    """Return the authorship of a file whose lines are not told apart: all who changed it since it was last clean."""
    starts = [place for place, version in enumerate(versions) if _begins_afresh(version)]
    since = versions[max(starts, default=0) :]
    if not since or _has_one_author(since):
        return _last_authors(since)
    return Authorship(tuple(dict.fromkeys(author for version in since for author in version.authors)))


def _begins_afresh(version: Version) -> bool:
    return version.old.partition(" ")[0] in ("", "git")


def _last_authors(versions: Sequence[Version]) -> Authorship:
    return versions[-1].authorship if versions else _EARLIER_WORK


def _comparable(line: bytes) -> bytes:
    """Return a line without the carriage return that git may add or take away."""
    return line.replace(b"\r\n", b"\n")


def _is_content(line: bytes) -> bool:
    return not (is_mode(line) or is_cut(line))
