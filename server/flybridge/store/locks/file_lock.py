"""One try at a lock on a file, which the system frees when its process dies. Light enough for hooks."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Release = Callable[[], None]

if sys.platform == "win32":
    from filelock import FileLock, Timeout

    def try_lock(file: str | os.PathLike[str]) -> Release | None:
        lock = FileLock(file, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock.release

else:
    import fcntl

    def try_lock(file: str | os.PathLike[str]) -> Release | None:
        """Take the lock without waiting. Returns the function that releases it, or None if it is already held.

        The filelock package does the same, but its bookkeeping costs a fifth of a commit's time.
        """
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
