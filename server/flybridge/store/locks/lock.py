"""Waiting for the lock on a file, in turn."""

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
_TURN_SECONDS = 0.1
_LOOK_SECONDS = 2
SUSPENDED_SECONDS = 10  # a holder that is at work is worth a long wait, but this one may never go on


@dataclass
class Waiter:
    """Whoever a thread works for, while it waits for a lock or is at a long job."""

    tell: Callable[[str], None]
    cancelled: threading.Event = field(default_factory=threading.Event)
    redraw: Callable[[str], None] | None = None  # shows progress in place, where that can be done; "" clears it
    gave_up: bool = False
    told: str = ""

    @contextmanager
    def waiting(self) -> Iterator[None]:
        token = _WAITER.set(self)
        try:
            yield
        finally:
            _WAITER.reset(token)


_WAITER = ContextVar[Waiter | None]("waiter", default=None)


def present_waiter() -> Waiter | None:
    return _WAITER.get()


def give_up_if_cancelled() -> None:
    """After a wait. A call that never had to wait runs to its end, since it may be half done."""
    if (waiter := _WAITER.get()) and waiter.cancelled.is_set():
        waiter.gave_up = True
        raise ConflictError("The call was cancelled while it waited for the board's lock.")


class Lock:
    """Keeps out other processes and other threads. The thread that holds it may take it again."""

    def __init__(self, file: Path, seconds: float) -> None:
        self._file = file
        self._seconds = seconds
        self._turn = threading.RLock()
        self._is_held = False

    @contextmanager
    def held(self) -> Iterator[None]:
        if (waiter := _WAITER.get()) and waiter.gave_up:
            give_up_if_cancelled()  # the step that gave up may have been one whose failure is passed over
        wait = _Wait(self._file, self._seconds)
        has_waited = not self._turn.acquire(blocking=False)
        while has_waited and not self._turn.acquire(timeout=_TURN_SECONDS):
            wait.go_on()
        try:
            if self._is_held:
                yield
                return
            while not (release := try_lock(self._file)):
                has_waited = True
                time.sleep(_POLL_SECONDS)
                wait.go_on()
            self._is_held = True
            try:
                if has_waited:
                    give_up_if_cancelled()
                yield
            finally:
                self._is_held = False
                release()
        finally:
            self._turn.release()


class _Wait:
    def __init__(self, file: Path, seconds: float) -> None:
        self._file = file
        self._seconds = seconds
        self._started = self._looked = self._last_at_work = time.monotonic()

    def go_on(self) -> None:
        """Raises when there is no point in waiting longer."""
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
