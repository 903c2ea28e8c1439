"""Why a line is here: who wrote it, in which step, and what they were asked."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship import tree_recovery
from flybridge.authorship.checkout_folder import folder_of
from flybridge.authorship.grades import Author, Grade
from flybridge.authorship.journal import Journal
from flybridge.authorship.predictions import TRIVIAL_BYTES
from flybridge.authorship.weave import Weave
from flybridge.authorship.weave_builder import agent_of
from flybridge.changes.diffs import version_sync
from flybridge.masking import masked
from flybridge.model.agent import Agent
from flybridge.model.contents import is_text, lines_of
from flybridge.model.erasure import MARK
from flybridge.model.errors import GitError, InvalidError, NotFoundError
from flybridge.model.task import Task
from flybridge.model.wording import counted, one_line
from flybridge.repo.git import git
from flybridge.sessions.transcripts import agent_history
from flybridge.steps import changing_calls, origin_files
from flybridge.steps.changing_calls import Followed
from flybridge.steps.origins import Origin, Surroundings, Writer, digest_of, surroundings_of
from flybridge.steps.tracing import Tracer, places_in, remover_of, tracer_for
from flybridge.store import location
from flybridge.store.store import Store

YOU = "you"
_NAMES = {"person": YOU, "git": "git", "undo": "your undo", "earlier": "earlier work", "unknown": "someone unseen"}
_BY_ITS_TEXT = "git brought it here, and it was recognised by its text and one neighbour"


class Candidate(NamedTuple):
    """One who wrote a line, or may have."""

    name: str
    is_agent: bool
    task: int | None = None
    step: int | None = None
    asked: str = ""

    @property
    def label(self) -> str:
        """Return words such as "ann in step 4 for #7"."""
        label = self.name
        if self.step:
            label += f" in step {self.step}"
        if self.task:
            label += f" for #{self.task}"
        return label


class Answer(NamedTuple):
    candidates: Sequence[Candidate] = ()  # only one, unless the grade is "uncertain"
    time: float | None = None
    grade: Grade | None = None  # None if nothing is known
    why: str = ""  # why it is not sure, or not known

    @property
    def by(self) -> str:
        return " or ".join(candidate.label for candidate in self.candidates)

    @property
    def writer(self) -> Candidate | None:
        """Return what all candidates have in common, or None if they are not all one agent or the person."""
        if len({candidate.name for candidate in self.candidates}) != 1:
            return None
        writer = self.candidates[0]
        for other in self.candidates[1:]:
            if other.task != writer.task:
                writer = writer._replace(task=None)
            if other.step != writer.step:
                writer = writer._replace(step=None)
            if other.asked != writer.asked:
                writer = writer._replace(asked="")
        return writer


class _Commit(NamedTuple):
    id: str
    time: int
    subject: str


def place_of(store: Store, file: Path) -> tuple[Path, str]:
    """Return the checkout that holds a file, and its path there. Raises if it lies outside the project."""
    if "\0" in str(file):
        raise InvalidError("A path cannot hold a NUL character.")
    file = file.resolve()
    checkout = Path(location.checkout_of(str(file.parent)) or store.folder.root)
    if not store.folder.holds(checkout):
        checkout = store.folder.root
    if not file.is_relative_to(checkout):
        raise NotFoundError(f"{file} is not in this project.")
    return checkout, file.relative_to(checkout).as_posix()


def of_line(store: Store, checkout: Path, path: str, number: int) -> Answer:
    """Return who wrote a line of a working file. Raises NotFoundError if there is no such line."""
    lines = _lines_in(checkout, path)
    if lines is None:
        raise NotFoundError(f"There is no file {path}.")
    if not 1 <= number <= len(lines):
        raise NotFoundError(f"{path} has {counted(len(lines), 'line')} of text, and no line {number}.")
    with tracer_for(store, _after_a_look(store, checkout)) as tracer:
        return _of_present_line(store, tracer, checkout, path, lines, number - 1)


def of_shown_line(store: Store, checkout: Path, path: str, number: int, text: str, *, removed: bool) -> Answer:
    """Return who wrote a line that a diff shows, or who `removed` it. It may have moved or gone since."""
    lines = _lines_in(checkout, path) or []
    with tracer_for(store, _after_a_look(store, checkout)) as tracer:
        places = _places_of(text, lines)
        if removed or not places:
            return _of_absent_line(store, tracer, path, number, text, removed=removed)
        if number - 1 in places:
            places = [number - 1]
        nearest = sorted(places, key=lambda place: abs(place + 1 - number))[:2]
        first, *others = (_of_present_line(store, tracer, checkout, path, lines, place) for place in nearest)
        if any(other != first for other in others):
            return Answer(why=f"It has moved, and {path} has {len(places):,} lines like it.")
        return first


def _lines_in(checkout: Path, path: str) -> list[bytes] | None:
    if (checkout / path).is_dir() or (file := tree_recovery.read(checkout, path)) is None:
        return None
    return [line for line in lines_of(file) if is_text(line)]


def _after_a_look(store: Store, checkout: Path) -> Followed:
    journal = version_sync.present(store.folder, checkout)
    if not journal.files:
        journal = Journal(Path(folder_of(str(store.folder.path), str(checkout))))
    return Followed(journal, checkout)


def _places_of(text: str, lines: Sequence[bytes]) -> list[int]:
    """Return the indexes of the lines with this text or, if there are none, with other white space in it."""
    shown = [line.decode(errors="replace").rstrip("\r\n") for line in lines]
    exact = [place for place, line in enumerate(shown) if line == text.rstrip("\r\n")]
    return exact or [place for place, line in enumerate(shown) if line.split() == text.split()]


def _of_present_line(
    store: Store, tracer: Tracer, checkout: Path, path: str, lines: Sequence[bytes], index: int
) -> Answer:
    digests, traced = [digest_of(line) for line in lines], tracer.traced(path)
    origin = traced.origins_in(digests)[index]
    if origin and not origin.may_be_gits:
        return _answer(store, tracer.with_steps(origin))
    commit = _commit_of(checkout, path, index + 1)
    surroundings = surroundings_of(digests, index)

    def could_be_it(seen: Surroundings, earlier: Origin) -> bool:
        is_too_late = commit is not None and commit.time < int(earlier.time)
        return seen.line == surroundings.line and not is_too_late and earlier != origin

    alike = [(seen, tracer.with_steps(one)) for seen, one in traced.departed if could_be_it(seen, one)]
    alike += _in_other_checkouts(store, checkout, path, could_be_it)
    if recognised := _recognised(surroundings, lines[index], alike):
        return _answer(store, recognised)
    if origin:
        return _answer(store, tracer.with_steps(origin))
    if commit:
        return Answer(
            why=f"No hook saw it written. It came with commit {commit.id[:7]}, {one_line(commit.subject, 80)}"
        )
    return Answer(why="No hook saw it written, or the file's versions are not stored.")


def _in_other_checkouts(
    store: Store, checkout: Path, path: str, could_be_it: Callable[[Surroundings, Origin], bool]
) -> Iterator[tuple[Surroundings, Origin]]:
    """Yield the lines of this file in other checkouts, present or gone, from which a merge may have brought one."""
    done = {Path(folder_of(str(store.folder.path), str(checkout))).name}
    for followed in changing_calls.followed_checkouts(store):
        if followed.checkout != checkout and path in followed.journal.files:
            done.add(followed.journal.folder.name)
            with tracer_for(store, followed) as tracer:
                lines = tracer.traced(path).every_line()
                yield from ((seen, tracer.with_steps(origin)) for seen, origin in lines if could_be_it(seen, origin))
    for (kept_path, folder), record in origin_files.read(origin_files.file_for(store.folder.path, path)).items():
        if kept_path == path and folder not in done:
            yield from (pair for pair in record.every_line() if could_be_it(*pair))


def _recognised(surroundings: Surroundings, text: bytes, alike: Sequence[tuple[Surroundings, Origin]]) -> Origin | None:
    """Return the origin of a line that git has brought, from the lines with its text that were seen written.

    Both neighbours must be the same too. One is enough for a likely answer, unless the line is too short to tell.
    """
    found = list(dict.fromkeys(origin for seen, origin in alike if seen == surroundings))
    is_exact = bool(found)
    if not found and len(text.strip()) > TRIVIAL_BYTES:
        beside = (
            origin for seen, origin in alike if seen.before == surroundings.before or seen.after == surroundings.after
        )
        found = list(dict.fromkeys(beside))
    if not found:
        return None
    if len(found) > 1:
        writers = tuple(dict.fromkeys(writer for origin in found for writer in origin.writers))
        why = "git brought it here, and it was written more than once"
        return Origin(writers, max(origin.time for origin in found), "uncertain", why)
    if not is_exact and found[0].grade == "sure":
        return found[0]._replace(grade="likely", why=_BY_ITS_TEXT)
    return found[0]


def _of_absent_line(store: Store, tracer: Tracer, path: str, number: int, text: str, *, removed: bool) -> Answer:
    """Return who removed a line that the file no longer has, or else who had written it."""
    if not (weave := tracer.weave_of(path)):
        return Answer(why=f"The versions of {path} are not stored.")
    absent = [place for place, line in enumerate(weave.lines) if is_text(line.text) and remover_of(weave, line)]
    places = [absent[at] for at in _places_of(text, [weave.lines[place].text for place in absent])]
    places = [place for place in places if _had_number(weave, place, number)] or places
    origins = set()
    for line in (weave.lines[place] for place in places):
        edit = remover_of(weave, line) if removed else line.added
        origins.add(edit and tracer.origin_of(path, edit))
    if len(origins) > 1:
        return Answer(why=f"{len(places):,} lines like it have left {path}.")
    if origin := next(iter(origins), None):
        return _answer(store, tracer.with_steps(origin))
    if removed:
        return Answer(why="No hook saw who removed it.")
    return Answer(why=f"It is no longer in {path}.")


def _had_number(weave: Weave, place: int, number: int) -> bool:
    """True if a line of the weave had this number at the weave's start, or just before it was removed."""
    remover = remover_of(weave, weave.lines[place])
    assert remover
    return any(places_in(weave, before)[number - 1 : number] == [place] for before in (0, remover.number))


def _commit_of(checkout: Path, path: str, number: int) -> _Commit | None:
    """Return the commit that git blames for a line, or None if it is not committed."""
    with suppress(GitError):
        heading, *lines = git(checkout, "blame", "--porcelain", f"-L{number},{number}", "--", path).split("\n")
        facts = dict(line.partition(" ")[::2] for line in lines)
        if (commit := heading.split()[0]).strip("0"):
            return _Commit(commit, int(facts["committer-time"]), facts["summary"])
    return None


def _answer(store: Store, origin: Origin) -> Answer:
    candidates = dict.fromkeys(_candidate(store, writer, origin.time) for writer in origin.writers)
    why = origin.why
    if origin.grade != "sure" and not why:
        why = "several calls ran at once"
    return Answer(list(candidates), origin.time, origin.grade, why)


def _candidate(store: Store, writer: Writer, time: float) -> Candidate:
    if writer.kind != "agent":
        return Candidate(_NAMES[writer.kind], is_agent=False)
    board = store.read()
    agent, task = agent_of(board, Author("agent", writer.id, writer.name)), None
    if len(writer.tasks) == 1:
        task = board.get(Task, writer.tasks[0])
    task_id = task.id if task else None
    if agent is None:
        return Candidate(writer.name, True, task_id, writer.step, task.subject if task else "")
    return Candidate(agent.name, True, task_id, writer.step, _asked(store, agent, task, writer.step, time))


def _asked(store: Store, agent: Agent, task: Task | None, step: int | None, time: float) -> str:
    """Return the prompt that led to a step: from the transcript, or else as much of it as the board has."""
    if task and task.subject in (MARK, "-"):
        return ""
    if step and (prompt := agent_history.prompt_of(store, agent, step)):
        return masked(prompt)
    history, names = store.read().history, dict.fromkeys((agent.name, *agent.aliases))
    prompts = [
        one for name in names for one in history.events(types=["agent.prompted"], actor=name) if one.time <= time
    ]
    if prompts:
        return max(prompts, key=lambda event: event.seq).summary
    return task.subject if task else ""
