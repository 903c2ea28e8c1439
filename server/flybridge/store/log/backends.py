"""Choosing where a board's log lives: in its folder alone, or in PostgreSQL."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flybridge import stored_paths
from flybridge.model.errors import StorageError
from flybridge.store.folder import TASK_FILE, URL_VARIABLE, Folder, Header
from flybridge.store.log.addresses import recall
from flybridge.store.log.segments import Log, Patch

if TYPE_CHECKING:
    from flybridge.store.log.postgres.log import PostgresLog

URL = URL_VARIABLE
NAME = "FLYBRIDGE_BOARD_NAME"
_STILL_LOCAL = f"{URL} is set, but this board is local. Run `flybridge share`, or unset the variable."


class CutOffLog(Log):
    """The mirror of a shared board, in a process that has no way to its database."""

    def __init__(self, beside: Log, header: Header, reason: str) -> None:
        super().__init__(beside.board, beside)
        self.header = header._replace(machine=header.machine or "this machine")
        self.trouble = f"Stale: {reason}"
        self._reason = reason

    def found(self) -> bool:
        return True

    def new_header(self) -> Header:
        raise StorageError(self._reason)

    @contextmanager
    def lock(self) -> Iterator[None]:
        raise StorageError(f"{self._reason} Nothing was changed.")
        yield

    def publish(self, patch: Patch) -> None:
        raise StorageError(f"{self._reason} Nothing was changed.")


def log_for(folder: Folder, header: Header | None, current: Log) -> Log:
    """Return the log that the board needs: a local one, a shared one, or a `CutOffLog` if the database is unusable.

    The header says whether the board is shared. The environment decides only for a board that is still empty. `current`
    is returned if it still fits.
    """
    shared_as = header.shared_as if header else name_before_the_header_was_lost(folder)
    if not shared_as and not (os.environ.get(URL) and _is_blank(folder)):
        return _local_log(folder, current)
    wanted = Header("", shared_as, current.machine)
    if header and shared_as:
        wanted = header
    if current.machine and not isinstance(current, CutOffLog) and shared_as in ("", current.header.shared_as):
        if wanted.id:
            current.header = wanted
        return current
    try:
        return open_shared(folder, wanted, current)
    except StorageError as error:
        cut_off = CutOffLog(current, wanted, str(error))
        if current.trouble == cut_off.trouble:
            return current
        return cut_off


def _local_log(folder: Folder, current: Log) -> Log:
    local = current
    if current.machine:
        local = Log(folder.path, current)
    local.trouble = _STILL_LOCAL if os.environ.get(URL) else ""
    return local


def open_shared(folder: Folder, header: Header, beside: Log) -> "PostgresLog":
    """Return the PostgreSQL log for the board, filling in the names that the header lacks. It does not connect yet."""
    try:
        from flybridge.store.log.postgres.log import PostgresLog
    except ImportError:
        raise StorageError(
            'A shared board needs psycopg, which the `postgres` extra brings: `pipx install -f ".[postgres]"`.'
        ) from None
    remembered = recall(folder)
    url = os.environ.get(URL)
    if not url and remembered and header.shared_as:
        url = remembered.address
    if not url:
        raise StorageError(f"A shared board needs its database. Set {URL}.")
    name = os.environ.get(NAME) or header.shared_as or _default_name(folder)
    if header.shared_as not in ("", name):
        raise StorageError(
            f"{folder.path} mirrors the board '{header.shared_as}', and {NAME} names '{name}'. "
            "Unset it, or give that board a folder of its own with --board PATH."
        )
    machine = header.machine
    if not (header.id and machine):
        machine = _new_machine_name()
    return PostgresLog(beside, folder, Header(header.id, name, machine), url)


def name_before_the_header_was_lost(folder: Folder) -> str:
    """Return the shared board that a folder with a log is remembered to mirror, or an empty string."""
    if (folder.path / stored_paths.LOG).exists() and (remembered := recall(folder)):
        return remembered.name
    return ""


def _is_blank(folder: Folder) -> bool:
    if not folder.path.is_dir():
        return True
    names = os.listdir(folder.path)
    return stored_paths.LOG not in names and not any(map(TASK_FILE.fullmatch, names))


def _new_machine_name() -> str:
    """Return the host name with a random ending.

    Two checkouts on one computer count as two machines, and containers often have the same host name.
    """
    import socket

    host = re.sub(r"[^\w-]", "", socket.gethostname().partition(".")[0])[:20]
    return f"{host or 'machine'}-{uuid.uuid4().hex[:4]}"


def _default_name(folder: Folder) -> str:
    """Return a shared board's default name: the repository's first commit, which all of its clones have.

    For a board that is not in `.flybridge`, the name of its folder is added.
    """
    from flybridge.repo.repository import first_commit

    if not (commit := first_commit(folder.root)):
        raise StorageError(
            f"A shared board is named after its repository's first commit, and {folder.root} has none "
            f"or is a shallow clone. Set {NAME}."
        )
    if folder.path.name == stored_paths.BOARD:
        return commit
    return f"{commit}/{folder.path.name}"
