"""One agent's own changes, over all of its tasks."""

from pathlib import Path

from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Journal
from flybridge.authorship.weave_builder import known_as, loom_for
from flybridge.changes.diffs import attribution, task_diffs, version_sync
from flybridge.model.agent import Agent
from flybridge.model.errors import GitError
from flybridge.model.evidence import Changes, TaskDiff
from flybridge.model.task import Task
from flybridge.store.store import Store


def tasks_of(store: Store, agent: Agent) -> list[Task]:
    """Return the agent's tasks that have started, oldest first."""
    owned = [task for task in store.read().tasks(owner=agent.name, observed_too=True) if attribution.has_set_out(task)]
    return sorted(owned, key=lambda task: task.started_at or 0)


def whose(store: Store, agent: Agent, journal: Journal, tasks: list[Task]) -> Whose:
    """Return the selection of an agent's lines in one checkout, without those of tasks that hooks did not follow."""
    board = store.read()
    authors = {one for seen in journal.files.values() for version in seen for one in version.authors}
    unfollowed = {task.id for task in tasks if not version_sync.is_followed(board, journal, task)}
    others = None
    if unfollowed:
        others = frozenset(task for one in authors for task in one.tasks) - unfollowed
    return Whose(others, known_as(board, journal, agent))


def diff_of(store: Store, agent: Agent) -> TaskDiff:
    """Return the diff of everything that an agent has changed, in all of its checkouts.

    A task that hooks did not follow contributes its whole patch, so a file that two such tasks changed is listed twice.
    """
    tasks, folder = tasks_of(store, agent), store.folder
    if not tasks and not agent.hooks:
        return TaskDiff(Changes(unavailable=f"{agent.name} has had no task, and its edits are not observed."), [])
    places: dict[Path, list[Task]] = {}
    if agent.hooks:
        places[folder.locate(agent.checkout)] = []
    for task in tasks:
        places.setdefault(folder.checkout_of(task), []).append(task)
    parts = [part for place, there in places.items() for part in _parts_in(store, agent, place, there)]
    gaps = " ".join(filter(None, (part.changes.unavailable or part.changes.missing for part in parts)))
    files = [file for part in parts for file in part.files]
    left_out = dict.fromkeys(path for part in parts for path in part.changes.left_out)
    unavailable, missing = gaps, ""
    if files:
        unavailable, missing = "", gaps
    changes = Changes(
        files=tuple(entry for part in parts if part.files for entry in part.changes.files),
        left_out=tuple(path for path in left_out if all(file.path != path for file in files)),
        unavailable=unavailable,
        missing=missing,
    )
    return TaskDiff(changes, files)


def _parts_in(store: Store, agent: Agent, checkout: Path, tasks: list[Task]) -> list[TaskDiff]:
    """Return the pieces of an agent's diff in one checkout: woven lines where possible, and else its tasks' patches."""
    board, ids = store.read(), {task.id for task in tasks}
    journal = Journal(checkout)
    if agent.hooks:
        journal = version_sync.present(store.folder, checkout)
    own = whose(store, agent, journal, tasks)
    parts, followed = [], []
    for task in (task for task in tasks if task.parent_task_id not in ids):
        diff = task_diffs.diff_of(store, task)
        if cause := diff.changes.unavailable or diff.changes.missing:
            parts.append(TaskDiff(Changes(missing=f"#{task.id}: {cause}"), []))
        if version_sync.is_followed(board, journal, task):
            followed.append(diff)
        elif diff.files:
            parts.append(_without_others_subtasks(store, task, diff, set(journal.paths(own._replace(tasks=None)))))
    paths = set(journal.paths(own))
    guessed = {entry.path for diff in followed for entry in diff.changes.files if entry.shared and not entry.spans}
    guessed -= paths
    unread: set[str] = set()
    if paths:
        try:
            with loom_for(store, checkout, journal) as loom:
                woven, unread = loom.own_files(own, paths)
        except GitError as error:
            return [*parts, TaskDiff(Changes(unavailable=str(error)), [])]
        strays = {path for diff in followed for path in diff.changes.unexpected}
        entries = (
            task_diffs.entry_of(one).model_copy(update={"out_of_scope": one.diff.path in strays}) for one in woven
        )
        parts.append(TaskDiff(Changes(files=tuple(entries)), [one.diff for one in woven]))
    return [*parts, *(_only(diff, guessed | unread) for diff in followed)]


def _without_others_subtasks(store: Store, task: Task, diff: TaskDiff, seen: set[str]) -> TaskDiff:
    """Return a task's diff without the files that other agents changed in its subtasks.

    If hooks saw this agent change such a file too, the file is in `seen`. Then it stays, and is marked as shared.
    """
    below = [one for one in store.read().descendants(task.id, observed_too=True) if one.owner not in ("", task.owner)]
    theirs = {file.path for one in below for file in task_diffs.diff_of(store, one).changes.files}
    entries = (
        entry.model_copy(update={"shared": entry.shared or entry.path in theirs}) for entry in diff.changes.files
    )
    marked = TaskDiff(diff.changes.model_copy(update={"files": tuple(entries)}), diff.files)
    return _only(marked, {file.path for file in diff.files} - (theirs - seen))


def _only(diff: TaskDiff, paths: set[str]) -> TaskDiff:
    """Return the diff with only these paths. The others are listed as left out."""
    kept = [pair for pair in zip(diff.changes.files, diff.files, strict=False) if pair[0].path in paths]
    left_out = (*diff.changes.left_out, *(entry.path for entry in diff.changes.files if entry.path not in paths))
    return TaskDiff(Changes(files=tuple(entry for entry, _ in kept), left_out=left_out), [file for _, file in kept])
