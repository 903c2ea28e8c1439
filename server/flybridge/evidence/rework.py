"""How often a work went back to its files, from the journal and the log. No git runs."""

from bisect import bisect_right
from collections.abc import Sequence

from flybridge.authorship.weave_builder import as_shown
from flybridge.evidence.run_log import RunLog
from flybridge.evidence.work_facts import WorkFacts, start_of
from flybridge.model.change_size import Rework
from flybridge.model.task import Task
from flybridge.store.store import Store


def rework_of(store: Store, tasks: Sequence[Task]) -> Rework:
    """Return the rework in these tasks.

    Several edits in a row are one round. A file's next round begins after a test run, or in another turn or task.
    """
    if not tasks:
        return Rework()
    log, ids = RunLog(store, start_of(tasks)), {task.id for task in tasks}
    runs = [logged.run for logged in log.runs if logged.source.task_id in ids]
    starts = [run.started for run in runs]
    rounds: dict[str, set[tuple[int, int]]] = {}
    for checkout in {store.folder.checkout_of(task) for task in tasks}:
        for path, version in WorkFacts(store, log, checkout, tasks, (), 0).own_versions:
            task_id = max((one for author in version.authors for one in author.tasks if one in ids), default=0)
            rounds.setdefault(as_shown(path), set()).add((task_id, bisect_right(starts, version.changed_at)))
    repeated = {path: len(own) for path, own in rounds.items() if len(own) > 1}
    return Rework(repeated, sum(run.result == "failed" for run in runs))
