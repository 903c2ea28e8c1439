"""Running a command that the person approved."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

TAIL_BYTES = 3_000
_KEPT_BYTES = 65_536  # far more than the tail, so that its cut does not split the secret
_SECRET = "FLYBRIDGE_DATABASE_URL"
_TICK_SECONDS = 2
_LINGER_SECONDS = 2  # for the last output; a child that was left running may hold the pipe for ever


class Finished(NamedTuple):
    exit_code: int | None  # None if it timed out
    seconds: float
    tail: str


def run_command(
    command: str, cwd: Path, timeout: float, *, stdin: str = "", tick: Callable[[float], None] = lambda _: None
) -> Finished:
    """Its input is a file, so it cannot read the protocol's stdin. If `tick` raises, the command is ended."""
    started = time.monotonic()
    reading, writing = os.pipe()
    tail = _Tail(reading)
    with tempfile.TemporaryFile() as given, open(writing, "wb") as output:
        given.write(stdin.encode())
        given.seek(0)
        process = subprocess.Popen(
            command, shell=True, cwd=cwd, stdin=given, stdout=output, stderr=output, start_new_session=True
        )
    try:
        while (left := started + timeout - time.monotonic()) > 0:
            try:
                return Finished(process.wait(min(left, _TICK_SECONDS)), time.monotonic() - started, tail.text())
            except subprocess.TimeoutExpired:
                tick(time.monotonic() - started)
    finally:
        if process.returncode is None:
            _end_with_children(process)
    return Finished(None, time.monotonic() - started, tail.text())


class _Tail:
    """Drains a pipe and keeps its end, so that endless output fills neither memory nor a disk."""

    def __init__(self, pipe: int) -> None:
        self._end = b""
        self._thread = threading.Thread(target=self._drain, args=[pipe], daemon=True)
        self._thread.start()

    def text(self) -> str:
        """A command that prints its environment must not put the database's password into the log."""
        self._thread.join(_LINGER_SECONDS)
        end = self._end
        if secret := os.environ.get(_SECRET):
            end = end.replace(os.fsencode(secret), f"${_SECRET}".encode())
        return end[-TAIL_BYTES:].decode(errors="replace")

    def _drain(self, pipe: int) -> None:
        with open(pipe, "rb", buffering=0) as stream:
            while piece := stream.read(65_536):
                self._end = (self._end + piece)[-_KEPT_BYTES:]


def _end_with_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
