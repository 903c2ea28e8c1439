"""The diff of several tasks together, and the part of any diff that lies under some paths."""

from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Journal
from flybridge.authorship.weave_builder import as_shown, loom_for
from flybridge.changes.diffs import own_lines, task_diffs, version_sync
from flybridge.model.errors import GitError
from flybridge.model.evidence import Changes, TaskDiff
from flybridge.model.task import Task
from flybridge.store.store import Store


def outermost(store: Store, tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks, each once and oldest first, without those whose lines another of them includes."""
    board, by_id = store.read(), {task.id: task for task in tasks}
    tops = [task for task in by_id.values() if not any(above.id in by_id for above in board.lineage(task))]
    return sorted(tops, key=lambda task: task.started_at or 0)


def followed_among(store: Store, tasks: Sequence[Task], journal: Journal) -> tuple[list[Task], Whose | None]:
    """Return the tasks whose lines the journal has, and the selection of their work if there are any."""
    followed = [task for task in tasks if version_sync.is_followed(store.read(), journal, task)]
    if not followed:
        return [], None
    return followed, Whose(frozenset().union(*(own_lines.whose(store, task).tasks or () for task in followed)))


def diff_of(store: Store, tasks: Sequence[Task]) -> TaskDiff:
    """Return what these tasks have changed together.

    Where a file's versions are not stored, it is listed once for each task that changed it, oldest first.
    """
    tasks = outermost(store, tasks)
    diffs = {task.id: task_diffs.diff_of(store, task) for task in tasks}
    causes = {task_id: diff.changes.unavailable or diff.changes.missing for task_id, diff in diffs.items()}
    gaps = " ".join(f"#{task_id}: {cause}" for task_id, cause in causes.items() if cause)
    parts = {task_id: list(zip(diff.changes.files, diff.files, strict=False)) for task_id, diff in diffs.items()}
    places: dict[Path, list[Task]] = {}
    for task in (task for task in tasks if task.machine == store.log.machine):
        places.setdefault(store.folder.checkout_of(task), []).append(task)
    joint = []
    for checkout in filter(Path.is_dir, places):
        journal = version_sync.present(store.folder, checkout)
        followed, whose = followed_among(store, places[checkout], journal)
        if whose is None:
            continue
        paths = set(journal.paths(whose))
        try:
            with loom_for(store, checkout, journal) as loom:
                woven, unread = loom.own_files(whose, paths)
        except GitError as error:
            return TaskDiff(Changes(unavailable=str(error)), [])
        covered = set(map(as_shown, paths - unread))
        for task in followed:
            parts[task.id] = [part for part in parts[task.id] if covered.isdisjoint(part[1].paths)]
        joint += [(task_diffs.entry_of(file), file.diff) for file in woven]
    joint += [part for some in parts.values() for part in some]
    if gaps and not joint:
        return TaskDiff(Changes(unavailable=gaps), [])
    return TaskDiff(Changes(files=tuple(entry for entry, _ in joint), missing=gaps), [file for _, file in joint])


def under(diff: TaskDiff, paths: Collection[str]) -> TaskDiff:
    """Return the diff with only the files that are at or below these paths. A rename counts under both of its names."""
    pairs = zip(diff.changes.files, diff.files, strict=False)
    kept = [(entry, file) for entry, file in pairs if any(is_under(path, paths) for path in file.paths)]
    left_out = tuple(path for path in diff.changes.left_out if is_under(path, paths))
    changes = diff.changes.model_copy(update={"files": tuple(entry for entry, _ in kept), "left_out": left_out})
    return diff._replace(changes=changes, files=[file for _, file in kept])


def is_under(path: str, paths: Collection[str]) -> bool:
    """True if a file is one of these paths or lies in one of them. All are relative to the checkout, which is "."."""
    return any(PurePosixPath(as_shown(path)).is_relative_to(as_shown(one)) for one in paths)
