"""Working out the origins of a file's lines, from its weave and from what was kept of it before the weave begins."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath

from flybridge.authorship.checkout_folder import folder_of
from flybridge.authorship.grades import GIT, PERSON, Author, Grade
from flybridge.authorship.journal import Journal, Version
from flybridge.authorship.weave import Edit, Line, Weave
from flybridge.authorship.weave_builder import Loom, agent_of, loom_for
from flybridge.model.contents import is_text
from flybridge.model.task import Task
from flybridge.sessions.transcripts import step_numbers
from flybridge.steps import changing_calls, origin_files
from flybridge.steps.changing_calls import Followed
from flybridge.steps.origins import FileOrigins, Origin, Surroundings, Writer, common_lines, digest_of, surroundings_of
from flybridge.store.store import Store

_MOVE_SECONDS = 2  # within which a look sees a file go and another come, if that is a move
_MOST_SOURCES = 20  # of the files that went then, among which a new file's source is looked for
_UNHOOKED = "an agent without hooks was at work"


class Tracer:
    """Traces the files of one checkout."""

    def __init__(self, store: Store, followed: Followed, loom: Loom) -> None:
        self._store, self._followed, self._loom = store, followed, loom
        self._journal = followed.journal
        self._weaves: dict[str, Weave | None] = {}
        self._stored: dict[Path, dict[origin_files.Key, FileOrigins]] = {}
        self._steps: dict[str, dict[str, int | None]] = {}  # by agent and token

    def kept(self, path: str) -> FileOrigins:
        """Return what was stored of a file's origins, which may be nothing."""
        file = origin_files.file_for(self._store.folder.path, path)
        if file not in self._stored:
            self._stored[file] = origin_files.read(file)
        return self._stored[file].get((path, self._journal.folder.name), FileOrigins())

    def traced(self, path: str, *, for_good: bool = False) -> FileOrigins:
        """Return the origins of a file's lines as the last look saw it.

        To be kept `for_good`, they have their steps' numbers, and of the lines that left only those that git took.
        """
        kept, weave = self.kept(path), self.weave_of(path)
        if weave is None:
            return kept
        by_place = self._origins_by_place(path, weave, math.inf)
        present = places_in(weave)
        origins = [by_place.get(place) for place in present]
        departed = list(_departed(weave, by_place, only_by_git=for_good))
        if for_good:
            origins = [origin and self.with_steps(origin) for origin in origins]
            departed = [(surroundings, self.with_steps(origin)) for surroundings, origin in departed]
        through = self._journal.files[path][-1].time
        return FileOrigins(_digests(weave, present), origins, [*kept.departed, *departed], through, time.time())

    def weave_of(self, path: str) -> Weave | None:
        """Return a file's weave, from the earliest version after which no content is missing."""
        if path not in self._weaves:
            versions = self._journal.files.get(path, [])
            woven = self._loom.woven(path)
            if woven is None and versions:
                first = max((n + 1 for n, one in enumerate(versions) if not self._is_stored(one)), default=0)
                rest = Journal(self._journal.folder, {path: versions[first:]})
                woven = Loom(self._store.read(), rest, self._loom.contents).woven(path)
            self._weaves[path] = woven.weave if woven else None
        return self._weaves[path]

    def origin_of(self, path: str, edit: Edit) -> Origin | None:
        """Return who made an edit, or None if that was no agent and not the person."""
        authorship = edit.authorship
        if not any(author.kind in ("agent", "person") for author in authorship.authors):
            return None
        versions = self._journal.files[path]
        when = next((one.changed_at for one in versions if one.number == edit.number), edit.time)
        writers = []
        for author in authorship.authors:
            tokens = [call.token for caller, call in authorship.calls if caller == author]
            writers += [Writer(*author, token=token) for token in tokens or [""]]
        grade: Grade = "sure"
        why = authorship.why
        if PERSON in authorship.authors and (unhooked := self._unhooked_writers(when)):
            writers, why = writers + unhooked, why or _UNHOOKED
        if len(writers) > 1:
            grade = "uncertain"
        elif authorship.is_inferred:
            grade = "likely"
        return Origin(tuple(writers), round(when, 3), grade, why)

    def with_steps(self, origin: Origin) -> Origin:
        """Return the origin with the number of each of its calls, where that can be found."""
        writers = []
        for writer in origin.writers:
            if writer.token:
                writer = writer._replace(step=self._steps_of(writer).get(writer.token), token="")
            writers.append(writer)
        return origin._replace(writers=tuple(writers))

    def _steps_of(self, writer: Writer) -> dict[str, int | None]:
        known_as = writer.id or writer.name
        if known_as not in self._steps:
            board, self._steps[known_as] = self._store.read(), {}
            if agent := agent_of(board, Author("agent", writer.id, writer.name)):
                numbering = step_numbers.numbering_of(self._store, agent)
                calls = changing_calls.calls_of(board, agent, numbering, [self._followed])
                self._steps[known_as] = {call.token: call.step for call in calls}
        return self._steps[known_as]

    def _origins_by_place(self, path: str, weave: Weave, before: float) -> dict[int, Origin | None]:
        """Return the origins of the weave's lines that came before a line of the journal, by their places in it."""
        kept = self.kept(path)
        edits_then = {edit for edit in weave.edits if edit.time <= kept.through}
        then = [place for place, line in enumerate(weave.lines) if is_text(line.text) and line.is_in(edits_then)]
        found = dict(zip(then, kept.origins_in(_digests(weave, then)), strict=True))
        edits = {line.added.number: line.added for line in weave.lines if line.added and line.added.number < before}
        by_version = {number: self.origin_of(path, edit) for number, edit in edits.items()}
        for place, line in enumerate(weave.lines):
            if line.added and is_text(line.text) and (origin := by_version.get(line.added.number)):
                found[place] = origin
        for version in self._journal.files[path]:
            if version.number in edits and (version.sources or not version.old):
                found |= self._brought_along(path, weave, version)
        return found

    def _brought_along(self, path: str, weave: Weave, version: Version) -> dict[int, Origin | None]:
        """Return the origins of the lines that came with a move or a copy. Who moves a file has not written them."""
        places = [
            place
            for place, line in enumerate(weave.lines)
            if line.added and line.added.number == version.number and is_text(line.text)
        ]
        digests = _digests(weave, places)
        for source, before in self._sources_of(path, version):
            old = self._as_it_was(source, before)
            common = list(common_lines(old.digests, digests))
            if common and 2 * len(common) > len(digests):
                return {places[new]: old.origins[here] for here, new in common}
        return {}

    def _sources_of(self, path: str, version: Version) -> list[tuple[str, int]]:
        """Return the files from which a version may have come, each with the journal's line before which it was so."""
        gone = {
            other: min(one.number, version.number)
            for other, one in self._deletions
            if abs(one.time - version.time) < _MOVE_SECONDS and other != path
        }
        if version.sources:
            return [(source, gone.get(source, version.number)) for source in version.sources]
        name = PurePosixPath(path).name
        return sorted(gone.items(), key=lambda pair: PurePosixPath(pair[0]).name != name)[:_MOST_SOURCES]

    def _as_it_was(self, path: str, before: int) -> FileOrigins:
        if not (weave := self.weave_of(path)):
            return self.kept(path)
        by_place, places = self._origins_by_place(path, weave, before), places_in(weave, before)
        return FileOrigins(_digests(weave, places), [by_place.get(place) for place in places])

    def _is_stored(self, version: Version) -> bool:
        try:
            for name in (version.old, version.new):
                if not name.startswith("git"):
                    self._loom.content_of(name)
        except OSError:
            return False
        return True

    def _unhooked_writers(self, when: float) -> list[Writer]:
        """Return the agents without hooks that were at work in this checkout. Their edits look like the person's."""
        at_work = (task for task in self._unhooked_tasks if (task.started_at or 0) <= when <= _end_of(task))
        return [Writer("agent", "", task.owner, (task.id,)) for task in at_work]

    @cached_property
    def _unhooked_tasks(self) -> list[Task]:
        board, folder = self._store.read(), self._store.folder
        begun = (task for task in board.tasks() if task.started_at and task.owner)
        unhooked = (task for task in begun if not ((owner := board.find_agent(task.owner)) and owner.hooks))
        here = str(self._journal.folder)
        return [task for task in unhooked if folder_of(str(folder.path), str(folder.checkout_of(task))) == here]

    @cached_property
    def _deletions(self) -> list[tuple[str, Version]]:
        return [(path, one) for path, versions in self._journal.files.items() for one in versions if not one.new]


@contextmanager
def tracer_for(store: Store, followed: Followed) -> Iterator[Tracer]:
    """Open a tracer. For a worktree that is gone, the main checkout's git has the commits that its versions name."""
    with loom_for(store, followed.checkout or store.folder.root, followed.journal) as loom:
        yield Tracer(store, followed, loom)


def places_in(weave: Weave, before: float = math.inf) -> list[int]:
    """Return the places in the weave of the file's lines, as it was before a line of the journal."""
    edits = {edit for edit in weave.edits if edit.number < before}
    return [place for place, line in enumerate(weave.lines) if is_text(line.text) and line.is_in(edits)]


def _end_of(task: Task) -> float:
    if task.status == "in_progress":
        return math.inf
    return task.finished_at or task.updated_at


def _digests(weave: Weave, places: Sequence[int]) -> list[bytes]:
    return [digest_of(weave.lines[place].text) for place in places]


def _departed(
    weave: Weave, origins: dict[int, Origin | None], *, only_by_git: bool
) -> Iterator[tuple[Surroundings, Origin]]:
    """Yield each line that was removed and has an origin, with the neighbours that it had last."""
    by_version = defaultdict[int, set[int]](set)
    for place, line in enumerate(weave.lines):
        remover = remover_of(weave, line)
        if remover and origins.get(place) and (GIT in remover.authorship.authors or not only_by_git):
            by_version[remover.number].add(place)
    for number, gone in by_version.items():
        places = places_in(weave, number)
        digests = _digests(weave, places)
        for index, place in enumerate(places):
            if place in gone and (origin := origins[place]):
                yield surroundings_of(digests, index), origin


def remover_of(weave: Weave, line: Line) -> Edit | None:
    """Return the edit in effect that has removed a line, if there is one."""
    return next((edit for edit in line.removed if edit in weave.edits), None)
