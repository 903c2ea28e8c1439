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
_KEPT_BYTES = 65_536  # far more than the tail, so that a secret is masked before the tail's cut can split it
_SECRET = "FLYBRIDGE_DATABASE_URL"
_TICK_SECONDS = 2
_LINGER_SECONDS = 2  # for the last output; a child that was left running may hold the pipe for ever

# The guard is a shell that reads two lines from a pipe. The command writes the first, which is its process group, and
# this process writes an empty one when the command is over. If this process dies first, the pipe closes without the
# second line, and the guard kills the group. It also kills the group when the time-out has passed.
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
    """Run a shell command, and return its exit code, its duration and the end of its output.

    `tick` is called every few seconds with the time so far. If it raises, the command is killed. The command reads
    `stdin` from a file, so it cannot consume the MCP server's own input.
    """
    started = time.monotonic()
    reading, writing = os.pipe()
    tail = _Tail(reading)
    with ExitStack() as guarding:
        with tempfile.TemporaryFile() as input_file, open(writing, "wb") as output:
            input_file.write(stdin.encode())
            input_file.seek(0)
            process = _start(command, cwd, {**os.environ, **(variables or {})}, timeout, input_file, output, guarding)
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
    if exit_code == -9 and seconds > timeout:
        exit_code = None  # the guard killed it
    return Finished(exit_code, seconds, tail.text())


def _start(
    command: str,
    cwd: Path,
    env: dict[str, str],
    timeout: float,
    input_file: IO[bytes],
    output: IO[bytes],
    guarding: ExitStack,
) -> subprocess.Popen[bytes]:
    if sys.platform == "win32":
        return subprocess.Popen(command, shell=True, cwd=cwd, env=env, stdin=input_file, stdout=output, stderr=output)
    guard_pipe = guarding.enter_context(_guard(timeout))
    return subprocess.Popen(
        ["/bin/sh", "-c", _REPORT_AND_RUN, command],
        cwd=cwd,
        env=env,
        stdin=input_file,
        stdout=output,
        stderr=guard_pipe,
        start_new_session=True,
    )


@contextmanager
def _guard(timeout: float) -> Iterator[IO[bytes]]:
    """Start a process that kills the command if this process dies, or is suspended past the time-out.

    Yields the pipe to that process.
    """
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, str(math.ceil(min(timeout, 2**30)) + 1)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # so its `kill 0` reaches only its own timer, and a kill of our group spares it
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
        """Return the end of the output with secrets masked, since a command may print its environment."""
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
