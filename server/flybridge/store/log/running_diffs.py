"""The last diff that a running task's machine published, for the machines that cannot see its checkout."""

from contextlib import suppress

from flybridge.model.evidence import Changes
from flybridge.model.record import Value
from flybridge.model.task import Task
from flybridge.store.folder import Folder


class RunningDiff(Value):
    start: str  # the task's snapshot, which changes when another machine takes it over
    published_at: float
    changes: Changes
    patch: str


def last_published(folder: Folder, task: Task) -> RunningDiff | None:
    with suppress(OSError, ValueError):
        diff = RunningDiff.model_validate_json(folder.patch_file(task.id, running=True).read_bytes())
        if diff.start == task.snapshot_id:
            return diff
    return None
