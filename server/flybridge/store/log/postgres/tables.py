"""One board's rows in the database: its lock, its lines and its patches."""

import hashlib
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from flybridge.model.errors import StorageError
from flybridge.store.folder import FORMAT, Header
from flybridge.store.locks.lock import give_up_if_cancelled
from flybridge.store.log.postgres.link import PATIENCE_SECONDS, Connection, Link, SilenceError
from flybridge.store.log.segments import Patch, Position

_OPENING_BYTES = 200  # enough of a line to hold its number and its time
DOUBT_SECONDS = 30.0
_LOCK_SECONDS = 120
_AT_ONCE_SECONDS = 0.1  # a query that takes longer is assumed to have waited for the lock
_BYTES_A_SECOND = 2_000_000  # the server gets one more second to answer for this many bytes that it must process
_TIP = """
    SELECT id, format, segment, start, patch_version, moved_to, extract(epoch FROM clock_timestamp())::float8
    FROM (SELECT * FROM flybridge_boards WHERE name = %s {lock}) AS board
"""


class InDoubtError(StorageError):
    """The connection broke during a commit. This is the only failure after which a change may have been stored."""


class Tip(NamedTuple):
    """The current state of a board in the database."""

    id: str
    format: int
    end: Position
    patch_version: int
    moved_to: str  # the machine that took it back
    time: float


class Opening(NamedTuple):
    """The position, the length and the first bytes of a line, which are enough to identify it."""

    start: Position
    length: int
    text: bytes


class Tables:
    """The queries for one board. Threads take turns on one connection, and every failure is a `StorageError`."""

    def __init__(self, link: Link, name: str, patience: float) -> None:
        self._patience = patience
        self.link = link
        self.name = name
        self.channel = f"flybridge_{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        self._thread_lock = threading.RLock()
        self._connection: Connection | None = None

    def close(self) -> None:
        with self._thread_lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def tip(self) -> Tip | None:
        with self._session():
            return self._query_tip(_TIP.format(lock=""))

    @contextmanager
    def locked(self) -> Iterator[Tip | None]:
        """Hold the board's lock in the database, and yield its tip, or None if the board is not there.

        The lock ends with the transaction, and so also with the process or its connection.
        """
        with self._session():
            try:
                yield self._lock()
            finally:
                self._roll_back()

    def create(self, header: Header) -> None:
        """Create the tables and the board's row, where they are missing.

        If the tables exist, this works for a role that may not create tables.
        """
        with self._session():
            if self._run("SELECT to_regclass('flybridge_patches')") == [(None,)]:
                schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
                self._connected().execute(f"SELECT pg_advisory_xact_lock(hashtext('flybridge')); {schema}".encode())
            sql = "INSERT INTO flybridge_boards (name, id, format) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"
            self._run(sql, self.name, header.id, header.format)

    def line_before(self, position: Position) -> Opening | None:
        with self._session():
            rows = self._run(
                "SELECT segment, start, length(line), substring(line FOR %s) FROM flybridge_lines "
                "WHERE board = %s AND (segment, start) < (%s, %s) ORDER BY segment DESC, start DESC LIMIT 1",
                *(_OPENING_BYTES, self.name, *position),
            )
        return next((Opening(Position(segment, start), length, text) for segment, start, length, text in rows), None)

    def lines_between(self, start: Position, end: Position) -> list[bytes]:
        """Return the lines from `start` up to `end` or to the end of `start`'s segment, whichever comes first.

        Lines past `end` are left out, since they may be of a later format than the board had when `end` was read.
        """
        sql = (
            "SELECT line FROM flybridge_lines "
            "WHERE board = %s AND segment = %s AND start >= %s AND (segment, start) < (%s, %s) ORDER BY start"
        )
        with self._session():
            return [line for (line,) in self._run(sql, self.name, *start, *end, size=20_000_000)]

    def patches_after(self, version: int) -> list[tuple[int, Patch]]:
        """Return the next few patches after this version, each with its own version."""
        with self._session():
            rows = self._run(
                "SELECT version, task_id, running, content FROM flybridge_patches "
                "WHERE board = %s AND version > %s ORDER BY version LIMIT 20",
                *(self.name, version),
                size=20_000_000,
            )
        return [(row[0], Patch(*row[1:])) for row in rows]

    def compact(self) -> None:
        """Rewrite the tables on the server's disk, which otherwise keeps the earlier version of each changed row."""
        with self._session():
            self._run("VACUUM FULL flybridge_lines, flybridge_patches", size=_LOCK_SECONDS * _BYTES_A_SECOND)

    # The rest is called with the lock held.

    def commit_line(self, start: Position, line: bytes) -> None:
        """Insert a line and commit. If the answer is lost, ask the database whether it was stored, and never resend."""
        with self._session():
            self._run(
                "WITH added AS (INSERT INTO flybridge_lines VALUES (%s, %s, %s, %b)) "
                "UPDATE flybridge_boards SET segment = %s, start = %s, format = %s WHERE name = %s "
                "RETURNING pg_notify(%s, '')",
                *(self.name, *start, line, *start.after(line), FORMAT, self.name, self.channel),
                size=len(line),
            )
            try:
                self._run("COMMIT", size=len(line))
            except psycopg.OperationalError:
                if not self._was_stored(start, line):
                    raise StorageError(f"The connection to the database {self.link} broke. Call again.") from None

    def add_lines(self, lines: Iterable[tuple[Position, bytes]], end: Position, format: int) -> None:
        with self._session():
            with self._connected().cursor() as cursor, cursor.copy("COPY flybridge_lines FROM STDIN") as copy:
                for start, line in lines:
                    copy.write_row((self.name, *start, line))
                self._connected().patience = _LOCK_SECONDS
            sql = "UPDATE flybridge_boards SET segment = %s, start = %s, format = greatest(format, %s) WHERE name = %s"
            self._run(sql, *end, format, self.name)

    def replace_line(self, start: Position, line: bytes) -> None:
        with self._session():
            sql = "UPDATE flybridge_lines SET line = %b WHERE board = %s AND segment = %s AND start = %s"
            self._run(sql, line, self.name, *start, size=len(line))

    def put_patch(self, patch: Patch) -> None:
        with self._session():
            self._run(_PUT_PATCH, self.name, *patch, size=len(patch.content))
            if not patch.running:
                sql = "DELETE FROM flybridge_patches WHERE board = %s AND task_id = %s AND running"
                self._run(sql, self.name, patch.task_id)

    def set_moved_to(self, machine: str) -> None:
        with self._session():
            self._run("UPDATE flybridge_boards SET moved_to = %s WHERE name = %s", machine, self.name)

    def commit(self) -> None:
        """Commit, and notify the listeners. A lost answer is not looked into, so use it only for repeatable changes."""
        with self._session():
            self._run("SELECT pg_notify(%s, '')", self.channel)
            self._run("COMMIT", size=20_000_000)

    def _lock(self) -> Tip | None:
        started, seconds = time.monotonic(), min(self._patience, _LOCK_SECONDS)
        while time.monotonic() - started < seconds:
            try:
                tip = self._query_tip(_TIP.format(lock="FOR NO KEY UPDATE"), begin=True)
            except errors.LockNotAvailable:
                self._roll_back()
                give_up_if_cancelled()
            else:
                if time.monotonic() - started > _AT_ONCE_SECONDS:
                    give_up_if_cancelled()
                return tip
        raise StorageError(f"Another machine has held the board's lock in {self.link} for {seconds:g} s.")

    def _query_tip(self, sql: str, *, begin: bool = False) -> Tip | None:
        """Run the query for the tip, which is a session's first. If an old connection proves broken, reconnect once."""
        was_connected = self._connection is not None
        try:
            if begin:
                self._run("BEGIN")
            rows = self._run(sql, self.name)
        except errors.UndefinedTable:
            return None
        except psycopg.OperationalError as error:
            if not was_connected or isinstance(error, SilenceError) or not self._connected().broken:
                raise
            self.close()
            return self._query_tip(sql, begin=begin)
        return next((Tip._make((*row[:2], Position(*row[2:4]), *row[4:])) for row in rows), None)

    def _was_stored(self, start: Position, line: bytes) -> bool:
        """True if the database has this line. Raises InDoubtError if it cannot be reached in time.

        It takes the board's lock first, which waits until the doubtful transaction has ended.
        """
        deadline = time.monotonic() + DOUBT_SECONDS
        while time.monotonic() < deadline:
            self.close()
            with suppress(psycopg.OperationalError):
                self._query_tip(_TIP.format(lock="FOR NO KEY UPDATE"), begin=True)
                sql = "SELECT sha256(line) FROM flybridge_lines WHERE board = %s AND segment = %s AND start = %s"
                return self._run(sql, self.name, *start, size=len(line)) == [(hashlib.sha256(line).digest(),)]
            time.sleep(0.1)
        self.close()
        raise InDoubtError(
            f"The database {self.link} went away before it confirmed this change, which may or may not be stored. "
            "When it is back, read the board before you repeat the call."
        )

    def _roll_back(self) -> None:
        if self._connection and self._connection.info.transaction_status != TransactionStatus.IDLE:
            try:
                if self._connection.info.transaction_status == TransactionStatus.ACTIVE:
                    self.close()  # it fell silent in the middle of a query
                else:
                    self._run("ROLLBACK")
            except psycopg.Error:
                self.close()

    def _run(self, sql: str, *values: object, size: int = 0) -> list[tuple[Any, ...]]:
        """Run a statement and return its rows.

        `size`, the bytes that the server may process, extends the time limit.
        """
        connection = self._connected()
        connection.patience = PATIENCE_SECONDS + size / _BYTES_A_SECOND
        cursor = connection.execute(sql.encode(), values, binary=True)
        if not cursor.description:
            return []
        return cursor.fetchall()

    def _connected(self) -> Connection:
        self._connection = self._connection or self.link.connect()
        return self._connection

    @contextmanager
    def _session(self) -> Iterator[None]:
        self.link.refuse_during_back_off()
        with self._thread_lock:
            self.link.refuse_during_back_off()  # the thread before may have failed
            started = time.monotonic()
            try:
                yield
            except psycopg.Error as error:
                self.close()
                raise self.link.failure(error, time.monotonic() - started) from None


_PUT_PATCH = """
    WITH board AS (
        UPDATE flybridge_boards SET patch_version = patch_version + 1 WHERE name = %s RETURNING name, patch_version
    )
    INSERT INTO flybridge_patches SELECT name, %s, %s, patch_version, %b FROM board
    ON CONFLICT (board, task_id, running) DO UPDATE SET version = excluded.version, content = excluded.content
"""
