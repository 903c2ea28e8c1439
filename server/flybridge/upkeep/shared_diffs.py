"""Publishing the diffs of this machine's running tasks, on a board that several machines share."""

import time

from flybridge import stored_paths
from flybridge.changes.diffs import task_diffs
from flybridge.model.patch import without_secrets
from flybridge.model.task import Task
from flybridge.store.locks.file_lock import try_lock
from flybridge.store.log.running_diffs import RunningDiff, last_published
from flybridge.store.log.segments import Patch
from flybridge.store.store import Store

PERIOD_SECONDS = 10


def publish_when_due(store: Store) -> None:
    """Publish the running tasks' diffs, unless that was done on this machine in the last `PERIOD_SECONDS`.

    Every long-lived process calls this, and a lock lets only one of them do the work.
    """
    if not store.log.machine or store.log.trouble or not store.read().running(limit=1):
        return
    lock = store.folder.path / stored_paths.PUBLISHING_LOCK
    is_first_time = not lock.exists()
    if release := try_lock(lock):
        try:
            if is_first_time or abs(time.time() - lock.stat().st_mtime) >= PERIOD_SECONDS:
                publish_running(store)
                lock.touch()
        finally:
            release()


def publish_running(store: Store) -> None:
    """Publish the diff of each running task on this machine, and of its ancestors, if it has changed."""
    board = store.read()
    running = {one.id: one for task in board.running() for one in (task, *board.lineage(task))}
    for task in running.values():
        if task.snapshot_id and task.machine == store.log.machine:
            _publish_if_changed(store, task)


def _publish_if_changed(store: Store, task: Task) -> None:
    diff, last = task_diffs.so_far(store, task), last_published(store.folder, task)
    patch = without_secrets(diff.patch.encode()).decode()
    if not last or (last.changes, last.patch) != (diff.changes, patch):
        latest = RunningDiff(start=task.snapshot_id, published_at=store.now(), changes=diff.changes, patch=patch)
        store.log.publish(Patch(task.id, True, latest.model_dump_json().encode()))
        store.refresh()
