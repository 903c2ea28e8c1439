"""Running a command that the person approved."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_TAIL_BYTES = 3_000
_TICK_SECONDS = 2


class Finished(NamedTuple):
    exit_code: int | None  # None if it timed out
    seconds: float
    tail: str


def run_command(
    command: str, cwd: Path, timeout: float, *, stdin: str = "", tick: Callable[[float], None] = lambda _: None
) -> Finished:
    """Its input and output are files, so it can neither read the protocol's stdin nor block on a full pipe."""
    started, exit_code = time.monotonic(), None
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin.encode())
        given.seek(0)
        process = subprocess.Popen(
            command, shell=True, cwd=cwd, stdin=given, stdout=output, stderr=output, start_new_session=True
        )
        try:
            while exit_code is None and (left := started + timeout - time.monotonic()) > 0:
                try:
                    exit_code = process.wait(min(left, _TICK_SECONDS))
                except subprocess.TimeoutExpired:
                    tick(time.monotonic() - started)
        finally:
            if exit_code is None:
                _end_with_children(process)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL_BYTES))
        return Finished(exit_code, time.monotonic() - started, output.read().decode(errors="replace"))


def _end_with_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
