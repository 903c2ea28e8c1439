"""The SQLite file in `cache/` that all of a board's processes share, so that none has to load the board.

It holds nothing that the log does not, and is built again whenever it is missing or damaged.
"""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from flybridge.model.errors import InvalidError, StorageError
from flybridge.store.log.segments import Position

INDEX_VERSION = 3
_JOURNAL_BYTES = 8 * 1024 * 1024  # or it stays as large as the largest import
Row = tuple[Any, ...]


class IndexFailedError(StorageError):
    """The log may well be sound."""


def index_file(board: Path) -> Path:
    return board / "cache" / f"index-{INDEX_VERSION}.sqlite"


def discard_cache(board: Path) -> None:
    """With the lock held. Every process then opens the board anew."""
    index_file(board).unlink(missing_ok=True)
    shutil.rmtree(board / "cache", ignore_errors=True)


class Head(NamedTuple):
    """The last commit in the index, and where the log continues."""

    board: str
    number: int
    end: Position


class Index:
    """One connection, which the threads of a process take turns on. With no file, it is empty and in memory."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._turn = threading.RLock()
        self._damaged = False
        self._inode = 0
        with self._guard():
            self._connection = sqlite3.connect(
                file or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
            )
        self._inode = file.stat().st_ino if file else 0

    @classmethod
    def create(cls, file: Path | None, board: str) -> "Index":
        if file:
            file.parent.mkdir(exist_ok=True)
            for suffix in ("", "-wal", "-shm"):
                Path(f"{file}{suffix}").unlink(missing_ok=True)
        index = cls(file)
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        with index._guard():
            index._connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN; {schema}")
        index.run("INSERT INTO head VALUES (?, 0, 1, 0)", board)
        index.run("COMMIT")
        index.run(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES}")
        return index

    @classmethod
    def open(cls, file: Path, board: str) -> "Index | None":
        """The index of that board, if the file is one."""
        if not file.exists():
            return None
        index = cls(file)
        try:
            index.run(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES}")
            index.run("PRAGMA synchronous = NORMAL")  # a power cut may lose its last commits, which the log still has
            if index.value("SELECT 1 FROM sqlite_schema WHERE name = 'head'") and index.head().board == board:
                return index
        except IndexFailedError:
            if not index._damaged:
                raise  # a full disk is no reason to throw it away
        index.close()
        return None

    def usable(self) -> bool:
        """False once the file is damaged, deleted or replaced."""
        return not self._damaged and self._is_in_place()

    def _is_in_place(self) -> bool:
        try:
            return self._file is not None and os.stat(self._file).st_ino == self._inode
        except OSError:
            return False

    def head(self) -> Head:
        [(board, number, segment, offset)] = self.run("SELECT * FROM head")
        return Head(board, number, Position(segment, offset))

    def run(self, sql: str, *values: object) -> list[Row]:
        with self._turn:
            try:
                return self._connection.execute(sql, values).fetchall()
            except (sqlite3.Error, OverflowError, UnicodeError) as error:
                raise self._refusal(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._guard():
            self._connection.executemany(sql, rows)

    def value(self, sql: str, *values: object) -> Any:
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Other threads wait and other processes see one state. Whatever was not committed is rolled back."""
        with self._turn:
            self.run("BEGIN")
            try:
                yield
            finally:
                if self._connection.in_transaction:
                    self.run("ROLLBACK")

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    def __del__(self) -> None:
        with suppress(AttributeError):
            self._connection.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._turn:
            try:
                yield
            except (sqlite3.Error, OverflowError, UnicodeError) as error:
                raise self._refusal(error) from error

    def _refusal(self, error: Exception) -> Exception:
        if isinstance(error, OverflowError):
            return InvalidError("A number in the call is too large.")
        if isinstance(error, UnicodeError):
            return InvalidError("A text in the call holds half of a surrogate pair. Send whole Unicode characters.")
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            self._damaged = True
            if self._file and self._is_in_place():
                with suppress(OSError):
                    self._file.unlink()
            return IndexFailedError(
                "The board's index was damaged, and is rebuilt from the log. Nothing is lost; call again."
            )
        return IndexFailedError(f"The board's index {self._file} failed: {error}.")
