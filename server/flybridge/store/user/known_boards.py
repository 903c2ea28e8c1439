"""Where this user's boards are. Each is noted, outside its project, when a process opens it.

`status --short` reads this, so it loads no pydantic.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.store.disk import replace_file
from flybridge.store.folder import Folder
from flybridge.store.user.user_data import data_folder, key_of


class Noted(NamedTuple):
    folder: Folder
    id: str  # of the board that was there
    had_commits: bool = False  # so if its log is missing now, it was deleted


def note(folder: Folder, identity: str, *, has_commits: bool = False) -> None:
    """Remember that the board with this id is in this folder, and forget the place that it was moved from."""
    with suppress(OSError, ValueError):  # the backup, in the same folder, fails too, and that is reported
        known = noted_at(folder)
        if known and known.id == identity and (known.had_commits or not has_commits):
            return
        entry = {
            "board": str(folder.path),
            "root": str(folder.root),
            "bare": str(folder.bare) if folder.bare else None,
            "id": identity,
            "had_commits": has_commits,
        }
        _home().mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(_file(folder), json.dumps(entry).encode())
        for earlier in noted():
            if earlier.id == identity and earlier.folder.path != folder.path and not earlier.folder.exists():
                forget(earlier.folder)


def forget(folder: Folder) -> None:
    _file(folder).unlink(missing_ok=True)


def noted() -> list[Noted]:
    return list(filter(None, map(_read, sorted(_home().glob("*.json")))))


def noted_at(folder: Folder) -> Noted | None:
    return _read(_file(folder))


def stamp() -> int:
    """Return a number that changes when a board is noted or forgotten."""
    if not _home().exists():
        return 0
    return _home().stat().st_mtime_ns


def _read(file: Path) -> Noted | None:
    """Return the note in a file, or None if it is missing or damaged.

    The next process to open its board rewrites it.
    """
    try:
        entry = json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    match entry:
        case {"board": str(board), "root": str(root), "bare": str() | None as bare, "id": str(identity)}:
            folder = Folder(Path(board), Path(root), Path(root), Path(bare) if bare else None)
            return Noted(folder, identity, entry.get("had_commits") is True)
    return None


def _home() -> Path:
    return data_folder() / stored_paths.PROJECTS


def _file(folder: Folder) -> Path:
    return _home() / f"{key_of(folder.path)}.json"
