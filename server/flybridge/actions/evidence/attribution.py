"""Where tasks worked, going by their areas, by what hooks saw and by their saved diffs."""

import math
from collections.abc import Collection, Sequence

from flybridge.model.agent import Agent
from flybridge.model.attribution import Footprint
from flybridge.model.event_types import EVENT_TYPES
from flybridge.model.evidence import ChangedFile
from flybridge.model.scope import relative_area
from flybridge.model.task import Task
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.live import activity
from flybridge.store.live.activity_records import edits_since
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

MOST_RUNNING = 200  # tasks that are compared with each other
_PUT_DOWN = ("task.released", "task.held", "task.rejected")
_TAKEN = ("task.started", "task.taken_over", "agent.began")
_OF_TASKS = (
    *(name for name in EVENT_TYPES if name.startswith(("task.", "review.")) and name != "task.created"),
    *("agent.began", "agent.finished"),
)


def same_checkout(one: Task, other: Task) -> bool:
    return (one.worktree, one.machine) == (other.worktree, other.machine)


def has_set_out(task: Task) -> bool:
    """Whether it has its first snapshot, or was worked on although git failed to take one."""
    return bool(task.snapshot_id or (task.started_at and task.changes and task.changes.unavailable))


def areas_of(folder: Folder, task: Task) -> list[str]:
    tops = [folder.checkout_of(task).as_posix(), folder.root.as_posix()]
    return [relative_area(area.strip(), tops) for area in task.scope if area.strip()]


def mark_position(tx: Transaction, task: Task) -> None:
    """After a change of status. Hooks place their sightings by it, since the clock may be set back."""

    def mark() -> None:
        if tx.events:
            activity.advance(str(tx.folder.path), tx.events[-1].seq)
            if task.status == "in_progress" and task.owner:
                activity.begin_edits(str(tx.folder.path), task.owner, tx.events[0].seq - 1)

    tx.afterwards.append(mark)


def first_claim(board: Board, task: Task) -> int:
    """The number of its event."""
    return next((claim.seq for claim in board.history.events(task_id=task.id, types=_TAKEN, first=1)), 0)


def seen_by_hooks(board: Board, folder: Folder, task: Task, owners: Collection[str], since: int = 0) -> Footprint:
    """`owners` are the agents that have a task of their own, and so do not work for their parent's.

    `since` is the number of the event from which sightings count.
    """
    names = [name for name in (task.owner, *task.past_owners) if name]
    agents = [agent for name in names if (agent := board.find_agent(name))]
    claims = board.history.events(task_id=task.id, types=_TAKEN)
    start, end = max(first_claim(board, task), since), _finish_of(board, task)
    seen = {
        agent.name: edits_since(folder.path, agent.name, folder.checkout_of(task), start, end, _held(agent))
        for agent in _with_helpers(board, agents, owners)
    }
    needed_from = {claim.actor: max(claim.seq, start) for claim in reversed(claims)}
    hooked = [agent.name for agent in agents if agent.hooks] if task.started_at else []
    has_gaps = bool(hooked) and (
        any(seen[name].reaches_back >= needed_from.get(name, start) for name in hooked)
        or any(edits.gaps for edits in seen.values())
        or edits_since(folder.path, activity.ANYONE, folder.root, start, end).gaps
    )
    edited = {path for edits in seen.values() for path in edits.paths}
    ran_commands = any(edits.unseen for edits in seen.values())
    watched = sum(agent.hooks for agent in agents) == len(names) and not has_gaps
    saved = _paths(task.changes.files) if task.changes and _has_saved_diff(task) else None
    perhaps = {path for edits in seen.values() for path in edits.perhaps}
    only_edited = watched and not ran_commands
    return Footprint(
        edited,
        areas_of(folder, task),
        only_edited and not (edited or perhaps),
        saved,
        ran_commands,
        has_gaps,
        held_back=any(edits.held_back for edits in seen.values()),
        perhaps_edited=perhaps,
        only_edited=only_edited,
    )


def _held(agent: Agent) -> list[str]:
    """The calls that nobody can have allowed unseen, since their host has yet to show its dialog."""
    return [wait.call for wait in agent.waits if wait.call and wait.shown_at is None]


def around(store: Store, task: Task) -> tuple[Footprint, list[Footprint]]:
    """Of the task with its subtasks, and of all other work that changed its checkout meanwhile."""
    board, folder = store.read(), store.folder
    family = [task, *(member for member in board.descendants(task.id, observed_too=True) if not member.todo)]
    claims = [claim for member in family for claim in board.history.events(task_id=member.id, types=_TAKEN, first=1)]
    since = min((claim.seq for claim in claims), default=0)
    related = {member.id for member in (*family, *([] if task.observed else board.lineage(task)))}
    others = [other for other in ran_since(board, since) if other.id not in related and same_checkout(task, other)]
    owners = {name for member in (*family, *others) for name in (member.owner, *member.past_owners)}

    def footprint(member: Task) -> Footprint:
        # Subtasks may run days apart. Between them, what finished tasks were found to own says more than areas do.
        if len(family) > 1 and member.changes and _has_saved_diff(member):
            owned = [file for file in member.changes.files if member.id in related or not file.shared]
            return Footprint(
                _paths(owned), areas_of(folder, member), not member.changes.files, _paths(member.changes.files)
            )
        return seen_by_hooks(board, folder, member, owners, since)

    merged = [] if task.worktree else board.history.events(types=["task.merged"], after=since)
    arrivals = [_arrival(other) for other in _tasks(board, {event.task_id for event in merged} - related)]
    own = _combined([footprint(member) for member in family])
    bystanders = [_anyone(board, folder, task, since)] if own.only_read else []
    return own, [*map(footprint, others), *arrivals, *bystanders]


def _finish_of(board: Board, task: Task) -> float:
    """The number of the event with which it finished. A commit has one time, whatever the clock does."""
    events = board.history.events(task_id=task.id, types=_OF_TASKS) if task.finished_at else []
    return max((event.seq for event in events if event.time == task.finished_at), default=math.inf)


def ran_since(board: Board, since: int) -> list[Task]:
    events = board.history.events(types=_OF_TASKS, after=since)
    put_down = {event.task_id for event in events if event.type in _PUT_DOWN}
    moments = {(event.task_id, event.time) for event in events}
    named = _tasks(board, {event.task_id for event in events})
    left = [task for task in named if task.id in put_down or (task.id, task.finished_at) in moments]
    return list({task.id: task for task in (*board.running(), *left) if has_set_out(task)}.values())


def _tasks(board: Board, ids: Collection[int | None]) -> list[Task]:
    return [task for task_id in ids if task_id is not None and (task := board.get(Task, task_id))]


def _anyone(board: Board, folder: Folder, task: Task, since: int) -> Footprint:
    """What hooks saw any agent edit, with or without a task."""
    seen = [edits_since(folder.path, agent.name, folder.checkout_of(task), since, math.inf) for agent in board.agents()]
    edited = {path for edits in seen for path in edits.paths}
    return Footprint(edited, (), saved=edited)


def _arrival(merged: Task) -> Footprint:
    """An isolated task changes the main checkout when it is merged."""
    return Footprint((), ["*"], saved=_paths(merged.changes.files if merged.changes else ()))


def _combined(footprints: Sequence[Footprint]) -> Footprint:
    return Footprint(
        {path for footprint in footprints for path in footprint.edited},
        [area for footprint in footprints for area in footprint.areas],
        all(footprint.only_read for footprint in footprints),
        ran_commands=any(footprint.ran_commands for footprint in footprints),
        has_gaps=any(footprint.has_gaps for footprint in footprints),
        held_back=any(footprint.held_back for footprint in footprints),
        perhaps_edited={path for footprint in footprints for path in footprint.perhaps_edited},
        only_edited=all(footprint.only_edited or footprint.only_read for footprint in footprints),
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
