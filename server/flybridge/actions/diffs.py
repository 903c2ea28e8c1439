"""A task's own diff: worked out from snapshots while it runs, and read from its saved patch afterwards."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge.model.agent import Agent
from flybridge.model.attribution import Footprint, attribute
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.evidence import ChangedFile, Changes
from flybridge.model.patch import parse_patch
from flybridge.model.scope import in_areas
from flybridge.model.task import Task
from flybridge.repo.snapshots import Snapshots
from flybridge.store import location
from flybridge.store.board import Board
from flybridge.store.disk import replace_file
from flybridge.store.folder import Folder
from flybridge.store.sightings import edits_since
from flybridge.store.store import Store


class TaskDiff(NamedTuple):
    changes: Changes  # says why, if the diff is unavailable
    files: list[FileDiff]  # the patches of `changes.files`

    @property
    def patch(self) -> str:
        return "".join(file.patch for file in self.files)


def checkout_of(folder: Folder, task: Task) -> Path:
    return folder.root / task.worktree


def snapshot(folder: Folder, checkout: Path) -> str:
    if location.is_no_project(str(checkout)):
        raise GitError(f"{checkout} is not a project folder, so no snapshot was taken.")
    return Snapshots(folder.path).take(checkout).id


def diff_of(store: Store, task: Task) -> TaskDiff:
    """The saved diff of finished work; else the work so far, which runs git."""
    if task.changes and task.finished_at:
        return _saved(store.folder, task, task.changes)
    return so_far(store, task)


def so_far(store: Store, task: Task) -> TaskDiff:
    if not task.snapshot_id:
        started = task.started_at or task.status != "pending"
        return _unavailable("No snapshot was taken when the task started." if started else "The task has not started.")
    checkout = checkout_of(store.folder, task)
    try:
        end = snapshot(store.folder, checkout)
        files = Snapshots(store.folder.path).compare(checkout, task.snapshot_id, end)
    except GitError as error:
        return _unavailable(str(error))
    own, others = _footprints(store, task) if files else (Footprint((), ()), [])
    kept, changed, left_out = [], [], []
    for file in files:
        paths = [file.path, *filter(None, [file.old_path])]
        whose = attribute(paths, own, others)
        if whose == "another":
            left_out.append(file.path)
            continue
        kept.append(file)
        changed.append(
            ChangedFile(
                path=file.path,
                kind=file.kind,
                old_path=file.old_path,
                added=file.added,
                removed=file.removed,
                shared=whose == "shared",
                out_of_scope=bool(task.scope) and not all(in_areas(path, own.areas) for path in paths),
            )
        )
    return TaskDiff(Changes(files=tuple(changed), left_out=tuple(left_out), snapshot_id=end), kept)


def save(store: Store, task: Task, diff: TaskDiff) -> None:
    if not diff.changes.unavailable:
        with store.named_failures():
            replace_file(store.folder.patch_file(task.id), diff.patch.encode(), durable=True)


def changed_since_finish(store: Store, task: Task) -> list[str]:
    """The files of a saved diff that are no longer as it has them."""
    if task.changes and task.changes.files and task.machine == store.log.machine:
        checkout = checkout_of(store.folder, task)
        with suppress(GitError):
            now = snapshot(store.folder, checkout)
            later = Snapshots(store.folder.path).compare(checkout, task.changes.snapshot_id, now)
            touched = {path for file in later for path in (file.path, file.old_path)}
            return [file.path for file in task.changes.files if file.path in touched]
    return []


def prune(store: Store) -> None:
    with suppress(GitError):
        Snapshots(store.folder.path).prune(store.folder.root, store.read().snapshots_in_use())


def _unavailable(reason: str) -> TaskDiff:
    return TaskDiff(Changes(unavailable=reason), [])


def _saved(folder: Folder, task: Task, changes: Changes) -> TaskDiff:
    if changes.unavailable or not changes.files:
        return TaskDiff(changes, [])
    try:
        return TaskDiff(changes, parse_patch(folder.patch_file(task.id).read_bytes().decode("utf-8", "replace")))
    except OSError as error:
        reason = f"The saved patch {folder.patch_file(task.id).name} cannot be read: {error.strerror}."
        return TaskDiff(changes.model_copy(update={"unavailable": reason}), [])


def _footprints(store: Store, task: Task) -> tuple[Footprint, list[Footprint]]:
    """Of the task with its subtasks, and of each other task that ran in its checkout meanwhile."""
    board = store.read()
    family = [task, *board.descendants(task.id)]
    related = {member.id for member in (*family, *board.lineage(task))}
    others = [
        other
        for other in (*board.tasks("in_progress"), *board.finished_since(task.started_at or 0))
        if other.snapshot_id
        and other.id not in related
        and (other.worktree, other.machine) == (task.worktree, task.machine)
    ]
    owners = {name for member in (*family, *others) for name in (member.owner, *member.past_owners)}
    # Subtasks may run days apart. Between them, what finished tasks were found to own says more than areas do.
    by_results = len(family) > 1

    def footprint(tasks: Sequence[Task]) -> Footprint:
        edited: set[str] = set()
        only_read = True
        for member in tasks:
            if by_results and member.changes and member.finished_at:
                edited.update(file.path for file in member.changes.files if not (file.shared and member in others))
                only_read &= not member.changes.files
                continue
            names = [name for name in (member.owner, *member.past_owners) if name]
            only_read &= all((agent := board.find_agent(name)) and agent.hooks for name in names)
            for agent in _crew(board, names, owners):
                start = max(member.started_at or 0, task.started_at or 0)
                seen = edits_since(
                    store.folder.path,
                    agent.name,
                    checkout_of(store.folder, task),
                    start,
                    member.finished_at or float("inf"),
                )
                edited |= seen.paths
                only_read &= not (seen.paths or seen.unseen)
        return Footprint(edited, [area for member in tasks for area in member.scope], only_read)

    return footprint(family), [footprint([other]) for other in others]


def _crew(board: Board, names: Sequence[str], owners: set[str]) -> list[Agent]:
    """These agents, and the sub-agents that work for them without a task of their own."""
    crew = [agent for name in names if (agent := board.find_agent(name))]
    for agent in crew:
        crew.extend(child for child in board.children(agent.name) if child.name not in owners)
    return crew
