"""Deciding whose work a changed file is when hooks did not follow the task.

The decision goes by the tasks' areas, and by what is known of the other work in the checkout.
"""

import os
from collections.abc import Collection, Sequence

from flybridge.authorship.journal import Journal, Version
from flybridge.authorship.weave_builder import OwnFile
from flybridge.changes.diffs import own_lines, version_sync
from flybridge.changes.diffs.attribution_rules import Footprint, attribute
from flybridge.model.diff import FileDiff
from flybridge.model.event_types import EVENT_TYPES
from flybridge.model.evidence import ChangedFile
from flybridge.model.scope import as_area, relative_area, unmatched
from flybridge.model.task import Task
from flybridge.repo.tracked import files_in
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.store import Store

MOST_RUNNING = 200  # the most running tasks that are compared with each other
_STOP_EVENTS = ("task.released", "task.held", "task.rejected", "task.reopened")
_CLAIM_EVENTS = ("task.started", "task.taken_over", "agent.began")
_TASK_EVENTS = (
    *(name for name in EVENT_TYPES if name.startswith(("task.", "review.")) and name != "task.created"),
    *("agent.began", "agent.finished"),
)


def same_checkout(one: Task, other: Task) -> bool:
    return (one.worktree, one.machine) == (other.worktree, other.machine)


def has_set_out(task: Task) -> bool:
    """True if the task has its first snapshot, or was started although git failed to take one."""
    return bool(task.snapshot_id or (task.started_at and task.changes and task.changes.unavailable))


def areas_of(folder: Folder, task: Task) -> list[str]:
    """Return the task's scope as areas relative to its checkout."""
    tops = [folder.checkout_of(task).as_posix(), folder.root.as_posix()]
    return [relative_area(area.strip(), tops) for area in task.scope if area.strip()]


def unmatched_areas(folder: Folder, tasks: Sequence[Task], changed: Sequence[str] = ()) -> list[str]:
    """Return the tasks' areas that match no existing, changed or planned file in the first task's checkout.

    This runs git.
    """
    if not any(task.areas for task in tasks):
        return []
    checkout = folder.checkout_of(tasks[0])
    if (present := files_in(checkout)) is None:
        return []
    tops = [checkout.as_posix(), folder.root.as_posix()]
    areas = [relative_area(area.strip(), tops) for task in tasks for area in task.areas if area.strip()]
    planned = [relative_area(path, tops) for task in tasks for path in task.paths_to_change]
    # Git lists neither an empty or ignored folder nor what is in a submodule.
    unseen = [area for area in areas if not os.path.lexists(checkout / area.lstrip("/"))]
    return unmatched(unseen, [*changed, *planned, *present])


def first_claim(board: Board, task: Task) -> int:
    """Return the number of the event with which the task was first claimed, or 0 if it never was."""
    return next((claim.seq for claim in board.history.events(task_id=task.id, types=_CLAIM_EVENTS, first=1)), 0)


def own_whole_files(store: Store, task: Task, journal: Journal, changed: Sequence[FileDiff]) -> list[OwnFile]:
    """Return the changed files that belong to the task, each as a whole and with its grade.

    A file is left out if hooks saw other agents make all of its changes with calls that named it, or if only other
    tasks' areas cover it.
    """
    own, others = _footprints(store, task, journal)
    whose = own_lines.whose(store, task)
    has_lost_evidence = not task.branch and version_sync.has_hooks(store.read(), task)

    def is_anothers(version: Version) -> bool:
        return all(author.kind == "agent" for author in version.authors) and not whose.possibly(version.authors)

    kept = []
    for file in changed:
        seen = [one for path in file.paths for one in journal.since(path, journal.starts.get(task.id, -1))]
        theirs = [version for version in seen if not task.branch and is_anothers(version)]
        is_whole = bool(seen) and task.id in journal.starts
        if is_whole and theirs == seen and not any(version.authorship.is_inferred for version in theirs):
            continue
        if is_whole and all(whose.certainly(version.authors) for version in seen):
            kept.append(OwnFile(file, "sure"))
            continue
        verdict = "shared" if theirs else attribute(file.paths, own, others)
        if verdict == "shared":
            kept.append(OwnFile(file, "uncertain", "other work may have changed it too, and no hook saw whose"))
        elif verdict == "own" and has_lost_evidence:
            kept.append(OwnFile(file, "uncertain", "the record of who changed it is lost"))
        elif verdict == "own":
            kept.append(OwnFile(file, "sure"))
    return kept


def _footprints(store: Store, task: Task, journal: Journal) -> tuple[Footprint, list[Footprint]]:
    """Return the footprint of the task with its subtasks, and the footprints of other work in its checkout.

    The other work is the tasks that ran meanwhile without hooks following them, and the tasks that were merged.
    """
    board, folder = store.read(), store.folder
    family = version_sync.family_of(board, task)
    since = min(filter(None, (first_claim(board, member) for member in family)), default=0)
    related = {member.id for member in family}
    if not task.observed:
        related |= {ancestor.id for ancestor in board.lineage(task)}
    others = [other for other in ran_since(board, since) if other.id not in related and same_checkout(task, other)]

    def footprint(other: Task) -> Footprint:
        if not (other.changes and _has_saved_diff(other)):
            return Footprint(areas_of(folder, other))
        # Subtasks may run days apart. Between them, what finished tasks were found to own says more than areas do.
        owned: set[str] = set()
        if len(family) > 1:
            owned = _paths([file for file in other.changes.files if not file.shared])
        return Footprint([*areas_of(folder, other), *map(as_area, owned)], _paths(other.changes.files))

    arrivals = []
    if not task.worktree:
        merged = {event.task_id for event in board.history.events(types=["task.merged"], after=since)}
        arrivals = [_merge_footprint(other) for other in _tasks(board, merged - related)]
    done = [member.changes.files for member in family[1:] if member.changes and _has_saved_diff(member)]
    areas = [*family_areas(store, task), *(as_area(path) for files in done for path in _paths(files))]
    unseen = [other for other in others if not version_sync.is_followed(board, journal, other)]
    return Footprint(areas), [*map(footprint, unseen), *arrivals]


def family_areas(store: Store, task: Task) -> list[str]:
    """Return the areas of the task and of its subtasks."""
    return [area for member in version_sync.family_of(store.read(), task) for area in areas_of(store.folder, member)]


def ran_since(board: Board, since: int) -> list[Task]:
    """Return the tasks that are running, or that stopped running after the event with this number."""
    events = board.history.events(types=_TASK_EVENTS, after=since)
    stopped = {event.task_id for event in events if event.type in _STOP_EVENTS}
    moments = {(event.task_id, event.time) for event in events}
    named = _tasks(board, {event.task_id for event in events})
    left = [task for task in named if task.id in stopped or (task.id, task.finished_at) in moments]
    return list({task.id: task for task in (*board.running(), *left) if has_set_out(task)}.values())


def _tasks(board: Board, ids: Collection[int | None]) -> list[Task]:
    return [task for task_id in ids if task_id is not None and (task := board.get(Task, task_id))]


def _merge_footprint(merged: Task) -> Footprint:
    """Return the footprint of an isolated task in the main checkout, which it changes when it is merged."""
    files = merged.changes.files if merged.changes else ()
    return Footprint(["*"], saved=_paths(files))


def _has_saved_diff(task: Task) -> bool:
    return task.finished_at is not None and task.changes is not None and not task.changes.unavailable


def _paths(files: Sequence[ChangedFile]) -> set[str]:
    return {path for file in files for path in (file.path, file.old_path) if path}
