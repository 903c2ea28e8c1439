"""Telling a board that was deleted from one that never existed, by the records kept outside the project."""

import shlex
from contextlib import suppress

from flybridge.model.errors import StorageError
from flybridge.store.folder import Folder, Header
from flybridge.store.recovery.backups import backups_of
from flybridge.store.user import known_boards


class DeletedError(StorageError):
    """The board was deleted. The message gives the remedy before the path, so that a narrow screen shows it."""

    def __init__(self, folder: Folder) -> None:
        flag = ""
        if not folder.is_the_projects_own:
            flag = f" --board {shlex.quote(str(folder.path))}"
        self.cause = f"{folder.path} was deleted."
        self.remedy = f"`flybridge restore{flag}` brings it back, and `flybridge init{flag}` starts an empty one."
        place = f"It was at {folder.path}."
        if folder.exists():
            self.cause = f"{folder.path} was deleted in part: its log is missing."
            self.remedy += f" `flybridge doctor --repair{flag}` also uses the files that are left."
            place = f"The log of {folder.path} is missing."
        super().__init__(f"The board was deleted: {self.remedy} {place}")


def had_a_log(folder: Folder, header: Header | None) -> bool:
    """True if the board with this header is known to have had commits. With no header, any board here counts."""
    with suppress(OSError):  # the note covers the seconds before a board's first backup
        noted = known_boards.noted_at(folder)
        if noted and noted.had_commits and (header is None or noted.id == header.id):
            return True
    return any(header is None or copy.is_of(header.id) for copy in backups_of(folder))
