"""The upkeep that every long-lived process does in the background."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Self

from flybridge.board import scheduler_lease
from flybridge.board.agents import presence
from flybridge.board.task_state import hand_edits
from flybridge.changes.diffs import collisions, task_diffs
from flybridge.evidence import refresh
from flybridge.model.errors import FlybridgeError
from flybridge.review import finish_requests, settings_trust
from flybridge.sessions import observed_tasks, pieces
from flybridge.sessions.transcripts import usage_sync
from flybridge.steps import origin_keeping
from flybridge.store import error_log
from flybridge.store.disk import DRAFT
from flybridge.store.live import runtime_dir
from flybridge.store.store import Store
from flybridge.upkeep import damage, interrupted, shared_diffs, triggers
from flybridge.wipes import watch, witnesses

_SHARE_OF_A_CORE = 0.001  # per chore: one that is slow on a large board comes round less often
_FAILURES_TO_REPORT = 3  # in a row: one alone may be a race with the person's own git


class Chore(NamedTuple):
    run: Callable[[Store], object]
    seconds: float  # the shortest pause between runs
    longest: float  # the longest pause, in seconds


def sweep_drafts(store: Store) -> None:
    """Delete temporary files over an hour old, and sweep the runtime folder.

    A process that is killed in the middle of a write leaves such a file behind.
    """
    for pattern in (".*.tmp", "*/.*.tmp"):
        for draft in store.folder.path.glob(pattern):
            if DRAFT.fullmatch(draft.name) and time.time() - draft.stat().st_mtime > 3600:
                draft.unlink()
    with suppress(OSError):
        runtime_dir.sweep()


CHORES = (
    Chore(presence.refresh, 1, 2),
    Chore(scheduler_lease.notice_loss, 3, 10),
    Chore(observed_tasks.wind_up, 2, 10),
    Chore(hand_edits.adopt_all, 1, 300),
    Chore(collisions.flag_edited, 2, 10),
    Chore(interrupted.finish, 3, 10),
    Chore(damage.report_settings, 3, 10),
    Chore(settings_trust.report, 1, 10),
    Chore(damage.report_slow_git, 5, 30),
    Chore(damage.report_earlier_board, 5, 30),
    Chore(damage.report_board_above, 5, 30),
    Chore(damage.back_up, 10, 60),
    Chore(task_diffs.prune, 3600, 3600),
    Chore(usage_sync.prune, 3600, 3600),
    Chore(witnesses.prune, 3600, 3600),
    Chore(sweep_drafts, 3600, 3600),
)
# Each of these has a thread of its own, since a command, a snapshot or a transcript may take long.
_TRIGGERS = (Chore(triggers.run_due, 1, 1),)
_FINISHING = (Chore(finish_requests.run_due, 1, 4), Chore(pieces.settle_all, 1, 4))
_FOLLOWING = (Chore(usage_sync.follow_all, 1, 4),)
_ASSESSING = (Chore(refresh.refresh, 2, 10),)
_KEEPING = (Chore(origin_keeping.keep_and_prune, 3600, 3600),)
_WATCHING = (Chore(watch.catch_up, 1, 3),)
_PUBLISHING = (Chore(shared_diffs.publish_when_due, 3, 60),)
# For a process that looks after many boards. Each board's servers do the rest, for as long as its agents run.
_LIGHT = (
    Chore(presence.refresh, 10, 15),
    Chore(usage_sync.follow_all, 15, 30),
    Chore(observed_tasks.wind_up, 20, 60),
    Chore(pieces.settle_all, 20, 60),
    Chore(refresh.refresh, 20, 60),
    Chore(watch.catch_up, 10, 30),
    Chore(scheduler_lease.notice_loss, 20, 60),
    Chore(triggers.run_due, 20, 20),
)


class BackgroundUpkeep:
    """A context manager that runs the chores in threads. With `light` it runs only a few, and less often."""

    def __init__(self, store: Store, *, light: bool = False) -> None:
        self._store = store
        self._stop = threading.Event()
        groups: list[tuple[Chore, ...]]
        if light:
            seconds, groups = 10, [_LIGHT]
        else:
            seconds, groups = (
                1,
                [CHORES, _TRIGGERS, _FINISHING, _FOLLOWING, _ASSESSING, _KEEPING, _WATCHING, _PUBLISHING],
            )
        self._threads = [threading.Thread(target=self._follow, args=[seconds], daemon=True)]
        for chores in groups:
            self._threads.append(threading.Thread(target=self._work, args=[chores], daemon=True))

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(timeout=2)
        damage.before_leaving(self._store)

    def _follow(self, seconds: float) -> None:
        """Keep fetching other machines' commits to a shared board, and reopen the board if it is replaced.

        Hooks and the dashboard read the local folder, which gets those commits only while some process does this.
        """
        store = self._store
        while not self._stop.wait(1 if store.log.machine else seconds):
            with suppress(FlybridgeError, OSError):
                store.reopen_if_replaced()
                while store.log.machine and store.exists() and not self._stop.is_set():
                    store.log.wait(store.read().index.head().end, 0.25)
                    store.reopen_if_replaced()

    def _report(self, chore: Chore, cause: str) -> None:
        """Raise the alert that a chore keeps failing, or close it if `cause` is empty."""
        name = f"{chore.run.__module__.rpartition('.')[2]}.{chore.run.__name__}"
        problem = ""
        if cause:
            problem = f"The background upkeep {name} keeps failing: {cause}"
        with suppress(FlybridgeError, OSError):  # then every call says what is wrong with the board
            damage.report(self._store, name, problem)

    def _work(self, chores: tuple[Chore, ...]) -> None:
        """Run each chore whenever it is due, until stopped. A chore that uses more CPU time runs less often."""
        due = {chore: time.monotonic() + min(chore.seconds, 60) for chore in chores}
        failures = Counter[Chore]()
        while not self._stop.wait(min(due.values()) - time.monotonic()):
            chore = min(due, key=due.__getitem__)
            started = time.thread_time()
            try:
                if self._store.exists():
                    chore.run(self._store)
            except Exception as error:  # a bug in one chore must not end leases and backups too
                failures[chore] += 1
                is_bug = not isinstance(error, FlybridgeError | OSError)
                failures_to_log = 1 if is_bug else _FAILURES_TO_REPORT
                if failures[chore] == failures_to_log:
                    error_log.record(self._store.folder.path, "background upkeep", error)
                if failures[chore] == _FAILURES_TO_REPORT:
                    self._report(chore, str(error) or repr(error))
            else:
                if failures.pop(chore, 0) >= _FAILURES_TO_REPORT:
                    self._report(chore, "")
            rest = (time.thread_time() - started) / _SHARE_OF_A_CORE
            due[chore] = time.monotonic() + min(max(chore.seconds, rest), chore.longest)
