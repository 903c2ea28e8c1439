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

INDEX_VERSION = 6
OLDEST_SQLITE = (3, 26)
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ")  # the last: its journal was cut or deleted
_JOURNAL_BYTES = 8 * 1024 * 1024  # or it stays as large as the largest import
_ROOMY_KILOBYTES = 48 * 1024
_IN_USE = 32  # Windows' ERROR_SHARING_VIOLATION
Row = tuple[Any, ...]


class IndexFailedError(StorageError):
    """The log may well be sound."""


def insist_on_sqlite() -> None:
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
    """Each version has a file of its own, which is of no use once that version refuses the board."""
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

    What hooks have noted in `cache/` stays, or one that holds a paused agent or waits to wake one would give up.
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
    """One connection, which the threads of a process take turns on. With no file, it is empty and in memory."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self.generation = object()  # a process connects anew whenever the file is replaced
        self._turn = threading.RLock()
        self._damaged = False
        self._inode = 0
        self._journals: dict[str, int] = {}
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
        """The index of that board, if the file is one."""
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
    def beside_a_writer(cls, file: Path) -> "Index":
        """The writer holds SQLite's two journal files open, so they change only if someone deletes them."""
        index = cls(file)
        index._journals = {name: _inode(name) for name in (f"{file}-wal", f"{file}-shm")}
        return index

    def usable(self) -> bool:
        """False once one of its files is damaged, deleted or replaced."""
        return not self._damaged and self._is_in_place() and not self._is_torn()

    def is_sound(self) -> bool:
        """On a new connection: SQLite checks a word index against what this one saw before another wrote to it."""
        if not self._file:
            return True
        with closing(Index(self._file)) as fresh:
            return bool(fresh.value("PRAGMA quick_check") == "ok")

    def discard_if_torn(self) -> None:
        """Processes that no longer share one journal would each see another index, so all must start again."""
        if self._is_torn():
            self._discard()

    def _is_torn(self) -> bool:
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
        with self._turn:
            try:
                return self._connection.execute(sql, values).fetchall()
            except (sqlite3.Error, OverflowError, UnicodeError) as error:
                raise self._refusal(error) from error

    def changes(self, sql: str, *values: object) -> bool:
        """Run a statement, and tell whether it changed a row."""
        with self._turn:
            before = self._connection.total_changes
            self.run(sql, *values)
            return self._connection.total_changes != before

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

    @contextmanager
    def filling(self, *tables: str) -> Iterator[None]:
        """In a transaction that adds most of these tables' rows: their indexes are made afterwards."""
        among = f"tbl_name IN ({', '.join('?' * len(tables))})"
        indexes = self.run(f"SELECT name, sql FROM sqlite_master WHERE type = 'index' AND {among}", *tables)
        for name, _ in indexes:
            self.run(f"DROP INDEX {name}")
        yield
        for _, sql in progress.each("Sorting the index", indexes):
            self.run(sql)

    @contextmanager
    def roomy(self) -> Iterator[None]:
        """Meanwhile it keeps more pages in memory, for many rows that land all over their indexes."""
        usual = self.value("PRAGMA cache_size")
        self.run(f"PRAGMA cache_size = -{_ROOMY_KILOBYTES}")
        try:
            yield
        finally:
            self.run(f"PRAGMA cache_size = {usual}")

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
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
            self._discard()
            return IndexFailedError(
                "The board's index was damaged, and is rebuilt from the log. Nothing is lost; call again."
            )
        return IndexFailedError(f"The board's index {self._file} failed: {error}.")
