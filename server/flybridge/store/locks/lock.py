"""Waiting for the lock on a file, with a time limit and with messages that say who holds it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from flybridge.model.errors import ConflictError, StorageError
from flybridge.store.locks.file_lock import try_lock
from flybridge.store.locks.lock_holder import holder_of

_POLL_SECONDS = 0.001  # at longer intervals a waiter starves among busy writers
_THREAD_POLL_SECONDS = 0.1
_LOOK_SECONDS = 2
SUSPENDED_SECONDS = 10  # a working holder is worth a long wait, but a suspended one may never go on


@dataclass
class Waiter:
    """The caller that a thread works for. It is told about waits for a lock and long jobs, and may cancel a wait."""

    tell: Callable[[str], None]
    cancelled: threading.Event = field(default_factory=threading.Event)
    redraw: Callable[[str], None] | None = None  # shows progress in place, where that can be done; "" clears it
    gave_up: bool = False
    told: str = ""

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Make this the current thread's waiter until the block ends."""
        token = _WAITER.set(self)
        try:
            yield
        finally:
            _WAITER.reset(token)


_WAITER = ContextVar[Waiter | None]("waiter", default=None)


def current_waiter() -> Waiter | None:
    return _WAITER.get()


def give_up_if_cancelled() -> None:
    """Raise ConflictError if the current waiter has cancelled its call.

    Call only after a wait. A call that never had to wait runs to its end, since it may be half done.
    """
    if (waiter := _WAITER.get()) and waiter.cancelled.is_set():
        waiter.gave_up = True
        raise ConflictError("The call was cancelled while it waited for the board's lock.")


class Lock:
    """Keeps out other processes and other threads. The thread that holds it may take it again."""

    def __init__(self, file: Path, seconds: float) -> None:
        self._file = file
        self._seconds = seconds
        self._thread_lock = threading.RLock()
        self._is_held = False

    @contextmanager
    def held(self) -> Iterator[None]:
        if (waiter := _WAITER.get()) and waiter.gave_up:
            give_up_if_cancelled()  # again, in case a caller suppressed the first error
        wait = _Wait(self._file, self._seconds)
        has_waited = not self._thread_lock.acquire(blocking=False)
        while has_waited and not self._thread_lock.acquire(timeout=_THREAD_POLL_SECONDS):
            wait.check()
        try:
            if self._is_held:
                yield
                return
            while not (release := try_lock(self._file)):
                has_waited = True
                time.sleep(_POLL_SECONDS)
                wait.check()
            self._is_held = True
            try:
                if has_waited:
                    give_up_if_cancelled()
                yield
            finally:
                self._is_held = False
                release()
        finally:
            self._thread_lock.release()


class _Wait:
    def __init__(self, file: Path, seconds: float) -> None:
        self._file = file
        self._seconds = seconds
        self._started = self._looked = self._last_at_work = time.monotonic()

    def check(self) -> None:
        """Raise if the wait was cancelled, has timed out or is for a suspended holder.

        Else report who holds the lock.
        """
        give_up_if_cancelled()
        now = time.monotonic()
        is_over = now - self._started > self._seconds
        if now - self._looked < _LOOK_SECONDS and not is_over:
            return
        self._looked, holder = now, holder_of(self._file)
        is_suspended = holder and holder.is_suspended
        if not is_suspended:
            self._last_at_work = now
        who = holder or "another process"
        if is_over or now - self._last_at_work > SUSPENDED_SECONDS:
            if holder is None:
                way_out = "Find it with `lsof` or `ps`, and resume or end it."
            elif is_suspended:
                way_out = f"Resume it (`fg`, or `kill -CONT {holder.pid}`) or end it."
            else:
                way_out = "Try again when it is done, or end it."
            raise StorageError(f"Gave up after {now - self._started:.0f} s: {who} holds {self._file}. {way_out}")
        if (waiter := _WAITER.get()) and (news := f"Waiting for {who}, which holds {self._file}.") != waiter.told:
            waiter.told = news
            waiter.tell(news)
