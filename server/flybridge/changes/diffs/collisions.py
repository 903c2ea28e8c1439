"""Finding two running tasks that touch the same file, and telling both agents and the person once."""

from collections.abc import Collection, Sequence
from itertools import combinations
from pathlib import PurePosixPath

from flybridge.authorship import discards, journal
from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Journal
from flybridge.board import alerts
from flybridge.board.caller import Caller
from flybridge.board.notices import notify
from flybridge.changes.diffs import attribution
from flybridge.model.scope import as_area, in_areas
from flybridge.model.task import Task
from flybridge.model.wording import listing, one_line
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


def running(board: Board) -> list[Task]:
    return board.running(limit=attribution.MOST_RUNNING)


def held_by_others(tx: Transaction) -> list[str]:
    """Return the areas and files that other agents' running tasks work on, all as areas.

    Isolated tasks are left out.
    """
    tasks = [task for task in running(tx) if task.owner != tx.actor and not task.branch]
    areas = [area for task in tasks for area in attribution.areas_of(tx.folder, task)]
    return areas + [as_area(path) for paths in _touched(tx.folder, tasks) for path in paths]


def flag_at_start(tx: Transaction, task: Task) -> None:
    """Flag a collision with each running task that touches a file which this task plans to change."""
    if files := _declared(tx.folder, task):
        others = running(tx)
        for other, paths in zip(others, _touched(tx.folder, others), strict=True):
            flag(tx, other, task, files & paths)


def flag_at_finish(tx: Transaction, task: Task, shared: Sequence[str]) -> None:
    """Flag a collision with each running task whose areas, like this task's, cover one of the `shared` files.

    Without hooks, this is the first sure sign of a collision.
    """
    areas = attribution.areas_of(tx.folder, task)
    if paths := [path for path in shared if in_areas(path, areas)]:
        for other in running(tx):
            areas = attribution.areas_of(tx.folder, other)
            flag(tx, task, other, [path for path in paths if in_areas(path, areas)])


def flag_edited(store: Store) -> None:
    """Flag collisions among all running tasks, by the edits that hooks saw and the files that the tasks declare."""
    board = store.read()
    if len(tasks := [task for task in running(board) if attribution.has_set_out(task)]) < 2:
        return
    touching = [pair for pair in zip(tasks, _touched(store.folder, tasks), strict=True) if pair[1]]
    found = [
        (one, other, paths & others)
        for (one, paths), (other, others) in combinations(touching, 2)
        if paths & others and _should_flag(board, one, other)
    ]

    def flag_all(tx: Transaction) -> None:
        for one, other, paths in found:
            flag(tx, tx.task(one.id), tx.task(other.id), paths)

    if found:
        Caller.upkeep(store).commit(flag_all)


def flag(tx: Transaction, one: Task, other: Task, paths: Collection[str]) -> None:
    """Raise an alert and notify both owners that two tasks touch these files, unless that was done before.

    The alert closes when `other` finishes, if that is a declared task.
    """
    if not paths or not _should_flag(tx, one, other):
        return
    files = listing((one_line(path, 100) for path in sorted(paths)), 3)
    text = f"#{one.id} ({one.owner}) and #{other.id} ({other.owner}) both touch {files}."
    tx.emit("files.collided", text, other, other_task_id=one.id, paths=sorted(paths)[:50])
    alerts.raise_alert(tx, "collision", _alert_key(one, other), text, task_id=other.id, agent=other.owner)
    for task in (one, other):
        notify(tx, task.owner, f"{text} Agree by send_message on who edits what.", task, even_the_actor=True)


def _touched(folder: Folder, tasks: Sequence[Task]) -> list[set[str]]:
    """Return, for each task, the files that it plans to change or that hooks saw it change."""
    seen = {place: journal.read(folder.path, place) for place in map(folder.checkout_of, tasks)}
    return [_declared(folder, task) | _worked_on(folder, task, seen[folder.checkout_of(task)]) for task in tasks]


def _worked_on(folder: Folder, task: Task, seen: Journal) -> set[str]:
    """Return the files that hooks saw a task change. One in which it only threw others' changes away is left out."""
    whose, checkout = Whose(frozenset([task.id])), folder.checkout_of(task)
    paths = set()
    for path in seen.paths(whose, "likely"):
        versions = seen.versions_by(whose, path, "likely")
        if not all(discards.only_discards(folder.path, checkout, seen, path, one) for one in versions):
            paths.add(path)
    return paths


def _declared(folder: Folder, task: Task) -> set[str]:
    """Return the files that a task plans to change, relative to its checkout."""
    top = PurePosixPath(folder.checkout_of(task).as_posix())
    files = (top / path for path in task.paths_to_change)
    return {str(file.relative_to(top)) for file in files if top in file.parents}


def _should_flag(board: Board, one: Task, other: Task) -> bool:
    """True if two unrelated tasks of different agents run in one checkout, and have had no collision alert yet."""
    return (
        one.owner != other.owner
        and one.status == other.status == "in_progress"
        and attribution.same_checkout(one, other)
        and board.last_alert("collision", _alert_key(one, other)) is None
        and all(ancestor.id not in (one.id, other.id) for task in (one, other) for ancestor in board.lineage(task))
    )


def _alert_key(one: Task, other: Task) -> str:
    return f"tasks {min(one.id, other.id)} {max(one.id, other.id)}"
