"""Running a command that the person approved."""

import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from flybridge.masking import masked

TAIL_BYTES = 3_000
_KEPT_BYTES = 65_536  # far more than the tail, so that its cut does not split a secret
_SECRET = "FLYBRIDGE_DATABASE_URL"
_TICK_SECONDS = 2
_LINGER_SECONDS = 2  # for the last output; a child that was left running may hold the pipe for ever

# The guard reads two lines: the command's process group, from the command itself, and an empty one when it is over.
# The system closes the pipe however this process ends, and then the second line never comes.
_REPORT_AND_RUN = 'echo $$ >&2; exec /bin/sh -c "$0" 2>&1'
_GUARD = """
read -r group && [ -n "$group" ] || exit
exec 3<&0
sleep "$0" & clock=$!
trap '' TERM
{ read -r over <&3 || kill -s KILL -- "-$group"; kill -s TERM 0; } &
wait "$clock" && kill -s KILL -- "-$group"
wait
"""


class Finished(NamedTuple):
    exit_code: int | None  # None if it timed out
    seconds: float
    tail: str


def run_command(
    command: str,
    cwd: Path,
    timeout: float,
    *,
    stdin: str = "",
    variables: Mapping[str, str] | None = None,
    tick: Callable[[float], None] = lambda _: None,
) -> Finished:
    """Its input is a file, so it cannot read the protocol's stdin. If `tick` raises, the command is ended."""
    started = time.monotonic()
    reading, writing = os.pipe()
    tail = _Tail(reading)
    with ExitStack() as guarding:
        with tempfile.TemporaryFile() as given, open(writing, "wb") as output:
            given.write(stdin.encode())
            given.seek(0)
            process = _start(command, cwd, {**os.environ, **(variables or {})}, timeout, given, output, guarding)
        exit_code = None
        try:
            while exit_code is None and (left := started + timeout - time.monotonic()) > 0:
                try:
                    exit_code = process.wait(min(left, _TICK_SECONDS))
                except subprocess.TimeoutExpired:
                    tick(time.monotonic() - started)
        finally:
            if process.returncode is None:
                _end_with_children(process)
    seconds = time.monotonic() - started
    ended_by_guard = exit_code == -9 and seconds > timeout
    return Finished(None if ended_by_guard else exit_code, seconds, tail.text())


def _start(
    command: str,
    cwd: Path,
    env: dict[str, str],
    timeout: float,
    given: IO[bytes],
    output: IO[bytes],
    guarding: ExitStack,
) -> subprocess.Popen[bytes]:
    if sys.platform == "win32":
        return subprocess.Popen(command, shell=True, cwd=cwd, env=env, stdin=given, stdout=output, stderr=output)
    lifeline = guarding.enter_context(_guard(timeout))
    return subprocess.Popen(
        ["/bin/sh", "-c", _REPORT_AND_RUN, command],
        cwd=cwd,
        env=env,
        stdin=given,
        stdout=output,
        stderr=lifeline,
        start_new_session=True,
    )


@contextmanager
def _guard(timeout: float) -> Iterator[IO[bytes]]:
    """A process that ends the command when this one cannot: it was killed, or is suspended past the time-out."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, str(math.ceil(min(timeout, 2**30)) + 1)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # its `kill 0` reaches only its own clock, and what ends our group spares it
    ) as guard:
        assert guard.stdin
        try:
            yield guard.stdin
        finally:
            with suppress(BrokenPipeError):
                guard.stdin.write(b"\n")


class _Tail:
    """Drains a pipe and keeps its end, so that endless output fills neither memory nor a disk."""

    def __init__(self, pipe: int) -> None:
        self._end = b""
        self._thread = threading.Thread(target=self._drain, args=[pipe], daemon=True)
        self._thread.start()

    def text(self) -> str:
        """Return the end of the output. A command that prints its environment must put no secret into the log."""
        self._thread.join(_LINGER_SECONDS)
        end = self._end
        if secret := os.environ.get(_SECRET):
            end = end.replace(os.fsencode(secret), f"${_SECRET}".encode())
        end = masked(end.decode(errors="surrogateescape")).encode(errors="surrogateescape")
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
