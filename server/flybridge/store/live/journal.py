"""A checkout's journal of versions, as typed records, and pruning it."""

import json
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from flybridge.model.authorship import PERSON, Author, Authors, Call, candidates
from flybridge.store.disk import replace_file, stamp
from flybridge.store.live import versions

_FOLDERS = "activity/lines/????????"
CAP_BYTES = 256 * 1024 * 1024  # of one checkout's stored contents


class Whose(NamedTuple):
    """Some work: that of these tasks, of an agent, of an agent in these tasks, or of an undo."""

    tasks: frozenset[int] | None = None
    agent: frozenset[str] | None = None  # its host's ids and its names, as the journal has them
    undo: str = ""

    def certainly(self, authors: Authors) -> bool:
        return all(self._may_be(one) and (self.tasks is None or self.tasks >= {*one.tasks}) for one in authors)

    def possibly(self, authors: Authors) -> bool:
        return any(self._may_be(one) for one in authors)

    def _may_be(self, author: Author) -> bool:
        if self.undo:
            return author.kind == "undo" and author.id == self.undo
        is_agent = self.agent is None or (author.id or author.name) in self.agent
        return author.kind == "agent" and is_agent and (self.tasks is None or not self.tasks.isdisjoint(author.tasks))


class Switch(NamedTuple):
    """An undo, or its taking back: the edits of that work cease to count."""

    id: str
    whose: Whose
    uncertain_too: bool

    def document(self) -> dict[str, Any]:
        tasks, agent = (None if part is None else sorted(part) for part in self.whose[:2])
        return {"id": self.id, "tasks": tasks, "agent": agent, "undo": self.whose.undo, "all": self.uncertain_too}


@dataclass(eq=False, frozen=True, slots=True)
class Version:
    number: int  # its place in the journal
    time: float
    old: str
    new: str
    calls: tuple[Call, ...]
    authors: Authors
    switch: Switch | None


@dataclass(eq=False)
class Journal:
    folder: Path
    files: dict[str, list[Version]] = field(default_factory=dict)
    starts: dict[int, int] = field(default_factory=dict)  # where each task began, unless something is lost since

    def paths(self, whose: Whose, *, certain: bool = False) -> list[str]:
        belongs = whose.certainly if certain else whose.possibly
        return sorted(path for path, seen in self.files.items() if any(belongs(one.authors) for one in seen))

    def since(self, path: str, start: int) -> list[Version]:
        return [version for version in self.files.get(path, ()) if version.number > start]


def read(board: Path, checkout: Path) -> Journal:
    file = Path(versions.journal_file(str(board), str(checkout)))
    try:
        return _parsed(file, stamp(file.stat()))
    except OSError:
        return Journal(file.parent)


def count(board: Path) -> int:
    """Of the checkouts that have one."""
    return len(list(board.glob(_FOLDERS)))


@lru_cache(maxsize=8)
def _parsed(file: Path, _stamp: str) -> Journal:
    journal = Journal(file.parent)
    lines = list(_lines(file))
    answers = {str(line["answered"]): line["ran"] for line in lines if {"answered", "ran"} <= line.keys()}
    for number, line in enumerate(lines):
        try:
            if "path" in line:
                journal.files.setdefault(line["path"], []).append(_version(number, line, answers))
            elif "ignored" in line:
                journal.files.pop(line["ignored"], None)
            elif "restart" in line:
                journal = Journal(file.parent)
            elif "answered" not in line:
                journal.starts = dict.fromkeys(line["begins"], number) | journal.starts
        except (KeyError, TypeError, ValueError):
            journal.starts.clear()  # somebody's version is lost
    return journal


def _lines(file: Path) -> Iterator[dict[str, Any]]:
    """An empty one for a line that is damaged. The last may still be being written."""
    *texts, last = file.read_bytes().split(b"\n")[1:] or [b""]
    for text in [*texts, last] if last.endswith(b"}") else texts:
        try:
            line = json.loads(text) if b"\\ud" in text else from_json(text)  # only json takes a name that is not UTF-8
        except ValueError:
            line = {}
        yield line if isinstance(line, dict) else {}


def _version(number: int, line: dict[str, Any], answers: dict[str, bool]) -> Version:
    calls = _calls(line["by"], answers)
    switch = None
    if told := line.get("switch"):
        tasks, agent = (None if told[key] is None else frozenset(told[key]) for key in ("tasks", "agent"))
        switch = Switch(told["id"], Whose(tasks, agent, told["undo"]), told["all"])
    return Version(number, line["time"], line["old"], line["new"], calls, candidates(calls), switch)


def _calls(suspects: list[dict[str, Any]], answers: dict[str, bool]) -> tuple[Call, ...]:
    """`answers` tells which of the calls that asked for permission have run. A refused one leaves the person."""
    every = [(_call(told), answers.get(told.get("asked", ""))) for told in suspects]
    calls = [
        call._replace(sure=True) if ran and call.names and call.adds is None else call
        for call, ran in every
        if ran is not False
    ]
    if not calls or (len(calls) < len(every) and all(call.author.kind != "agent" for call in calls)):
        calls.insert(0, Call(PERSON, names=any(call.names for call in calls)))
    return tuple(calls)


def _call(told: dict[str, Any]) -> Call:
    author = Author(told["kind"], told.get("id", ""), told.get("name", ""), tuple(told.get("tasks", ())))
    return Call(author, told.get("sure", True), told.get("names", False), told.get("adds"), told.get("removes"))


def prune(board: Path, checkouts: Collection[Path], is_needed: Callable[[int], bool], oldest: float) -> None:
    """Within the cap, keeps all from the start of the first task that is needed, and all that is after `oldest`."""
    present = {Path(versions.folder_of(str(board), str(checkout))): checkout for checkout in checkouts}
    for folder in board.glob(_FOLDERS):
        if folder in present:
            with versions.Versions(str(board), str(present[folder])) as held:
                _cut(folder, held.files, is_needed, oldest)
        else:
            shutil.rmtree(folder, ignore_errors=True)
    for folder in board.glob("activity/lines/open/*"):
        with suppress(OSError):
            if folder.stat().st_mtime < oldest:
                shutil.rmtree(folder)


def _cut(folder: Path, seen: dict[str, list[str]], is_needed: Callable[[int], bool], oldest: float) -> None:
    file = folder / "journal.jsonl"
    lines = list(_lines(file)) if file.exists() else []
    wanted = (
        n for n, one in enumerate(lines) if one.get("time", 0) >= oldest or any(map(is_needed, one.get("begins", ())))
    )
    first = next(wanted, len(lines))
    sizes = {content.name: content.stat().st_size for content in (folder / "contents").iterdir()}
    kept = {version.partition(" ")[2] for _, version in seen.values()}
    room = CAP_BYTES - sum(sizes.get(name, 0) for name in kept)
    for number in reversed(range(first, len(lines))):
        names = {lines[number].get(side, "").partition(" ")[2] for side in ("old", "new")} - kept
        if names and (room := room - sum(sizes.get(name, 0) for name in names)) < 0:
            first = number + 1
            break
        kept |= names
    if first:
        replace_file(file, "".join(f"\n{json.dumps(line)}" for line in lines[first:]).encode())
    for name in sizes.keys() - kept:
        (folder / "contents" / name).unlink()
