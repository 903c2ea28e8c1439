"""A checkout's journal of versions, as typed records."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from flybridge import stored_paths
from flybridge.authorship import grades
from flybridge.authorship.checkout_folder import folder_of
from flybridge.authorship.grades import Author, Authors, Authorship, Grade, Suspect, Whose
from flybridge.store.disk import stamp

FOLDERS = f"{stored_paths.LINES}/????????"


class Switch(NamedTuple):
    """An undo, or its taking back, in one file: the edits of that work cease to count."""

    id: str
    whose: Whose
    lowest: Grade

    def document(self) -> dict[str, Any]:
        tasks, agent = (None if part is None else sorted(part) for part in self.whose[:2])
        return {"id": self.id, "tasks": tasks, "agent": agent, "undo": self.whose.undo, "lowest": self.lowest}


@dataclass(eq=False, frozen=True, slots=True)
class Version:
    number: int  # its place in the journal
    time: float
    old: str
    new: str
    authorship: Authorship
    switch: Switch | None
    permissions: tuple[int | None, int | None]  # before and after, where they are known
    sources: tuple[str, ...]  # the files that were copied or moved into it
    existed: bool  # it looks new, but may hold what was there before

    @property
    def authors(self) -> Authors:
        return self.authorship.authors


@dataclass(eq=False)
class Journal:
    folder: Path
    files: dict[str, list[Version]] = field(default_factory=dict)
    starts: dict[int, int] = field(default_factory=dict)  # where each task began, unless something is lost since
    unfollowed: dict[str, set[int]] = field(default_factory=dict)  # the ignored files that calls wrote, with the tasks

    def paths(self, whose: Whose, lowest: Grade = "uncertain") -> list[str]:
        """Return the files that this work has changed, with at least that grade."""
        files = self.files.items()
        return sorted(path for path, seen in files if any(whose.has(one.authorship, lowest) for one in seen))

    def versions_by(self, whose: Whose, path: str, lowest: Grade = "uncertain") -> list[Version]:
        return [version for version in self.files.get(path, ()) if whose.has(version.authorship, lowest)]

    def since(self, path: str, start: int) -> list[Version]:
        return [version for version in self.files.get(path, ()) if version.number > start]


class _Ending(NamedTuple):
    outcome: str
    asked_at: float = 0  # of a permission prompt, before which the call may not have begun
    spelled: Collection[str] = ()  # the files in which its own text was found. Their other changes are not its doing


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
    """Yield each line, and an empty one for a line that is damaged. The last may still be being written."""
    *texts, last = file.read_bytes().split(b"\n")[1:] or [b""]
    for text in [*texts, last] if last.endswith(b"}") else texts:
        try:
            line = json.loads(text) if b"\\ud" in text else from_json(text)  # only json takes a name that is not UTF-8
        except ValueError:
            line = {}
        yield line if isinstance(line, dict) else {}


@lru_cache(maxsize=8)
def _parsed(file: Path, _stamp: str) -> Journal:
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
            elif "restart" in line:
                journal = Journal(file.parent)
            elif not line.keys() & {"call", "answered"}:
                journal.starts = dict.fromkeys(line["begins"], number) | journal.starts
        except (KeyError, TypeError, ValueError):
            journal.starts.clear()  # somebody's version is lost
    return journal


def _endings_in(lines: list[dict[str, Any]]) -> dict[str, _Ending]:
    """Return how each call ended, by its token."""
    endings = {}
    for line in lines:
        if {"call", "outcome"} <= line.keys():
            endings[str(line["call"])] = _Ending(str(line["outcome"]), line.get("asked_at", 0), line.get("spelled", ()))
        elif {"answered", "ran"} <= line.keys():  # format 2
            endings[str(line["answered"])] = _Ending("ended" if line["ran"] else "refused")
    return endings


def _version(number: int, line: dict[str, Any], endings: dict[str, _Ending]) -> Version:
    if any("names" in told for told in line["by"]):
        suspects = _suspects_in_format_2(line["by"], endings)
    else:
        suspects = [_suspect(told, line, endings) for told in line["by"]]
    switch = None
    if told := line.get("switch"):
        tasks, agent = (None if told[key] is None else frozenset(told[key]) for key in ("tasks", "agent"))
        lowest: Grade = told.get("lowest") or ("uncertain" if told["all"] else "likely")  # format 2 has only `all`
        switch = Switch(told["id"], Whose(tasks, agent, told["undo"]), lowest)
    before, after = line.get("permissions", (None, None))
    return Version(
        number=number,
        time=line["time"],
        old=line["old"],
        new=line["new"],
        authorship=grades.graded(suspects),
        switch=switch,
        permissions=(before, after),
        sources=tuple(line.get("sources", ())),
        existed=line.get("existed", False),
    )


def _suspect(told: dict[str, Any], line: dict[str, Any], endings: dict[str, _Ending]) -> Suspect:
    ending = endings.get(told["call"], _Ending("open")) if "call" in told else _Ending("ended")
    doubt = "waited" if line["time"] < ending.asked_at else told.get("doubt", "")
    evidence = told.get("evidence", "")
    if evidence == "names" and line["path"] in ending.spelled:
        evidence = ""
    return Suspect(_author(told), evidence, doubt, ending.outcome)


def _suspects_in_format_2(by: list[dict[str, Any]], endings: dict[str, _Ending]) -> list[Suspect]:
    """Return suspects that were recorded with no evidence, so that none of their lines is more than likely."""
    suspects = []
    for told in [told for told in by if told.get("names")] or by:
        outcome = endings.get(told["asked"], _Ending("abandoned")).outcome if "asked" in told else "ended"
        is_likely = told.get("sure", True) or ("asked" in told and told["names"])
        suspects.append(Suspect(_author(told), "", "older" if is_likely else "long", outcome))
    return suspects


def _author(told: dict[str, Any]) -> Author:
    return Author(told["kind"], told.get("id", ""), told.get("name", ""), tuple(told.get("tasks", ())))
