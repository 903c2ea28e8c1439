"""Whether a server process is alive: each holds a lock of its own, which the system frees when it dies."""

import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


def _lock(board: Path, server: str) -> FileLock:
    return FileLock(board / "activity" / "servers" / f"{Path(server).name}.lock", thread_local=False)


class ServerLock:
    def __init__(self, board: Path) -> None:
        self.id = uuid.uuid4().hex
        self._lock = _lock(board, self.id)

    def hold(self) -> None:
        """Also after the board was deleted and restored, which takes the lock's file with it."""
        if not (self._lock.is_locked and Path(self._lock.lock_file).exists()):
            self._lock.release(force=True)
            self._lock.acquire(poll_interval=0.001)

    def release(self) -> None:
        if self._lock.is_locked:
            self._lock.release(force=True)
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()


def is_alive(board: Path, server: str) -> bool:
    lock = _lock(board, server)
    if not Path(lock.lock_file).exists():
        return False
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return True
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
    return False


def any_alive(board: Path) -> bool:
    return any(is_alive(board, file.stem) for file in board.glob("activity/servers/*.lock"))
