"""Telling whoever a thread works for how far a long job has come."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from flybridge.store.locks.lock import Waiter, present_waiter

T = TypeVar("T")
QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5.0


class _Job:
    """A stage and those inside it. They share one clock, so that several short ones do not add up to a silence."""

    def __init__(self, waiter: Waiter) -> None:
        self._waiter = waiter
        self.started = monotonic()
        self.due = self.started + QUIET_SECONDS
        self._has_spoken = False

    def say(self, words: str) -> None:
        now, redraw = monotonic(), self._waiter.redraw
        self.due = now + (_REDRAW_SECONDS if redraw else min(max(1, (now - self.started) / 2), _LONGEST_PAUSE_SECONDS))
        self._has_spoken = True
        with suppress(Exception):  # a listener that has gone is no reason to leave work half done
            (redraw or self._waiter.tell)(words)

    def end(self) -> None:
        if self._has_spoken and self._waiter.redraw:
            self.say("")


_JOB = ContextVar[_Job | None]("job", default=None)


class Stage:
    def __init__(self, job: _Job | None, name: str, total: int, unit: str) -> None:
        self._job = job
        self._name = name
        self._total = total
        self._unit = unit
        self._done = 0

    def advance(self, by: int = 1) -> None:
        """Cheap enough for every item. What cannot be counted calls it with 0 now and then."""
        self._done += by
        if self._job and (now := monotonic()) >= self._job.due:
            self._job.say(f"{self._name}: {self._extent(now - self._job.started)}")

    def _extent(self, seconds: float) -> str:
        if self._unit:
            unit = self._unit.removesuffix("es" if self._unit.endswith("ches") else "s")
            many = f"{self._done:,}{f' of {self._total:,}' if self._total else ''}"
            return f"{many} {unit if (self._total or self._done) == 1 else self._unit}"
        return f"{min(100, 100 * self._done // self._total)}%" if self._total else f"{seconds:.0f} s"


@contextmanager
def stage(name: str, total: int = 0, unit: str = "") -> Iterator[Stage]:
    """Shows as `name: 3 of 8 files` with a unit, `name: 37%` with only a total, and `name: 4 s` with neither."""
    outer = _JOB.get()
    job = outer or (_Job(waiter) if (waiter := present_waiter()) else None)
    token = _JOB.set(job)
    try:
        begun = Stage(job, name, total, unit)
        begun.advance(0)
        yield begun
    finally:
        _JOB.reset(token)
        if job and not outer:
            job.end()


def each(name: str, items: Iterable[T], unit: str = "", total: int = 0) -> Iterator[T]:
    """The items, as a part of the stage that is under way. Outside any, it says nothing."""
    part = Stage(_JOB.get(), name, len(items) if isinstance(items, Sized) else total, unit)
    for item in items:
        yield item
        part.advance()


def during(name: str, work: Callable[[], T]) -> T:
    """For a job that cannot count, such as another program's. It gets a thread, since only this one may speak."""
    if not present_waiter():
        return work()
    from concurrent.futures import ThreadPoolExecutor, wait

    with stage(name) as job, ThreadPoolExecutor(1) as pool:
        result = pool.submit(work)
        while not wait([result], _REDRAW_SECONDS).done:
            job.advance(0)
        return result.result()
