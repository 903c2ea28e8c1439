"""Whether a server process is alive: each holds a lock of its own, which the system frees when it dies."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from flybridge import stored_paths
from flybridge.store.locks.file_lock import try_lock


def _file(board: Path, server: str) -> Path:
    return board / stored_paths.SERVERS / f"{Path(server).name}.lock"


class ServerLock:
    def __init__(self, board: Path) -> None:
        self.id = uuid.uuid4().hex
        self._file = _file(board, self.id)
        self._release: Callable[[], None] | None = None

    def hold(self) -> None:
        """Take this server's lock, or take it again if its file has gone, as when the board was restored."""
        while not (self._release and self._file.exists()):
            self.release()
            for folder in (self._file.parents[1], self._file.parent):
                folder.mkdir(exist_ok=True)
            self._release = try_lock(self._file)
            if not self._release:
                time.sleep(0.001)  # someone is asking whether we are alive

    def release(self) -> None:
        if self._release:
            self._release()
            self._release = None
            with suppress(OSError):
                self._file.unlink()


def is_alive(board: Path, server: str) -> bool:
    file = _file(board, server)
    if not file.exists():
        return False
    try:
        release = try_lock(file)
    except OSError:
        return True  # we cannot try the lock on a read-only board, so a dead server shows only by its silence
    if release is None:
        return True
    with suppress(OSError):
        file.unlink()  # before the release, so that a server which is just starting notices
    release()
    return False


def any_alive(board: Path) -> bool:
    return any(is_alive(board, file.stem) for file in board.glob(f"{stored_paths.SERVERS}/*.lock"))
