"""Building a file's weave from its versions, and reading the diff of one task's or one agent's work from it."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship import grades, weave_fitting, weave_restores
from flybridge.authorship.grades import EARLIER, Author, Authors, Authorship, Grade, Whose
from flybridge.authorship.journal import Journal, Switch, Version
from flybridge.authorship.stored_contents import StoredContents
from flybridge.authorship.weave import Edit, Line, Weave
from flybridge.model.agent import Agent
from flybridge.model.contents import File, file_of, is_mode, is_text, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.evidence import Span
from flybridge.repo.snapshots import file_contents
from flybridge.repo.snapshots.file_contents import FileContents
from flybridge.store.board import Board
from flybridge.store.store import Store

EARLIER_WORK = "earlier work"
_NAMES = {"person": "you", "git": "git", "undo": "your undo", "earlier": EARLIER_WORK, "unknown": "someone unseen"}
_MOST_SPANS = 100  # that a task's record keeps for one file


class Woven(NamedTuple):
    """A file's weave, with what is known of its undos and of its inexact versions."""

    weave: Weave
    undone: dict[str, set[Edit]]  # by each undo's id: the edits that it turned off
    inexact: set[int]  # the numbers of the versions whose old content git could not give back exactly
    made: dict[str, set[Edit]]  # by each drop's id: the edits that it made, where turning edits off was not enough

    def edits_of(self, whose: Whose, lowest: Grade) -> set[Edit]:
        """Return the edits in effect that belong to this work with the grade `lowest` or better."""
        return {edit for edit in self.weave.edits if whose.has(edit.authorship, lowest)}

    def unsure_edits_of(self, whose: Whose) -> set[Edit]:
        """Return the work's edits that are not sure.

        Returns none if together they make no difference to the file, whether or not the work's sure edits are in
        effect.
        """
        weave, sure = self.weave, self.edits_of(whose, "sure")
        unsure = self.edits_of(whose, "uncertain") - sure
        if not unsure:
            return set()
        for others in (weave.edits, weave.edits - sure):
            if weave.texts(others - unsure) != weave.texts(others):
                return unsure
        return set()

    def switched(self, switch: Switch) -> tuple[set[Edit], set[Edit]]:
        """Return the edits that an undo or a redo turns off, and the edits that it turns on again."""
        off = self.edits_of(switch.whose, switch.lowest) | self.made.get(switch.whose.undo, set())
        return off, self.undone.get(switch.whose.undo, set())

    def take_in(self, switch: Switch, new: Sequence[bytes], time: float, number: int) -> None:
        """Apply an undo, a redo or a drop, which gave the file the version `new`."""
        if switch.picked_from:
            self._drop(switch, new, time, number)
            return
        off, on = self.switched(switch)
        self.undone[switch.id] = off
        self.weave.switch(off, on)

    def _drop(self, switch: Switch, new: Sequence[bytes], time: float, number: int) -> None:
        """Turn off as much of the picked work's edits as gives the version `new`.

        If lines come back that this file never had, as after a rename, they count as a further edit of that work.
        """
        weave, free = self.weave, set(self.weave.edits)
        heirs = {line.added for line in weave.shown() if line.added and is_mode(line.text)}
        if switch.picked_from == "work":
            heirs = free = self.edits_of(switch.whose, switch.lowest)
        if fit := weave_fitting.fit_nearest(weave, new, free):
            weave.lines, weave.edits = fit.weave.lines, fit.weave.edits
            self.undone[switch.id] = weave.edits - fit.edits
        weave.switch(self.undone.get(switch.id, set()), set())
        if heirs:
            before = set(weave.edits)
            weave.add(new, max(heirs, key=lambda edit: edit.number).authorship, time, number, is_apart=True)
            self.made[switch.id] = weave.edits - before


class OwnFile(NamedTuple):
    """One task's or one agent's own part of the changes to a file."""

    diff: FileDiff
    grade: Grade  # the lowest grade among its lines
    why: str = ""  # the reason, if it is not sure
    spans: tuple[Span, ...] = ()  # of the lines that are not sure; with none, the grade is that of the whole file
    changed_by: tuple[str, ...] = ()  # later work that has changed its lines


class Loom:
    """Builds and caches the weaves of one checkout's files, and names their authors for display."""

    def __init__(self, board: Board, journal: Journal, contents: FileContents, apart: Set[str] = frozenset()) -> None:
        """Set up a loom. `apart` has the tokens of calls that are to be shown or taken back alone."""
        self.journal, self.contents, self._board, self._apart = journal, contents, board, apart
        self._stored = StoredContents(str(journal.folder))
        self._weaves: dict[tuple[str, int], Woven | None] = {}
        self._supposed: dict[str, tuple[Switch, File | None]] = {}

    def suppose(self, path: str, switch: Switch, file: File | None) -> None:
        """Weave a file from now on as if a planned undo, redo or drop had already given it this content."""
        self._supposed[path] = switch, file
        self._apart = {*self._apart, *(switch.whose.calls or ())}
        self._weaves = {key: woven for key, woven in self._weaves.items() if key[0] != path}

    def woven(self, path: str, whose: Whose | None = None) -> Woven | None:
        """Return a file's weave, or None if it has no versions or a needed one is missing.

        With `whose`, the weave starts at that work's first version. Without, it starts after the last version that was
        not stored.
        """
        versions = self.journal.files.get(path, [])
        if whose:
            first = next((n for n, one in enumerate(versions) if whose.possibly(one.authors)), len(versions))
        else:
            first = max((n + 1 for n, one in enumerate(versions) if "unread" in one.old + one.new), default=0)
        if (path, first) not in self._weaves:
            woven = None
            if versions[first:]:
                with suppress(OSError, GitError):
                    woven = self._build(path, versions[first:])
            self._weaves[path, first] = woven
        return self._weaves[path, first]

    def fullest(self, path: str, whose: Whose) -> Woven | None:
        """Return the longest weave that has all of this work's versions, or None if there is none.

        A weave that starts before the work also knows the positions of lines that were removed earlier.
        """
        versions = self.journal.files.get(path, [])
        first = next((n for n, one in enumerate(versions) if whose.possibly(one.authors)), len(versions))
        if any("unread" in one.old + one.new for one in versions[first:]):
            return None
        return self.woven(path) or self.woven(path, whose)

    def own_files(self, whose: Whose, paths: Collection[str]) -> tuple[list[OwnFile], set[str]]:
        """Return this work's own changes to these files, and the paths for which no weave could be built.

        Lines that others have changed since are shown as the work wrote them.
        """
        sides: dict[str, tuple[list[Line], list[Line]]] = {}
        doubts: dict[str, set[Edit]] = {}
        later: dict[str, set[Edit]] = {}
        for path in paths:
            if woven := self._enough_for_a_diff(path, whose):
                weave, own = woven.weave, woven.edits_of(whose, "uncertain")
                doubts[path] = own - woven.edits_of(whose, "sure")
                later[path] = weave.overwriting(own)
                sides[path] = weave.shown(weave.edits - later[path] - own), weave.shown(weave.edits - later[path])
        before, after = ({path: _file(pair[side]) for path, pair in sides.items()} for side in (0, 1))
        found = []
        for file in self.contents.compare(before, after):
            old, new = (path_of(path, sides) for path in (file.old_path or file.path, file.path))
            doubtful = doubts[old] | doubts[new]
            spans = self.spans(sides[old][0], sides[new][1], doubtful)[:_MOST_SPANS]
            grade, why = lowest_grade_of(whose, doubtful)
            found.append(OwnFile(file, grade, why, spans, self.names(later[old] | later[new])))
        return found, set(paths) - sides.keys()

    def spans(
        self, old: Sequence[Line], new: Sequence[Line], edits: Set[Edit], name: Callable[[Edit], str] | None = None
    ) -> tuple[Span, ...]:
        """Return the ranges of lines that these edits removed from `old` and added to `new`, each with its author."""
        removers = [next((edit for edit in line.removed if edit in edits), None) for line in old if is_text(line.text)]
        adders = [line.added if line.added in edits else None for line in new if is_text(line.text)]
        spans = []
        for removed, column in ((True, removers), (False, adders)):
            for edit, run in groupby(enumerate(column, 1), key=lambda pair: pair[1]):
                if edit:
                    numbers = [number for number, _ in run]
                    spans.append(self.span(edit, numbers[0], numbers[-1], name, removed=removed))
        return tuple(spans)

    def span(
        self, edit: Edit, first: int, last: int, name: Callable[[Edit], str] | None, *, removed: bool = False
    ) -> Span:
        """Return a range of lines with the author of this edit."""
        authors = edit.authorship.authors
        return Span(
            first=first,
            last=last,
            removed=removed,
            by=name(edit) if name else self.name(authors),
            likely=edit.authorship.is_inferred and len(authors) == 1,
            tasks=tuple(task for author in authors for task in author.tasks),
        )

    def names(self, edits: Collection[Edit]) -> tuple[str, ...]:
        """Return the display names of these edits' authors, oldest first and each once."""
        ordered = sorted(edits, key=lambda edit: edit.number)
        return tuple(dict.fromkeys(map(self.name, dict.fromkeys(edit.authorship.authors for edit in ordered))))

    def name(self, authors: Authors) -> str:
        """Return the display name of one change's authors, such as "alice #3 or you"."""
        return " or ".join(dict.fromkeys(map(self._name_of, authors)))

    def content_of(self, version: str) -> File | None:
        """Return a stored version's content, or None if it means no file. Raises OSError if it is not stored."""
        kind, _, name = version.partition(" ")
        if kind in ("unread", "git"):
            raise FileNotFoundError(version)
        if not kind:
            return None
        return File(kind, self._stored.read(name))

    def _enough_for_a_diff(self, path: str, whose: Whose) -> Woven | None:
        """Return the weave from the work's first version on, or the fullest one if anybody's lines were dropped."""
        switches = (version.switch for version in self.journal.files.get(path, ()))
        if path in self._supposed or any(switch and switch.picked_from for switch in switches):
            return self.fullest(path, whose)
        return self.woven(path, whose)

    def _name_of(self, author: Author) -> str:
        if author.kind != "agent":
            return _NAMES[author.kind]
        agent = agent_of(self._board, author)
        name = agent.name if agent else author.name
        tasks = "/".join(f"#{task}" for task in author.tasks)
        return f"{name} {tasks}".strip()

    def _build(self, path: str, versions: Sequence[Version]) -> Woven:
        """Build a weave by adding these versions in order, and by applying the undos and redos among them."""
        stored = next((name for one in versions for name in (one.old, one.new) if name[:1].isdigit()), "")
        like = self.content_of(stored)
        woven, last = Woven(Weave([]), {}, set(), {}), None
        apart = set(self._apart).union(*(one.switch.whose.calls or () for one in versions if one.switch))
        for version in versions:
            new, _ = self._rebuilt(path, version.new, like)
            if version.old != last or version.old.startswith("git"):
                stored_new = new if version.new[:1].isdigit() else None
                old, is_exact = self._rebuilt(path, version.old, stored_new)
                if not is_exact:
                    woven.inexact.add(version.number)
                if last is None:
                    woven = woven._replace(weave=Weave(lines_of(old)))
                else:  # what git rebuilt may differ from what was really there, and that is not this version's doing
                    woven.weave.add(lines_of(old), Authorship((EARLIER,)), version.time, version.number)
            if version.switch:
                woven.take_in(version.switch, lines_of(new), version.time, version.number)
            if version.puts_back:
                weave_restores.put_back(woven.weave, lines_of(new), version.puts_back, version.time, version.number)
            is_apart = any(call.token in apart for _, call in version.authorship.calls)
            woven.weave.add(lines_of(new), version.authorship, version.time, version.number, is_apart=is_apart)
            last = version.new
        if path in self._supposed:
            (switch, file), latest = self._supposed[path], versions[-1]
            woven.take_in(switch, lines_of(file), latest.time, latest.number + 1)
            woven.weave.add(lines_of(file), Authorship((Author("undo", switch.id),)), latest.time, latest.number + 1)
        return woven

    def _rebuilt(self, path: str, version: str, like: File | None) -> tuple[File | None, bool]:
        """Return a version's content, and whether that is exactly what the working file held.

        A version that git has is rebuilt from its commit, and may differ by git's filters and line endings.
        """
        if not version.startswith("git "):
            return self.content_of(version), True
        _, commit, *size = version.split()
        return self.contents.as_it_was(commit, path, like, "".join(size))


@contextmanager
def loom_for(store: Store, checkout: Path, journal: Journal, apart: Set[str] = frozenset()) -> Iterator[Loom]:
    with file_contents.opened(store.folder.path, checkout) as contents:
        yield Loom(store.read(), journal, contents, apart)


def lowest_grade_of(whose: Whose, doubtful: Collection[Edit]) -> tuple[Grade, str]:
    """Return the lowest grade among these doubtful edits of the work, and the reason. With no edits it is sure."""
    ordered = [edit.authorship for edit in sorted(doubtful, key=lambda edit: edit.number)]
    if uncertain := [one for one in ordered if whose.grade_of(one) == "uncertain"]:
        return "uncertain", grades.reason_for(uncertain)
    if ordered:
        return "likely", grades.reason_for(ordered)
    return "sure", ""


def agent_of(board: Board, author: Author) -> Agent | None:
    """Find an author's agent by its host id, or else by its name.

    Either may be out of date: a cleared session has a new id, and a renamed agent has a new name.
    """
    if author.id and (agent := board.find_agent(author.id)):
        return agent
    return board.find_agent(author.name)


def known_as(board: Board, journal: Journal, agent: Agent) -> frozenset[str]:
    """Return the host ids, or the names where there is no id, under which the journal has this agent."""
    authors = {one for seen in journal.files.values() for version in seen for one in version.authors}
    found = {one: agent_of(board, one) for one in authors if one.kind == "agent"}
    return frozenset(
        one.id or one.name for one, its_agent in found.items() if its_agent and its_agent.name == agent.name
    )


def _file(lines: Sequence[Line]) -> File | None:
    return file_of([line.text for line in lines])


def path_of(shown: str, paths: Collection[str]) -> str:
    """Return the real path among `paths` for a path as a patch shows it.

    The two differ for a name that is not UTF-8, which a patch shows with replacement characters.
    """
    if shown in paths or "\N{REPLACEMENT CHARACTER}" not in shown:
        return shown
    return next((path for path in paths if as_shown(path) == shown), shown)


def as_shown(path: str) -> str:
    return path.encode(errors="surrogateescape").decode(errors="replace")
