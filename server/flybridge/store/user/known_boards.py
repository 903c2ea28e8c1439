"""Where this user's boards are. Each is noted, outside its project, when a process opens it."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from flybridge.model.record import Value
from flybridge.store.disk import replace_file
from flybridge.store.folder import Folder
from flybridge.store.user.user_data import data_folder, key_of


class _Entry(Value):
    board: str
    root: str
    bare: str | None
    id: str


class Noted(NamedTuple):
    folder: Folder
    id: str  # of the board that was there


def note(folder: Folder, identity: str) -> None:
    entry = _Entry(board=str(folder.path), root=str(folder.root), bare=folder.bare and str(folder.bare), id=identity)
    with suppress(OSError, ValueError):  # the backup, in the same folder, fails too, and that is reported
        if (known := _read(_file(folder))) is None or known.id != identity:
            _home().mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(_file(folder), entry.model_dump_json().encode())
            for earlier in noted():
                if earlier.id == identity and not earlier.folder.exists():  # it has moved here
                    forget(earlier.folder)


def forget(folder: Folder) -> None:
    _file(folder).unlink(missing_ok=True)


def noted() -> list[Noted]:
    return list(filter(None, map(_read, sorted(_home().glob("*.json")))))


def stamp() -> int:
    """Differs once a board was noted or forgotten."""
    return _home().stat().st_mtime_ns if _home().exists() else 0


def _read(file: Path) -> Noted | None:
    try:
        entry = _Entry.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):  # the next process that opens the board notes it anew
        return None
    root = Path(entry.root)
    return Noted(Folder(Path(entry.board), root, root, Path(entry.bare) if entry.bare else None), entry.id)


def _home() -> Path:
    return data_folder() / "projects"


def _file(folder: Folder) -> Path:
    return _home() / f"{key_of(folder.path)}.json"
