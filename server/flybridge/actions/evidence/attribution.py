"""Where tasks worked, going by their areas, by what hooks saw and by their saved diffs."""

import math
from collections.abc import Collection, Sequence

from flybridge.model.agent import Agent
from flybridge.model.attribution import Footprint
from flybridge.model.evidence import ChangedFile
from flybridge.model.scope import relative_area
from flybridge.model.task import Task
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.live.activity_records import edits_since
from flybridge.store.store import Store

MOST_RUNNING = 200  # tasks that are compared with each other
_PUT_DOWN = ("task.released", "task.held", "task.rejected")


def same_checkout(one: Task, other: Task) -> bool:
    return (one.worktree, one.machine) == (other.worktree, other.machine)


def has_set_out(task: Task) -> bool:
    """Whether it has its first snapshot, or was worked on although git failed to take one."""
    return bool(task.snapshot_id or (task.started_at and task.changes and task.changes.unavailable))


def areas_of(folder: Folder, task: Task) -> list[str]:
    tops = [folder.checkout_of(task).as_posix(), folder.root.as_posix()]
    return [relative_area(area.strip(), tops) for area in task.scope if area.strip()]


def seen_by_hooks(
    board: Board, folder: Folder, task: Task, owners: Collection[str], since: float = 0, skew: float = 0
) -> Footprint:
    """`owners` are the agents that have a task of their own, and so do not work for their parent's.

    `skew` is how far the board's clock is ahead of this machine's, by which hooks note their times.
    """
    names = [name for name in (task.owner, *task.past_owners) if name]
    agents = [agent for name in names if (agent := board.find_agent(name))]
    start, end = max(task.started_at or 0, since), task.finished_at or math.inf
    seen = [
        edits_since(folder.path, agent.name, folder.checkout_of(task), start - skew, end - skew)
        for agent in _with_helpers(board, agents, owners)
    ]
    edited = {path for edits in seen for path in edits.paths}
    watched = sum(agent.hooks for agent in agents) == len(names)
    only_read = watched and not edited and not any(edits.unseen for edits in seen)
    saved = _paths(task.changes.files) if task.changes and _has_saved_diff(task) else None
    return Footprint(edited, areas_of(folder, task), only_read, saved)


def around(store: Store, task: Task) -> tuple[Footprint, list[Footprint]]:
    """Of the task with its subtasks, and of all other work that changed its checkout meanwhile."""
    board, folder, since = store.read(), store.folder, task.started_at or 0
    family = [task, *board.descendants(task.id)]
    related = {member.id for member in (*family, *board.lineage(task))}
    others = [other for other in _ran_since(board, since) if other.id not in related and same_checkout(task, other)]
    owners = {name for member in (*family, *others) for name in (member.owner, *member.past_owners)}

    def footprint(member: Task) -> Footprint:
        # Subtasks may run days apart. Between them, what finished tasks were found to own says more than areas do.
        if len(family) > 1 and member.changes and _has_saved_diff(member):
            owned = [file for file in member.changes.files if member.id in related or not file.shared]
            return Footprint(
                _paths(owned), areas_of(folder, member), not member.changes.files, _paths(member.changes.files)
            )
        return seen_by_hooks(board, folder, member, owners, since, store.log.skew)

    merged = [] if folder.checkout_of(task) != folder.root else _tasks_of_events(board, ["task.merged"], since)
    arrivals = [_arrival(other) for other in merged if other.id not in related]
    return _combined([footprint(member) for member in family]), [*map(footprint, others), *arrivals]


def _ran_since(board: Board, since: float) -> list[Task]:
    tasks = [*board.tasks("in_progress"), *board.finished_since(since), *_tasks_of_events(board, _PUT_DOWN, since)]
    return list({task.id: task for task in tasks if has_set_out(task)}.values())


def _tasks_of_events(board: Board, types: Collection[str], since: float) -> list[Task]:
    events = board.history.events(types=types, last=MOST_RUNNING)
    ids = {event.task_id for event in events if event.time >= since and event.task_id is not None}
    return [task for task_id in ids if (task := board.get(Task, task_id))]


def _arrival(merged: Task) -> Footprint:
    """An isolated task changes the main checkout when it is merged."""
    return Footprint((), ["*"], saved=_paths(merged.changes.files if merged.changes else ()))


def _combined(footprints: Sequence[Footprint]) -> Footprint:
    return Footprint(
        {path for footprint in footprints for path in footprint.edited},
        [area for footprint in footprints for area in footprint.areas],
        all(footprint.only_read for footprint in footprints),
    )


def _has_saved_diff(task: Task) -> bool:
    return task.finished_at is not None and task.changes is not None and not task.changes.unavailable


def _paths(files: Sequence[ChangedFile]) -> set[str]:
    return {path for file in files for path in (file.path, file.old_path) if path}


def _with_helpers(board: Board, agents: Sequence[Agent], owners: Collection[str]) -> list[Agent]:
    crew = list(agents)
    for agent in crew:
        crew.extend([child for child in board.children(agent.name) if child.name not in owners and child not in crew])
    return crew
