"""A lock on a file, which the system frees when its process dies."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from flybridge.model.errors import StorageError

Release = Callable[[], None]
_POLL_SECONDS = 0.001  # at longer intervals a waiter starves among busy writers

if sys.platform == "win32":
    from filelock import FileLock, Timeout

    def try_lock(file: Path) -> Release | None:
        lock = FileLock(file, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock.release

else:
    import fcntl

    def try_lock(file: Path) -> Release | None:
        """None if it is held. filelock does the same, but its bookkeeping costs a fifth of a commit."""
        descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return None
            raise

        def release() -> None:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # a child that was just forked has the descriptor too
            os.close(descriptor)

        return release


class Lock:
    """Keeps out other processes and other threads. The thread that holds it may take it again."""

    def __init__(self, file: Path, seconds: float) -> None:
        self._file = file
        self._seconds = seconds
        self._turn = threading.RLock()
        self._is_held = False

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._turn:
            if self._is_held:
                yield
                return
            release = self._wait()
            self._is_held = True
            try:
                yield
            finally:
                self._is_held = False
                release()

    def _wait(self) -> Release:
        deadline = time.monotonic() + self._seconds
        while not (release := try_lock(self._file)):
            if time.monotonic() > deadline:
                raise StorageError(f"Another process has held {self._file} for {self._seconds:g} s. Resume or end it.")
            time.sleep(_POLL_SECONDS)
        return release
