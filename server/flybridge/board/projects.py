"""The projects that have a board on this machine."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge.model.errors import FlybridgeError
from flybridge.store.folder import Folder
from flybridge.store.recovery.backups import backups_of
from flybridge.store.user import known_boards


class Project(NamedTuple):
    name: str  # that of its folder, and more where two are alike
    folder: Folder
    missing: str  # why its board is not there


class Projects:
    """Reads the register again only when that has changed."""

    def __init__(self, here: Folder | None = None) -> None:
        """`here` is listed even if no process has noted it."""
        self._here = [known_boards.Noted(here, _id_of(here))] if here else []
        self._stamp: int | None = None
        self._noted: list[known_boards.Noted] = []
        self._reasons: dict[Path, str] = {}

    def read(self) -> list[Project]:
        """By name. A board that was moved, and opened in its new place, is listed only there."""
        if (stamp := known_boards.stamp()) != self._stamp:
            self._stamp, self._noted = stamp, known_boards.noted()
        known = [*self._noted, *self._here]
        there = {one.folder.path for one in known if _is_there(one.folder)}
        found = {one.id for one in known if one.folder.path in there}
        folders = {one.folder.path: one.folder for one in self._noted if one.id not in found}
        folders |= {one.folder.path: one.folder for one in known if one.folder.path in there}
        gone = (folder for path, folder in folders.items() if path not in there)
        self._reasons = {folder.path: self._reasons.get(folder.path) or _why_missing(folder) for folder in gone}
        names = _names(folders.values())
        listed = (Project(names[path], folder, self._reasons.get(path, "")) for path, folder in folders.items())
        return sorted(listed, key=lambda project: (project.name.casefold(), project.folder.path))


def forget(projects: Iterable[Project]) -> None:
    """Only their place in the list. Their backups stay."""
    for project in projects:
        known_boards.forget(project.folder)


def _id_of(folder: Folder) -> str:
    with suppress(FlybridgeError, OSError):  # opening it names the cause
        if header := folder.header():
            return header.id
    return ""


def _is_there(folder: Folder) -> bool:
    try:
        return folder.exists()
    except OSError:  # opening it names the cause
        return True


def _why_missing(folder: Folder) -> str:
    if not folder.root.is_dir():
        return "The project was moved or deleted. Run `flybridge status` where it is now."
    remedy = " `flybridge restore` there brings it back." if backups_of(folder) else ""
    return f"Its board was deleted.{remedy}"


def _names(folders: Iterable[Folder]) -> dict[Path, str]:
    """The fewest last parts of each path that tell it from the others."""
    paths = {one.path: (one.top if one.is_the_projects_own else one.path).parts for one in folders}
    names: dict[Path, str] = {}
    for length in range(1, max(map(len, paths.values()), default=0) + 1):
        counts = Counter(parts[-length:] for parts in paths.values())
        for path, parts in paths.items():
            if path not in names and counts[parts[-length:]] == 1 and not parts[-length:][0].startswith("."):
                names[path] = "/".join(parts[-length:])
    return {path: names.get(path, str(path)) for path in paths}
