"""Telling a board that was deleted from one that never was, by what is kept outside the project."""

import shlex
from contextlib import suppress
from pathlib import Path

from flybridge.model.errors import StorageError
from flybridge.store.folder import Folder, Header
from flybridge.store.recovery.backups import backups_of
from flybridge.store.user.user_data import data_folder, key_of


class DeletedError(StorageError):
    """The way out comes before the path, so that one line of a narrow screen holds it."""

    def __init__(self, folder: Folder) -> None:
        flag = "" if folder.is_the_projects_own else f" --board {shlex.quote(str(folder.path))}"
        self.cause = f"{folder.path} was deleted."
        self.remedy = f"`flybridge restore{flag}` brings it back, and `flybridge init{flag}` starts an empty one."
        place = f"It was at {folder.path}."
        if folder.exists():
            self.cause = f"{folder.path} was deleted in part: its log is missing."
            self.remedy += f" `flybridge doctor --repair{flag}` also uses the files that are left."
            place = f"The log of {folder.path} is missing."
        super().__init__(f"The board was deleted: {self.remedy} {place}")


def note_log(folder: Folder, identity: str) -> None:
    """Remember that this board has commits, since its first backup is some seconds away."""
    with suppress(OSError):  # the backup fails too, and that is reported
        _note(folder).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _note(folder).write_text(identity, encoding="utf-8")


def forget(folder: Folder) -> None:
    """A scratch board."""
    from flybridge.store.user import known_boards  # which needs pydantic, as `had_a_log` must not

    with suppress(OSError):
        known_boards.forget(folder)
        _note(folder).unlink()


def had_a_log(folder: Folder, header: Header | None) -> bool:
    """Of the board with that header or, with none, of any board that stood in the folder."""
    with suppress(OSError, ValueError):
        noted = _note(folder).read_text(encoding="utf-8")
        if header is None or (noted and noted == header.id):
            return True
    return any(header is None or copy.is_of(header.id) for copy in backups_of(folder))


def _note(folder: Folder) -> Path:
    return data_folder() / "boards" / key_of(folder.path)
