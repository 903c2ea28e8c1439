"""Two live tasks at one file: telling both agents and the person, once."""

from collections.abc import Collection
from itertools import combinations

from flybridge.actions import alerts
from flybridge.actions.caller import Caller
from flybridge.actions.post import notify
from flybridge.model.scope import as_area
from flybridge.model.task import Task
from flybridge.model.wording import listing, one_line
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.sightings import edits_since
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


def _edited(folder: Folder, task: Task) -> set[str]:
    return edits_since(folder.path, task.owner, folder.root / task.worktree, task.started_at or 0, float("inf")).paths


def _declared(task: Task) -> set[str]:
    return {file.path for file in task.related_files if file.type in ("TO_MODIFY", "CREATE")}


def _can_collide(board: Board, one: Task, other: Task) -> bool:
    return (
        one.owner != other.owner
        and (one.worktree, one.machine) == (other.worktree, other.machine)
        and one not in board.lineage(other)
        and other not in board.lineage(one)
        and board.last_alert("collision", _pair(one, other)) is None
    )


def _pair(one: Task, other: Task) -> str:
    return f"tasks {min(one.id, other.id)} {max(one.id, other.id)}"


def reach(tx: Transaction, task: Task) -> list[str]:
    """The files that a running task holds, as areas."""
    return [*task.scope, *map(as_area, _edited(tx.folder, task))]


def flag_declared(tx: Transaction, task: Task) -> None:
    if files := _declared(task):
        for other in tx.tasks("in_progress", limit=200):
            flag(tx, other, task, files & _declared(other))


def flag_edited(store: Store) -> None:
    """From what hooks saw."""
    board = store.read()
    running = (task for agent in board.agents() if agent.hooks for task in board.tasks("in_progress", owner=agent.name))
    edits = [(task, _edited(store.folder, task)) for task in running]
    found = [
        (one, other, paths & others)
        for (one, paths), (other, others) in combinations(edits, 2)
        if paths & others and _can_collide(board, one, other)
    ]

    def flag_all(tx: Transaction) -> None:
        for one, other, paths in found:
            flag(tx, one, other, paths)

    if found:
        Caller.upkeep(store).commit(flag_all)


def flag(tx: Transaction, one: Task, other: Task, paths: Collection[str]) -> None:
    """The alert closes when `other` finishes."""
    if not paths or not _can_collide(tx, one, other):
        return
    files = listing((one_line(path, 100) for path in sorted(paths)), 3)
    text = f"#{one.id} ({one.owner}) and #{other.id} ({other.owner}) both touch {files}."
    tx.emit("files.collided", text, other, other_task_id=one.id, paths=sorted(paths)[:50])
    alerts.raise_alert(tx, "collision", _pair(one, other), text, task_id=other.id, agent=other.owner)
    for task in (one, other):
        notify(tx, task.owner, f"{text} Agree by send_message on who edits what.", task, even_the_actor=True)
