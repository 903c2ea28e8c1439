"""The SQLite file in `cache/` that all of a board's processes share, so that none has to load the board.

It holds nothing that the log does not, and is built again whenever it is missing or damaged.
"""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from flybridge import stored_paths
from flybridge.model.errors import InvalidError, StorageError
from flybridge.store import progress
from flybridge.store.log.segments import Position

INDEX_VERSION = 8
OLDEST_SQLITE = (3, 26)
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ")  # the last: its journal was cut or deleted
_JOURNAL_BYTES = 8 * 1024 * 1024  # without a limit, the journal stays as large as the largest import
_LARGE_CACHE_KILOBYTES = 48 * 1024
_IN_USE = 32  # Windows' ERROR_SHARING_VIOLATION
Row = tuple[Any, ...]


class IndexFailedError(StorageError):
    """The index could not be read or written. The log may well be intact."""


def refuse_old_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StorageError(
            f"Flybridge needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and this Python has "
            f"{sqlite3.sqlite_version}. Install Flybridge with a Python that has a newer one."
        )


def _inode(file: str | Path) -> int:
    try:
        return os.stat(file).st_ino
    except OSError:
        return 0


def index_file(board: Path) -> Path:
    return board / f"{stored_paths.INDEX_PREFIX}{INDEX_VERSION}.sqlite"


def discard_earlier_indexes(board: Path) -> None:
    """Delete the index files of earlier Flybridge versions, which are useless once the board is upgraded."""
    for version in range(INDEX_VERSION):
        for file in board.glob(f"{stored_paths.INDEX_PREFIX}{version}.sqlite*"):
            with suppress(OSError):
                file.unlink()


def discard_cache(board: Path) -> None:
    """Delete the index and the cache, so that every process opens the board anew. The caller holds the lock."""
    _remove(index_file(board))
    shutil.rmtree(board / stored_paths.CACHE, ignore_errors=True)


def discard_derived(board: Path) -> None:
    """Delete the index, and all else that is made from the log or from transcripts. The caller holds the lock.

    The hooks' notes in `cache/` stay. Without them, a hook that is holding a paused agent or waiting to wake one would
    give up.
    """
    _remove(index_file(board))
    shutil.rmtree(board / stored_paths.USAGE, ignore_errors=True)
    patterns = (
        f"{stored_paths.INDEX_PREFIX}*",
        f"{stored_paths.CACHE}/*.json*",
        stored_paths.PATCH_VERSION,
        stored_paths.ERROR_LOG,  # a traceback can repeat a text that is being erased
    )
    for pattern in patterns:
        for file in board.glob(pattern):
            with suppress(OSError):
                file.unlink()


def _remove(file: Path) -> None:
    try:
        file.unlink(missing_ok=True)
    except PermissionError as error:
        if getattr(error, "winerror", None) != _IN_USE:
            raise
        raise IndexFailedError(
            f"{file} has to be built again, and Windows keeps it while it is in use. "
            "Close this board's other dashboards and agents, then try again. Nothing was lost."
        ) from error


class Head(NamedTuple):
    """The last commit in the index, and where the log continues."""

    board: str
    number: int
    end: Position


class Index:
    """One SQLite connection, which a process's threads use in turn. With no file, it is empty and in memory."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self.generation = object()  # a process connects anew whenever the file is replaced
        self._thread_lock = threading.RLock()
        self._damaged = False
        self._inode = 0
        self._journals: dict[str, int] = {}
        with self._guard():
            self._connection = sqlite3.connect(
                file or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
            )
        if file:
            self._inode = file.stat().st_ino

    @classmethod
    def create(cls, file: Path | None, board: str) -> "Index":
        if file:
            file.parent.mkdir(exist_ok=True)
            for suffix in ("", "-wal", "-shm"):
                _remove(Path(f"{file}{suffix}"))
        index = cls(file)
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        with index._guard():
            index._connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN; {schema}")
        index.run("SELECT json('0')")  # a build without JSON fails here, and not in some later search
        index.run("INSERT INTO head VALUES (?, 0, 1, 0)", board)
        index.run("COMMIT")
        index.run(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES}")
        return index

    @classmethod
    def open(cls, file: Path, board: str) -> "Index | None":
        """Open the index of the board with this id. None if the file is missing, damaged or another board's."""
        if not file.exists():
            return None
        index = cls(file)
        try:
            index.run(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES}")
            index.run("PRAGMA synchronous = NORMAL")  # a power cut may lose its last commits, which the log still has
            if index.value("SELECT 1 FROM sqlite_master WHERE name = 'head'") and index.head().board == board:
                return index
        except IndexFailedError:
            if not index._damaged:
                raise  # a full disk is no reason to throw it away
        index.close()
        return None

    @classmethod
    def open_reader(cls, file: Path) -> "Index":
        """Open a second connection, for reading, that notices when SQLite's two journal files are replaced.

        The writer's connection holds those files open, so they change only if someone deletes them.
        """
        index = cls(file)
        index._journals = {name: _inode(name) for name in (f"{file}-wal", f"{file}-shm")}
        return index

    def usable(self) -> bool:
        """True unless one of the index's files is damaged, deleted or replaced."""
        return not self._damaged and self._is_in_place() and not self._journals_were_replaced()

    def is_sound(self) -> bool:
        """True if the index passes SQLite's integrity check.

        The check runs on a new connection. On an old one, SQLite would compare the full-text index with what that
        connection saw before another wrote to it.
        """
        if not self._file:
            return True
        with closing(Index(self._file)) as fresh:
            return bool(fresh.value("PRAGMA quick_check") == "ok")

    def discard_if_journals_replaced(self) -> None:
        """Delete the index if its journal files were deleted or replaced, so that every process opens a new one.

        Processes that do not share one journal would each see a different index.
        """
        if self._journals_were_replaced():
            self._discard()

    def _journals_were_replaced(self) -> bool:
        return any(_inode(name) != inode for name, inode in self._journals.items())

    def _is_in_place(self) -> bool:
        return self._file is not None and _inode(self._file) == self._inode

    def _discard(self) -> None:
        self._damaged = True
        if self._file and self._is_in_place():
            with suppress(OSError):
                self._file.unlink()

    def head(self) -> Head:
        [(board, number, segment, offset)] = self.run("SELECT * FROM head")
        return Head(board, number, Position(segment, offset))

    def run(self, sql: str, *values: object) -> list[Row]:
        with self._thread_lock:
            try:
                return self._connection.execute(sql, values).fetchall()
            except (sqlite3.Error, OverflowError, UnicodeError) as error:
                raise self._translate_error(error) from error

    def changes(self, sql: str, *values: object) -> bool:
        """Run a statement. True if it changed a row."""
        with self._thread_lock:
            before = self._connection.total_changes
            self.run(sql, *values)
            return self._connection.total_changes != before

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._guard():
            self._connection.executemany(sql, rows)

    def value(self, sql: str, *values: object) -> Any:
        """Return the first column of a query's first row, or None if it has no rows."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block in an SQLite transaction, which is rolled back unless the block commits it.

        The block sees one state of the index, and this process's other threads wait for the connection.
        """
        with self._thread_lock:
            self.run("BEGIN")
            try:
                yield
            finally:
                if self._connection.in_transaction:
                    self.run("ROLLBACK")

    @contextmanager
    def without_sql_indexes(self, *tables: str) -> Iterator[None]:
        """Drop these tables' SQL indexes for the block, and create them again afterwards.

        That is faster for a transaction that adds most of the tables' rows.
        """
        among = f"tbl_name IN ({', '.join('?' * len(tables))})"
        indexes = self.run(f"SELECT name, sql FROM sqlite_master WHERE type = 'index' AND {among}", *tables)
        for name, _ in indexes:
            self.run(f"DROP INDEX {name}")
        yield
        for _, sql in progress.each("Sorting the index", indexes):
            self.run(sql)

    @contextmanager
    def with_large_cache(self) -> Iterator[None]:
        """Enlarge SQLite's page cache for the block, which speeds up adding many rows to indexed tables."""
        usual = self.value("PRAGMA cache_size")
        self.run(f"PRAGMA cache_size = -{_LARGE_CACHE_KILOBYTES}")
        try:
            yield
        finally:
            self.run(f"PRAGMA cache_size = {usual}")

    def close(self) -> None:
        with self._thread_lock:
            self._connection.close()

    def __del__(self) -> None:
        with suppress(AttributeError):
            self._connection.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._thread_lock:
            try:
                yield
            except (sqlite3.Error, OverflowError, UnicodeError) as error:
                raise self._translate_error(error) from error

    def _translate_error(self, error: Exception) -> Exception:
        """Return the Flybridge error for an error from SQLite. If the index is damaged, also delete it."""
        if isinstance(error, OverflowError):
            return InvalidError("A number in the call is too large.")
        if isinstance(error, UnicodeError):
            return InvalidError("A text in the call holds half of a surrogate pair. Send whole Unicode characters.")
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
            self._discard()
            return IndexFailedError(
                "The board's index was damaged, and is rebuilt from the log. Nothing is lost; call again."
            )
        return IndexFailedError(f"The board's index {self._file} failed: {error}.")
