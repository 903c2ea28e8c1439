"""Keeping the selected task's diff current, in a thread of its own, since git may be slow."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from flybridge.actions.evidence import diffs
from flybridge.model.errors import FlybridgeError
from flybridge.model.evidence import Changes
from flybridge.model.task import Task
from flybridge.store.store import Store
from flybridge_tui.state.diff_rows import DiffRows
from flybridge_tui.state.picture import Picture

_SETTLE_SECONDS = 0.06  # a cursor that passes over a task starts no work
_SOONEST, _LATEST = 1.0, 10.0  # seconds between looks at a running task; the longer nothing changes, the later


class _Wanted(NamedTuple):
    task: Task
    live: bool
    owner_seen_at: float


class DiffFeed:
    def __init__(self, store: Store, announce: Callable[[], object], prepare: Callable[[DiffRows], None]) -> None:
        """`prepare` does, off the UI thread, whatever drawing new rows needs from the disk."""
        self.diff_rows: DiffRows | None = None
        self._store = store
        self._announce = announce
        self._prepare = prepare
        self._wanted: _Wanted | None = None
        self._wake = threading.Event()
        self._other_task = threading.Event()
        self._stopped = False

    def look(self, picture: Picture) -> None:
        if task := picture.task:
            owner, before = picture.agent_tree.find(task.owner), self._wanted
            self._wanted = _Wanted(task, picture.live, owner.seen_at if owner and not task.finished_at else 0)
            if not before or (before.task.id, before.task.status, before.live) != (task.id, task.status, picture.live):
                self._other_task.set()
            if self._wanted != before:
                self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._other_task.set()
        self._wake.set()

    def follow(self) -> None:
        """Load until stopped."""
        pause: float | None = None
        while not self._stopped:
            self._wake.wait(pause)
            if self._wanted and self._wanted.task.snapshot_id:
                time.sleep(_SETTLE_SECONDS)
            self._wake.clear()
            self._other_task.clear()
            if not (wanted := self._wanted) or self._stopped:
                continue
            started = time.monotonic()
            changed = self._load(wanted)
            running = wanted.live and wanted.task.snapshot_id and not wanted.task.finished_at
            pause = (_SOONEST if changed else min(2 * (pause or _SOONEST), _LATEST)) if running else None
            self._other_task.wait(max(_SOONEST / 2, 4 * (time.monotonic() - started)))

    def _load(self, wanted: _Wanted) -> bool:
        task, diff = wanted.task, self._diff(wanted)
        if self.diff_rows and (self.diff_rows.task_id, self.diff_rows.diff) == (task.id, diff):
            return False
        diff_rows = DiffRows.of(task.id, diff)
        self._prepare(diff_rows)
        self.diff_rows = diff_rows
        self._announce()
        return True

    def _diff(self, wanted: _Wanted) -> diffs.TaskDiff:
        task = wanted.task
        try:
            if not wanted.live and task.snapshot_id:
                present = self._store.read().get(Task, task.id)
                if not (task.finished_at and present and present.finished_at == task.finished_at):
                    return _unavailable("History keeps only the diff with which a task last finished.")
            return diffs.diff_of(self._store, task)
        except (FlybridgeError, OSError) as error:
            return _unavailable(str(error))


def _unavailable(reason: str) -> diffs.TaskDiff:
    return diffs.TaskDiff(Changes(unavailable=reason), [])
