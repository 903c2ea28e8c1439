"""A real PostgreSQL on loopback, in a scratch folder: `with running_postgres() as database: database.url`."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path


def programs():
    """The folder that holds initdb and pg_ctl. Debian keeps it off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(initdb).resolve().parent for initdb in found if initdb), None)


def why_unavailable():
    if programs() is None:
        return "PostgreSQL is not installed (Debian's package is postgresql)"
    return "" if find_spec("psycopg") else "psycopg is not installed (the postgres extra)"


class Postgres:
    def __init__(self, folder, durable):
        self._folder = folder
        self._durable = durable
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None
        self.running = False
        self.password = f"secret{secrets.token_hex(8)}"
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = self.url_at(self.port)

    def url_at(self, port, database="postgres"):
        return f"postgresql://flybridge:{self.password}@127.0.0.1:{port}/{database}"

    def create(self):
        (self._folder / "password").write_text(self.password, encoding="utf-8")
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        self._run("initdb", "-U", "flybridge", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        settings = {
            "listen_addresses": "'127.0.0.1'",
            "port": self.port,
            "unix_socket_directories": "''",
            "shared_buffers": "'32MB'",
            "fsync": "on" if self._durable else "off",
        }
        with (self._folder / "data" / "postgresql.conf").open("a", encoding="utf-8") as file:
            file.writelines(f"{name} = {value}\n" for name, value in settings.items())

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--timeout=120", "--log=server.log")
        self.running = True

    def stop(self, mode="immediate"):
        """`immediate` is a crash, from which the next start recovers."""
        self.running = False
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def run(self, sql, *values):
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(sql, values)
            return cursor.fetchall() if cursor.description else []

    def _run(self, program, *arguments):
        done = subprocess.run(
            [programs() / program, "-D", "data", *arguments],
            cwd=self._folder,
            user=self._user,
            env=os.environ | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def running_postgres(*, durable=True):
    """Without `durable` it never syncs, which survives a crash of the server but not of the machine."""
    with tempfile.TemporaryDirectory(prefix="flybridge-postgres-") as folder:
        database = Postgres(Path(folder), durable)
        database.create()
        database.start()
        try:
            yield database
        finally:
            if database.running:
                database.stop()
