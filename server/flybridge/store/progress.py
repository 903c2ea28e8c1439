"""Reporting the progress of a long job to the caller that the thread works for, its `Waiter`."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from flybridge.store.locks.lock import Waiter, current_waiter

T = TypeVar("T")
QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5.0


class _Job:
    """A stage and the stages inside it. They share one clock, so that a series of short ones is reported too."""

    def __init__(self, waiter: Waiter) -> None:
        self._waiter = waiter
        self.started = monotonic()
        self.due = self.started + QUIET_SECONDS
        self._has_spoken = False

    def say(self, words: str) -> None:
        now, redraw = monotonic(), self._waiter.redraw
        if redraw:
            self.due = now + _REDRAW_SECONDS
        else:
            self.due = now + min(max(1, (now - self.started) / 2), _LONGEST_PAUSE_SECONDS)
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
        """Count finished items, and report the progress if a report is due. This is cheap enough for every item.

        Work that cannot be counted calls it with 0 now and then.
        """
        self._done += by
        if self._job and (now := monotonic()) >= self._job.due:
            self._job.say(f"{self._name}: {self._extent(now - self._job.started)}")

    def _extent(self, seconds: float) -> str:
        if self._unit and self._total:
            return f"{self._done:,} of {_counted(self._total, self._unit)}"
        if self._unit:
            return _counted(self._done, self._unit)
        if self._total:
            return f"{min(100, 100 * self._done // self._total)}%"
        return f"{seconds:.0f} s"


def _counted(number: int, plural: str) -> str:
    """Return the number with its unit, such as "8 files" or "1 patch"."""
    if number != 1:
        return f"{number:,} {plural}"
    if plural.endswith("ches"):
        return f"1 {plural.removesuffix('es')}"
    return f"1 {plural.removesuffix('s')}"


@contextmanager
def stage(name: str, total: int = 0, unit: str = "") -> Iterator[Stage]:
    """Begin a stage of work whose progress is reported, and yield it.

    It shows as `name: 3 of 8 files` with a unit, `name: 37%` with only a total, and `name: 4 s` with neither.
    """
    job = outer = _JOB.get()
    if not outer and (waiter := current_waiter()):
        job = _Job(waiter)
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
    """Yield the items, and report the progress through them. Outside a `stage`, nothing is reported."""
    if isinstance(items, Sized):
        total = len(items)
    part = Stage(_JOB.get(), name, total, unit)
    for item in items:
        yield item
        part.advance()


def during(name: str, work: Callable[[], T]) -> T:
    """Run `work`, which cannot count its own progress, and report the elapsed time meanwhile. Returns its result.

    The work runs in another thread, since only the current one may report.
    """
    if not current_waiter():
        return work()
    from concurrent.futures import ThreadPoolExecutor, wait

    with stage(name) as job, ThreadPoolExecutor(1) as pool:
        result = pool.submit(work)
        while not wait([result], _REDRAW_SECONDS).done:
            job.advance(0)
        return result.result()
