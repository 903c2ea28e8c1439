"""The board's log of tracebacks. Hooks, servers and supervisors have no terminal, so they report their failures here.

An entry is one line, `TIME SOURCE: SUMMARY`, and then its traceback, indented. A host's plugin writes the same form.
"""

import os
import re
import sys
import threading
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from types import TracebackType
from typing import NamedTuple

from flybridge import stored_paths, system
from flybridge.masking import masked
from flybridge.model.wording import inert, one_line
from flybridge.store.disk import replace_file

MOST_BYTES = 256 * 1024
_MOST_CHARACTERS_IN_A_TRACEBACK = 16_000
_FIRST_LINE = re.compile(r"^(\d{4}-\d\d-\d\dT[\d:.]+Z) ([^:\n]+): (.*)$", re.MULTILINE)


class Failure(NamedTuple):
    time: float
    source: str  # such as "server"
    summary: str


def file_of(board: str | Path) -> Path:
    return Path(board, stored_paths.ERROR_LOG)


def record(board: str | Path, source: str, error: BaseException) -> None:
    """Add an error and its traceback to the log, with secrets masked.

    This never raises: the error may be a full disk, and the caller still has to answer.
    """
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    summary = one_line(masked(f"{type(error).__name__}: {error}"), 300)
    lines = [f"{now} {source}: {summary}", *(f"    {line}" for line in _traceback_of(error).splitlines())]
    file = file_of(board)
    with suppress(OSError):
        system.make_folders(str(board), str(file.parent))
        with open(file, "ab", buffering=0, opener=system.appending) as stream:
            stream.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
        if os.path.getsize(file) > MOST_BYTES:
            _drop_older_half(file)


def record_uncaught(board: Path, source: str) -> None:
    """Install handlers that record every exception which ends this process or one of its threads."""
    report_to_stderr, report_thread_to_stderr = sys.excepthook, threading.excepthook

    def on_uncaught(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        if isinstance(error, Exception):
            record(board, source, error)
        report_to_stderr(kind, error, frames)

    def on_uncaught_in_thread(failure: threading.ExceptHookArgs) -> None:
        if isinstance(failure.exc_value, Exception):
            record(board, source, failure.exc_value)
        report_thread_to_stderr(failure)

    sys.excepthook, threading.excepthook = on_uncaught, on_uncaught_in_thread


def since(board: str | Path, start: float) -> list[Failure]:
    """Return the failures from that time on, oldest first."""
    try:
        text = file_of(board).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    failures = []
    for stamp, source, summary in _FIRST_LINE.findall(text):
        with suppress(ValueError):  # a line that was edited, or cut by a crash
            failures.append(Failure(datetime.fromisoformat(stamp).timestamp(), source, summary))
    return [failure for failure in failures if failure.time >= start]


def _traceback_of(error: BaseException) -> str:
    """Return the traceback, without its middle if it is very long.

    It is masked before it is cut, since half of a secret would not be recognised.
    """
    text = masked(inert("".join(traceback.format_exception(error))))
    if len(text) <= _MOST_CHARACTERS_IN_A_TRACEBACK:
        return text
    half = _MOST_CHARACTERS_IN_A_TRACEBACK // 2
    return f"{text[:half]}\n[…]\n{text[-half:]}"


def _drop_older_half(file: Path) -> None:
    newer = file.read_bytes()[-MOST_BYTES // 2 :].decode(errors="replace")
    first_entry = _FIRST_LINE.search(newer)
    start = first_entry.start() if first_entry else 0
    replace_file(file, newer[start:].encode())
