"""Connections to PostgreSQL that give up quickly, and errors that never hold the password."""

import re
import time
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import TupleRow

from flybridge.model.errors import StorageError
from flybridge.model.wording import one_line

T = TypeVar("T")
PATIENCE_SECONDS = 5.0
_SECRETS = ("password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key")
_DEFAULTS = {"connect_timeout": "3", "application_name": "flybridge"}
# Waits for the lock are short and repeated, so that they are not mistaken for a dead connection. A machine that
# vanishes while it holds the lock loses it in about ten seconds, and a process that is only suspended in five minutes.
_SESSION = """
    SET lock_timeout = '2s'; SET idle_in_transaction_session_timeout = '300s';
    SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
    SET default_transaction_isolation = 'read committed'
"""


class SilenceError(psycopg.OperationalError):
    """The connection is open, and nothing comes through it."""


class Connection(psycopg.Connection[TupleRow]):
    """A connection that raises SilenceError after `patience` seconds without an answer. libpq would wait for ever."""

    patience = PATIENCE_SECONDS

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        return super().wait(self._with_time_limit(gen), *arguments, **options)

    def _with_time_limit(self, steps: PQGen[T]) -> PQGen[T]:
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.patience:
                    raise SilenceError(f"no answer for {self.patience:.0f} s")
                wanted = steps.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result


class Link:
    """Makes connections to one database, and remembers a recent failure to reach it."""

    def __init__(self, url: str) -> None:
        self._options = _parsed(url)
        self._failure = ""
        self._retry_at = 0.0

    def __str__(self) -> str:
        host = ":".join(filter(None, map(self._options.get, ("host", "port")))) or "this machine"
        return f"{self._options.get('dbname', 'PostgreSQL')} on {host}"

    @property
    def address(self) -> str:
        """Return the connection string without its secrets, which is safe to store."""
        return make_conninfo("", **{name: value for name, value in self._options.items() if name not in _SECRETS})

    def refuse_during_back_off(self) -> None:
        """Raise the last failure again if it was slow and happened in the last few seconds, so that calls fail fast."""
        if time.monotonic() < self._retry_at:
            raise StorageError(self._failure)

    def connect(self) -> Connection:
        connection = Connection.connect(make_conninfo("", **(_DEFAULTS | self._options)), autocommit=True)
        try:
            connection.execute(_SESSION)
        except psycopg.Error:
            connection.close()
            raise
        self._retry_at = 0.0
        return connection

    def failure(self, error: psycopg.Error, seconds_lost: float) -> StorageError:
        """Return the StorageError for an error from psycopg. A slow failure to connect also starts a back-off."""
        cause = str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
        if not isinstance(error, psycopg.OperationalError):
            return StorageError(f"The database {self} refused: {one_line(cause)}.")
        self._failure = f"The database {self} cannot be reached: {one_line(cause)}."
        if seconds_lost > 1.5:
            self._retry_at = time.monotonic() + 5
        return StorageError(self._failure)


def _parsed(url: str) -> dict[str, str]:
    """Parse a database URL into connection options, or raise an error that does not quote the URL.

    libpq's own errors quote it, password and all. libpq also misreads a password with a bare @ or / as a host or a
    port.
    """
    with suppress(psycopg.Error, ValueError):
        options = {name: str(value) for name, value in conninfo_to_dict(url).items()}
        misread = url.startswith("postgres") and re.search(r"://.*[@/].*@", url.partition("?")[0])
        if not misread and re.fullmatch(r"[\d,]*", options.get("port", "")):
            return options
    raise StorageError(
        "FLYBRIDGE_DATABASE_URL is not a PostgreSQL URL. Write postgresql://user:password@host:5432/database, "
        "with any of @ / ? % and spaces in the password percent-encoded."
    )
