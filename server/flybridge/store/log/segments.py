"""The append-only log, which is the board's truth, and the lock that guards its end."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths, system
from flybridge.store.disk import keep_damaged, replace_file, sync_folder
from flybridge.store.folder import FORMAT, Header, patch_file
from flybridge.store.locks.lock import Lock

SEGMENT_BYTES = 16 * 1024 * 1024
LOCK_SECONDS = 300  # long enough for the largest import or a rebuild of the index
ERASURE_EVENT = b'"type":"board.erased"'  # marks a line which says that earlier lines were rewritten
_POLL_SECONDS = 0.01


class Position(NamedTuple):
    segment: int = 1
    offset: int = 0

    def after(self, line: bytes) -> "Position":
        return self.skip(len(line))

    def skip(self, length: int) -> "Position":
        """Return the position after a line of this length. Once a segment is full, that is the start of the next."""
        end = self.offset + length
        if end >= SEGMENT_BYTES:
            return Position(self.segment + 1, 0)
        return Position(self.segment, end)


class Patch(NamedTuple):
    task_id: int
    running: bool  # the work so far, and not the saved patch
    content: bytes


class Log:
    """The log as lines in numbered segment files. A subclass keeps them in a database, with the files as a mirror."""

    header = Header("")  # of a mirror
    format = FORMAT  # of the board in the database, while its lock is held
    trouble: str = ""  # why what is read may be stale
    skew = 0.0  # how many seconds the database's clock is ahead of this machine's

    def __init__(self, board: Path, beside: "Log | None" = None, patience: float = LOCK_SECONDS) -> None:
        """Make a log for the board's folder. If it replaces the log `beside`, it shares that one's lock and patience.

        The lock is shared because a thread may be holding it.
        """
        self.board = board
        self._segments = os.path.join(board, stored_paths.LOG, "")
        if beside:
            self.patience: float = beside.patience
            self._lock: Lock = beside._lock
        else:
            self.patience = patience
            self._lock = Lock(board / stored_paths.LOCK, patience)

    @property
    def machine(self) -> str:
        """Return this mirror's name among those that share the log. Empty for a local board."""
        return self.header.machine

    def found(self) -> bool:
        """True if the board exists in a database, whether or not its folder has it yet."""
        return False

    def new_header(self) -> Header:
        return Header.new()

    def refresh(self) -> None:
        """Fetch what other machines have added. A failure only sets `trouble`."""

    def publish(self, patch: Patch) -> None:
        """Hand a patch to other machines."""

    def rewrite(self, lines: Sequence[tuple[Position, bytes]], patches: Sequence[Patch]) -> None:
        """Replace lines and patches in the database, in the same transaction as the next `append`.

        Call inside `lock`.
        """

    def compact(self) -> None:
        """Make the database remove the old bytes of rewritten lines and patches from its disk."""

    def keep(self, patch: Patch) -> None:
        """Save a patch in the board's folder. A task's final patch replaces its running diff."""
        replace_file(patch_file(self.board, patch.task_id, running=patch.running), patch.content, durable=True)
        if not patch.running:
            patch_file(self.board, patch.task_id, running=True).unlink(missing_ok=True)

    def segment(self, number: int) -> str:
        return f"{self._segments}{number:06}.jsonl"

    def local_lock(self) -> AbstractContextManager[None]:
        """Return the lock that keeps other threads and processes out of this folder."""
        return self._lock.held()

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Lock out other machines, and bring the files up to date. Call inside the local lock."""
        yield

    def append(self, end: Position, line: bytes) -> None:
        """Append a line. It is on disk when this returns, and absent when this raises."""
        self._write(end, line)

    def extend(self, end: Position, lines: Iterable[bytes]) -> Position:
        """Append many lines, with one write to a segment. Returns the new end."""
        start, run = end, []
        for line in lines:
            run.append(line)
            end = end.after(line)
            if end.offset == 0:
                self._write(start, b"".join(run))
                start, run = end, []
        if run:
            self._write(start, b"".join(run))
        return end

    def _write(self, end: Position, content: bytes) -> None:
        path = Path(self.segment(end.segment))
        if end.offset == 0:
            path.parent.mkdir(exist_ok=True)
        mode = "r+b" if end.offset else "ab"  # "r+b" fails on a deleted segment, which must not be created again
        with path.open(mode, buffering=0) as file:
            file.seek(0, os.SEEK_END)
            try:
                rest = memoryview(content)
                while rest:
                    rest = rest[file.write(rest) :]
                system.sync(file.fileno())
                if end.offset == 0:
                    sync_folder(path.parent)
                    sync_folder(self.board)
            except OSError:
                with suppress(OSError):
                    file.truncate(end.offset)
                raise

    def read(self, since: Position) -> Iterator[tuple[Position, bytes]]:
        """Yield each complete line from that position on, with the position where it starts."""
        while self.size(since.segment) > since.offset:
            with open(self.segment(since.segment), "rb") as file:
                file.seek(since.offset)
                for line in file:
                    if not line.endswith(b"\n"):
                        return
                    yield since, line
                    since = since.after(line)
                    if since.offset == 0:
                        break

    def size(self, segment: int) -> int:
        try:
            return os.stat(self.segment(segment)).st_size
        except (FileNotFoundError, NotADirectoryError):
            return 0

    def end(self) -> Position:
        """Return the position where the files end, including any line that a crash left incomplete."""
        segment = 1
        while (size := self.size(segment)) >= SEGMENT_BYTES:
            segment += 1
        return Position(segment, size)

    def ends_at(self, position: Position) -> bool:
        return self.size(position.segment) == position.offset

    def wait(self, position: Position, seconds: float) -> bool:
        """Wait for the log to grow past a position. True if it did in that time.

        It polls the file's size, which works even where file events do not.
        """
        deadline = time.monotonic() + seconds
        while self.ends_at(position):
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def set_aside_torn_line(self, end: Position) -> None:
        """Move what a crash left after the last complete line to `damaged/`. That commit was never acknowledged."""
        if self.size(end.segment) > end.offset:
            with open(self.segment(end.segment), "r+b") as file:
                file.seek(end.offset)
                keep_damaged(self.board, f"{end.segment:06}.jsonl.torn", file.read())
                file.truncate(end.offset)

    def now(self) -> float:
        """Return the current time by the clock that all of this log's writers share."""
        return time.time() + self.skew

    def close(self) -> None:
        """Release what a subclass holds open."""
