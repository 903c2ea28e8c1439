"""Folding a file's versions into a weave, and reading some work's own diff out of that."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from flybridge.model.agent import Agent
from flybridge.model.authorship import Author, Authors
from flybridge.model.contents import File, file_of, is_text, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.evidence import Span
from flybridge.model.weave import Edit, Line, Weave
from flybridge.repo.snapshotting import file_contents
from flybridge.repo.snapshotting.file_contents import FileContents
from flybridge.store.board import Board
from flybridge.store.live.journal import Journal, Switch, Version, Whose
from flybridge.store.store import Store

_NAMES = {"person": "you", "git": "git", "undo": "your undo", "earlier": "earlier work", "unknown": "someone unseen"}
_MOST_SPANS = 100  # that a task's record keeps for one file


class Woven(NamedTuple):
    weave: Weave
    undone: dict[str, set[Edit]]  # by each undo

    def switched(self, switch: Switch) -> tuple[set[Edit], set[Edit]]:
        """The edits that it turns off, and those that it turns on again."""
        belongs = switch.whose.possibly if switch.uncertain_too else switch.whose.certainly
        return {edit for edit in self.weave.edits if belongs(edit.authors)}, self.undone.get(switch.whose.undo, set())


class OwnFile(NamedTuple):
    diff: FileDiff
    uncertain: bool
    spans: tuple[Span, ...] = ()  # of the uncertain lines; with none, the doubt is about the whole file
    changed_by: tuple[str, ...] = ()  # later work that has changed its lines


class Loom:
    def __init__(self, board: Board, journal: Journal, contents: FileContents) -> None:
        self.journal, self.contents, self._board = journal, contents, board

    def woven(self, path: str, whose: Whose | None = None) -> Woven | None:
        """From the first version of that work on, or from as far back as they are stored. None if some are not."""
        versions = self.journal.files.get(path, [])
        if whose:
            first = next((n for n, one in enumerate(versions) if whose.possibly(one.authors)), len(versions))
        else:
            first = max((n + 1 for n, one in enumerate(versions) if "unread" in one.old + one.new), default=0)
        try:
            return self._folded(path, versions[first:]) if versions[first:] else None
        except (OSError, GitError):
            return None

    def own_files(self, whose: Whose, paths: Collection[str]) -> tuple[list[OwnFile], set[str]]:
        """Also the paths that could not be woven. Lines that others have changed since show as they were written."""
        sides: dict[str, tuple[list[Line], list[Line]]] = {}
        doubts: dict[str, set[Edit]] = {}
        later: dict[str, set[Edit]] = {}
        for path in paths:
            if woven := self.woven(path, whose):
                weave = woven.weave
                own = {edit for edit in weave.edits if whose.possibly(edit.authors)}
                doubts[path] = {edit for edit in own if not whose.certainly(edit.authors)}
                later[path] = weave.overwriting(own)
                sides[path] = weave.shown(weave.edits - later[path] - own), weave.shown(weave.edits - later[path])
        before, after = ({path: _file(pair[side]) for path, pair in sides.items()} for side in (0, 1))
        found = []
        for file in self.contents.compare(before, after) if before != after else ():
            old, new = (_path_of(path, sides) for path in (file.old_path or file.path, file.path))
            doubtful = doubts[old] | doubts[new]
            spans = self.spans(sides[old][0], sides[new][1], doubtful)[:_MOST_SPANS]
            found.append(OwnFile(file, bool(doubtful), spans, self.names(later[old] | later[new])))
        return found, set(paths) - sides.keys()

    def spans(
        self, old: Sequence[Line], new: Sequence[Line], edits: Set[Edit], name: Callable[[Edit], str] | None = None
    ) -> tuple[Span, ...]:
        """Where these edits removed lines of `old`, and added those of `new`."""
        removers = [next((edit for edit in line.removed if edit in edits), None) for line in old if is_text(line.text)]
        adders = [line.added if line.added in edits else None for line in new if is_text(line.text)]
        spans = []
        for removed, column in ((True, removers), (False, adders)):
            for edit, run in groupby(enumerate(column, 1), key=lambda pair: pair[1]):
                if edit:
                    numbers, by = [number for number, _ in run], name(edit) if name else self.name(edit.authors)
                    spans.append(Span(first=numbers[0], last=numbers[-1], removed=removed, by=by))
        return tuple(spans)

    def names(self, edits: Collection[Edit]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.name(edit.authors) for edit in sorted(edits, key=lambda edit: edit.number)))

    def name(self, authors: Authors) -> str:
        return " or ".join(dict.fromkeys(map(self._name_of, authors)))

    def _name_of(self, author: Author) -> str:
        if author.kind != "agent":
            return _NAMES[author.kind]
        agent = agent_of(self._board, author)
        return f"{agent.name if agent else author.name} {'/'.join(f'#{task}' for task in author.tasks)}".strip()

    def _folded(self, path: str, versions: Sequence[Version]) -> Woven:
        stored = next((name for one in versions for name in (one.old, one.new) if name[:1].isdigit()), "")
        like = self._content(path, stored, None)
        woven = Woven(Weave(lines_of(self._content(path, versions[0].old, like))), {})
        for version in versions:
            if version.switch:
                off, on = woven.switched(version.switch)
                woven.undone[version.switch.id] = off
                woven.weave.switch(off, on)
            woven.weave.add(
                lines_of(self._content(path, version.new, like)), version.calls, version.time, version.number
            )
        return woven

    def _content(self, path: str, version: str, like: File | None) -> File | None:
        kind, _, name = version.partition(" ")
        if kind == "unread":
            raise FileNotFoundError(path)
        if kind == "git":
            return self.contents.in_tree(name, path, like)
        return File(kind, (self.journal.folder / "contents" / name).read_bytes()) if kind else None


@contextmanager
def loom(store: Store, checkout: Path, journal: Journal) -> Iterator[Loom]:
    with file_contents.opened(store.folder.path, checkout) as contents:
        yield Loom(store.read(), journal, contents)


def agent_of(board: Board, author: Author) -> Agent | None:
    """A cleared session has a new id, and a renamed agent a new name."""
    return (board.find_agent(author.id) if author.id else None) or board.find_agent(author.name)


def known_as(board: Board, journal: Journal, agent: Agent) -> frozenset[str]:
    authors = {one for seen in journal.files.values() for version in seen for one in version.authors}
    found = {one: agent_of(board, one) for one in authors if one.kind == "agent"}
    return frozenset(one.id or one.name for one, its in found.items() if its and its.name == agent.name)


def _file(lines: Sequence[Line]) -> File | None:
    return file_of([line.text for line in lines])


def _path_of(shown: str, paths: Collection[str]) -> str:
    """A patch has replacement characters in a name that is not UTF-8."""
    return shown if shown in paths else next(path for path in paths if as_shown(path) == shown)


def as_shown(path: str) -> str:
    return path.encode(errors="surrogateescape").decode(errors="replace")
