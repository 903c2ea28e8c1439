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
    name: str  # its folder's name, with parent folders if another project has the same
    folder: Folder
    missing: str  # why its board is not there


class Projects:
    """The list of this machine's projects. It reads the file of known boards again only when that has changed."""

    def __init__(self, here: Folder | None = None) -> None:
        """Make a list that includes the board `here`, even if that is not among the known boards."""
        self._here: list[known_boards.Noted] = []
        if here:
            self._here.append(known_boards.Noted(here, _id_of(here)))
        self._stamp: int | None = None
        self._noted: list[known_boards.Noted] = []
        self._reasons: dict[Path, str] = {}

    def read(self) -> list[Project]:
        """Return the projects, sorted by name. A board that was moved, and opened in its new place, is listed only
        there.
        """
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
    """Remove the projects from the list of known boards. Their backups stay."""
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
    if backups_of(folder):
        return "Its board was deleted. `flybridge restore` there brings it back."
    return "Its board was deleted."


def _names(folders: Iterable[Folder]) -> dict[Path, str]:
    """Return a name for each board, by its path: the fewest last parts of its project's path that make it unique."""
    paths = {}
    for folder in folders:
        named_after = folder.top if folder.is_the_projects_own else folder.path
        paths[folder.path] = named_after.parts
    names: dict[Path, str] = {}
    for length in range(1, max(map(len, paths.values()), default=0) + 1):
        counts = Counter(parts[-length:] for parts in paths.values())
        for path, parts in paths.items():
            if path not in names and counts[parts[-length:]] == 1 and not parts[-length:][0].startswith("."):
                names[path] = "/".join(parts[-length:])
    return {path: names.get(path, str(path)) for path in paths}
