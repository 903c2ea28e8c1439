"""A checkout's journal of versions, as typed records."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json

from flybridge import stored_paths
from flybridge.authorship import grades
from flybridge.authorship.checkout_folder import folder_of
from flybridge.authorship.grades import Author, Authors, Authorship, CallMark, Grade, Suspect, Whose
from flybridge.store.disk import stamp

FOLDERS = f"{stored_paths.LINES}/????????"


class Switch(NamedTuple):
    """The record of an undo or a redo in one file.

    It turns off the edits that belong to `whose` with the grade `lowest` or better. For a redo, `whose` names the undo,
    and the edits that the undo turned off are turned on again. A drop of picked lines turns off only as much of those
    edits as gives the file's new version.
    """

    id: str
    whose: Whose
    lowest: Grade
    picked_from: Literal["", "work", "tree"] = ""  # for a drop: the diff of `whose`, or that of anybody's lines

    def document(self) -> dict[str, Any]:
        tasks = None if self.whose.tasks is None else sorted(self.whose.tasks)
        agent = None if self.whose.agent is None else sorted(self.whose.agent)
        stored: dict[str, Any] = {"id": self.id, "tasks": tasks, "agent": agent, "undo": self.whose.undo}
        if self.whose.calls is not None:
            stored["calls"] = sorted(self.whose.calls)
        if self.picked_from:
            stored["picked_from"] = self.picked_from
        return stored | {"lowest": self.lowest}


class ExposingCall(NamedTuple):
    """A call that may have thrown uncommitted content away, as `exposure.py` describes."""

    token: str
    suspect: Suspect
    means: str
    since: float  # when it began
    warned_lines: int = 0  # how many lines in all the guard asked about, if its question was about this file too


class Exposure(NamedTuple):
    head: str  # the last commit before the change, or "" if there was none
    calls: tuple[ExposingCall, ...]
    board_lost: bool  # the board's folder was deleted between the two looks

    def has(self, token: str) -> bool:
        return any(call.token == token for call in self.calls)


class Vanishing(NamedTuple):
    """Ignored files and folders that disappeared between two looks."""

    paths: tuple[str, ...]
    exposure: Exposure


@dataclass(eq=False, frozen=True, slots=True)
class Version:
    """One change to one file, as a look saw it. `old` and `new` are names of versions, as `versions.py` describes."""

    number: int  # its place in the journal
    time: float
    changed_at: float  # by the file's own time stamp, which may be long before a look saw it
    old: str
    new: str
    authorship: Authorship
    switch: Switch | None
    permissions: tuple[int | None, int | None]  # before and after, where they are known
    sources: tuple[str, ...]  # the files that were copied or moved into it
    existed: bool  # the file looks new, but may hold what was there before
    exposure: Exposure | None = None
    stash: tuple[str, ...] = ()  # the id of the stash that took its old content, and the last commit then
    puts_back: float = 0  # for a restore: the time of the version that had wiped its lines

    @property
    def authors(self) -> Authors:
        return self.authorship.authors


@dataclass(eq=False)
class Journal:
    """All recorded versions of one checkout's files."""

    folder: Path
    files: dict[str, list[Version]] = field(default_factory=dict)
    starts: dict[int, int] = field(default_factory=dict)  # the line at which each task began, if none is lost since
    unfollowed: dict[str, set[int]] = field(default_factory=dict)  # the ignored files that calls wrote, with the tasks
    written_words: dict[str, dict[int, set[int]]] = field(default_factory=dict)  # their digests, by such file and task
    vanishings: list[Vanishing] = field(default_factory=list)
    dropped: list[tuple[str, Version]] = field(default_factory=list)  # stashings, exposed to the call that dropped them

    def paths(self, whose: Whose, lowest: Grade = "uncertain") -> list[str]:
        """Return the files that this work has changed, with the grade `lowest` or better."""
        files = self.files.items()
        return sorted(path for path, seen in files if any(whose.has(one.authorship, lowest) for one in seen))

    def versions_by(self, whose: Whose, path: str, lowest: Grade = "uncertain") -> list[Version]:
        """Return the versions of a file that this work made, with the grade `lowest` or better."""
        return [version for version in self.files.get(path, ()) if whose.has(version.authorship, lowest)]

    def since(self, path: str, start: int) -> list[Version]:
        """Return the versions of a file that come after line `start` of the journal."""
        return [version for version in self.files.get(path, ()) if version.number > start]


class _Ending(NamedTuple):
    outcome: str
    asked_at: float = 0  # when its permission prompt opened. The call may not have begun before that
    spelled: Collection[str] = ()  # the files where the call's text was found. It made no other change to them


def read(board: Path, checkout: Path) -> Journal:
    return read_folder(Path(folder_of(str(board), str(checkout))))


def read_folder(folder: Path) -> Journal:
    file = folder / stored_paths.JOURNAL
    try:
        return _parsed(file, stamp(file.stat()))
    except OSError:
        return Journal(file.parent)


def count(board: Path) -> int:
    """Return how many checkouts have a journal."""
    return len(list(board.glob(FOLDERS)))


def lines_in(file: Path) -> Iterator[dict[str, Any]]:
    """Yield each line of a journal as a dict, and `{}` for a damaged one. An unfinished last line is left out."""
    *texts, last = file.read_bytes().split(b"\n")[1:] or [b""]
    if last.endswith(b"}"):
        texts.append(last)
    for text in texts:
        parse = json.loads if b"\\ud" in text else from_json  # only json takes a name that is not UTF-8
        try:
            line = parse(text)
        except ValueError:
            line = {}
        yield line if isinstance(line, dict) else {}


@lru_cache(maxsize=8)
def _parsed(file: Path, _stamp: str) -> Journal:
    """Read a journal file. `_stamp` is only a part of the cache key, so that a changed file is read again."""
    journal = Journal(file.parent)
    lines = list(lines_in(file))
    endings = _endings_in(lines)
    for number, line in enumerate(lines):
        try:
            if "path" in line:
                journal.files.setdefault(line["path"], []).append(_version(number, line, endings))
            elif "ignored" in line:
                last = journal.files.pop(line["ignored"], [])[-1:]
                if last and last[0].switch:  # an undo of `.gitignore` may hide its own files, and a redo needs them
                    journal.files[line["ignored"]] = last
            elif "unfollowed" in line:
                journal.unfollowed.setdefault(line["unfollowed"], set()).update(line["tasks"])
                by_task = journal.written_words.setdefault(line["unfollowed"], {})
                for task_id in line["tasks"]:
                    by_task.setdefault(task_id, set()).update(line.get("words", ()))
            elif "vanished" in line:
                journal.vanishings.append(Vanishing(tuple(line["vanished"]), _exposure(line, endings)))
            elif "dropped" in line:
                journal.dropped += _dropped_versions(journal, line["dropped"], _exposure(line, endings))
            elif "restart" in line:
                journal = Journal(file.parent)
            elif not line.keys() & {"call", "answered"}:
                journal.starts = dict.fromkeys(line["begins"], number) | journal.starts
        except (KeyError, TypeError, ValueError):
            journal.starts.clear()  # a version is lost, so no running task's record is complete
    return journal


def _dropped_versions(journal: Journal, stashes: list[str], exposure: Exposure) -> Iterator[tuple[str, Version]]:
    """Yield each version that one of these stashes made, with its path, unless that may have been applied since."""
    for path, versions in journal.files.items():
        for version in reversed(versions):
            if version.stash and version.stash[0] in stashes:
                yield path, replace(version, exposure=exposure._replace(head=version.stash[1]))
            if any(author.kind != "agent" for author in version.authors):
                break


def _endings_in(lines: list[dict[str, Any]]) -> dict[str, _Ending]:
    """Return how each call ended, by its token."""
    endings = {}
    for line in lines:
        if {"call", "outcome"} <= line.keys():
            endings[str(line["call"])] = _Ending(str(line["outcome"]), line.get("asked_at", 0), line.get("spelled", ()))
        elif {"answered", "ran"} <= line.keys():  # format 2
            outcome = "ended" if line["ran"] else "refused"
            endings[str(line["answered"])] = _Ending(outcome)
    return endings


def _version(number: int, line: dict[str, Any], endings: dict[str, _Ending]) -> Version:
    if any("names" in stored for stored in line["by"]):
        suspects = _suspects_in_format_2(line["by"], endings)
    else:
        suspects = [_suspect(stored, line, endings) for stored in line["by"]]
    switch = None
    if line.get("switch"):
        switch = _switch(line["switch"])
    exposure = None
    if "exposure" in line:
        exposure = _exposure(line, endings)
    before, after = line.get("permissions", (None, None))
    return Version(
        number=number,
        time=line["time"],
        changed_at=min(line.get("changed_at", line["time"]), line["time"]),
        old=line["old"],
        new=line["new"],
        authorship=grades.authorship_from(suspects),
        switch=switch,
        permissions=(before, after),
        sources=tuple(line.get("sources", ())),
        existed=line.get("existed", False),
        exposure=exposure,
        stash=tuple(line.get("stash", ())),
        puts_back=line.get("puts_back", 0),
    )


def _exposure(line: dict[str, Any], endings: dict[str, _Ending]) -> Exposure:
    stored = line["exposure"]
    calls = (
        ExposingCall(one["call"], _suspect(one, line, endings), one["means"], one["since"], one.get("warned_lines", 0))
        for one in stored["calls"]
    )
    return Exposure(stored["head"], tuple(calls), stored["board_lost"])


def _switch(stored: dict[str, Any]) -> Switch:
    tasks = None if stored["tasks"] is None else frozenset(stored["tasks"])
    agent = None if stored["agent"] is None else frozenset(stored["agent"])
    calls = frozenset(stored["calls"]) if "calls" in stored else None
    lowest: Grade
    if stored.get("lowest"):
        lowest = stored["lowest"]
    elif stored["all"]:  # format 2 has only `all`
        lowest = "uncertain"
    else:
        lowest = "likely"
    return Switch(stored["id"], Whose(tasks, agent, stored["undo"], calls), lowest, stored.get("picked_from", ""))


def _suspect(stored: dict[str, Any], line: dict[str, Any], endings: dict[str, _Ending]) -> Suspect:
    ending, call = _Ending("ended"), None
    if "call" in stored:
        call = CallMark(stored["call"], *stored.get("step", ()))
        ending = endings.get(stored["call"], _Ending("open"))
    doubt = stored.get("doubt", "")
    if line["time"] < ending.asked_at:
        doubt = "waited"
    evidence = stored.get("evidence", "")
    if evidence == "names" and line["path"] in ending.spelled:
        evidence = ""
    return Suspect(_author(stored), evidence, doubt, ending.outcome, call)


def _suspects_in_format_2(by: list[dict[str, Any]], endings: dict[str, _Ending]) -> list[Suspect]:
    """Return the suspects of a line in format 2, which recorded no evidence. None of them is graded above likely."""
    suspects = []
    for stored in [stored for stored in by if stored.get("names")] or by:
        outcome = "ended"
        if "asked" in stored:
            outcome = endings.get(stored["asked"], _Ending("abandoned")).outcome
        is_likely = stored.get("sure", True) or ("asked" in stored and stored["names"])
        doubt = "older" if is_likely else "long"
        suspects.append(Suspect(_author(stored), "", doubt, outcome))
    return suspects


def _author(stored: dict[str, Any]) -> Author:
    return Author(stored["kind"], stored.get("id", ""), stored.get("name", ""), tuple(stored.get("tasks", ())))
