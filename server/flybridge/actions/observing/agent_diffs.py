"""One agent's own changes, over all of its tasks."""

from flybridge.actions.evidence import attribution, diffs
from flybridge.actions.evidence.diffs import TaskDiff
from flybridge.model.agent import Agent
from flybridge.model.evidence import Changes
from flybridge.model.task import Task
from flybridge.store.store import Store


def diff_of(store: Store, agent: Agent) -> TaskDiff:
    """Its tasks' patches in order, so a file that it changed in two tasks comes twice."""
    owned = [task for task in store.read().tasks(owner=agent.name, observed_too=True) if attribution.has_set_out(task)]
    ids = {task.id for task in owned}
    tasks = sorted((task for task in owned if task.parent_task_id not in ids), key=lambda task: task.started_at or 0)
    if not tasks and not (agent.hooks and store.settings().observe == "work"):
        return TaskDiff(Changes(unavailable=f"{agent.name} has had no task, and its edits are not observed."), [])
    parts = [(task, _without_its_helpers(store, task)) for task in tasks]
    gaps = " ".join(
        f"#{task.id}: {cause}" for task, part in parts if (cause := part.changes.unavailable or part.changes.missing)
    )
    files = [file for _, part in parts for file in part.files]
    changes = Changes(
        files=tuple(entry for _, part in parts if part.files for entry in part.changes.files),
        left_out=tuple(dict.fromkeys(path for _, part in parts for path in part.changes.left_out)),
        unavailable="" if files else gaps,
        missing=gaps if files else "",
    )
    return TaskDiff(changes, files)


def _without_its_helpers(store: Store, task: Task) -> TaskDiff:
    """A task's diff holds its subtasks' work, whoever did that."""
    board, diff = store.read(), diffs.diff_of(store, task)
    below = [one for one in board.descendants(task.id, observed_too=True) if one.owner not in ("", task.owner)]
    if not (below and diff.files):
        return diff
    theirs = {file.path for one in below for file in diffs.diff_of(store, one).changes.files}
    own = attribution.seen_by_hooks(board, store.folder, task, {one.owner for one in below}).edited
    kept = [
        (entry.model_copy(update={"shared": entry.shared or entry.path in theirs}), file)
        for entry, file in zip(diff.changes.files, diff.files, strict=True)
        if entry.path in own or entry.path not in theirs
    ]
    left_out = (*diff.changes.left_out, *sorted(theirs.difference(own)))
    changes = diff.changes.model_copy(update={"files": tuple(entry for entry, _ in kept), "left_out": left_out})
    return TaskDiff(changes, [file for _, file in kept])
