"""One session's rows in the `event` table of OpenCode's database, as a transcript. An offset is a row's number."""

import errno
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from flybridge.hosts import transcript_files

_BUSY_SECONDS = 0.5
_LONGEST_ROW = 8 * 1024 * 1024
_OF_SESSION = "FROM event WHERE aggregate_id = ? AND (type LIKE 'message.%' OR type LIKE 'session.%')"


class EventTable:
    def __init__(self, path: Path) -> None:
        """Open a session's rows. The path is the database's, with the session's id as one more part."""
        self._path = path
        # Not by opening it: to close a file drops this process's locks on it, which another thread may hold.
        if "\0" in str(path) or not stat.S_ISREG(path.parent.stat().st_mode):
            raise OSError(errno.EINVAL, "It is not a regular file", str(path))
        try:
            address = f"{path.parent.absolute().as_uri()}?mode=ro"
            self._database = sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True)
        except sqlite3.Error as error:
            raise self._unreadable(error) from error

    def lines(self, offset: int) -> Iterator[tuple[bytes, int]]:
        data = f"CASE WHEN length(data) < {_LONGEST_ROW} THEN CAST(data AS BLOB) END"
        for line, number in self._rows(f"SELECT {data}, seq {_OF_SESSION} AND seq >= ? ORDER BY seq", offset):
            yield line or b"", number + 1

    def seal(self, offset: int) -> str:
        return transcript_files.digest(repr([*self._rows(f"SELECT id {_OF_SESSION} AND seq = ?", offset - 1)]).encode())

    def tail(self, most_bytes: int) -> tuple[int, int]:
        size = 0
        for length, number in self._rows(f"SELECT ifnull(length(data), 0), seq {_OF_SESSION} ORDER BY seq DESC"):
            if (size := size + length) > most_bytes:
                return number + 1, size
        return 0, size

    def close(self) -> None:
        self._database.close()

    def last(self) -> object:
        return [*self._rows("SELECT id FROM event WHERE aggregate_id = ? ORDER BY seq DESC LIMIT 1")]

    def exists(self) -> bool:
        """True if the database has OpenCode's table of events."""
        return bool([*self._query("SELECT 1 FROM pragma_table_info('event') WHERE name = 'aggregate_id'")])

    def sessions_under(self, parent: str) -> list[str]:
        """Return the ids of the sessions that a session has started, or with no parent those that nobody has."""
        query = (
            "SELECT aggregate_id FROM event WHERE type LIKE 'session.created%' "
            "AND ifnull(json_extract(data, '$.info.parentID'), '') = ? ORDER BY id"
        )
        return [session for (session,) in self._query(query, parent)]

    def _rows(self, query: str, *values: int) -> Iterator[Any]:
        """Yield the rows of a query whose first parameter is the session's id."""
        return self._query(query, self._path.name, *values)

    def _query(self, query: str, *values: object) -> Iterator[Any]:
        try:
            rows = self._database.execute(query, values)
            while row := rows.fetchone():
                yield row
        except sqlite3.Error as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: sqlite3.Error) -> OSError:
        return OSError(errno.EIO, f"SQLite says: {error}", str(self._path))


def stamp(path: Path) -> object:
    """Return the id of the session's last row. The file's own stamp would change with every other session."""
    with closing(EventTable(path)) as table:
        return table.last()
