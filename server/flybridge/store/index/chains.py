"""Keeping each open task's `chain`: the length of the longest chain of open tasks that starts with it."""

from collections import Counter, defaultdict
from graphlib import TopologicalSorter

from flybridge.store.index.database import Index

_MANY = 2_000  # for this many tasks, one pass over all open tasks is quicker than a query for each
_REDO = """
    WITH fresh(length) AS (
        SELECT 1 + ifnull(max(chain), 0) FROM waits CROSS JOIN tasks ON id = waiter WHERE needed = ?1 AND open
    )
    UPDATE tasks SET chain = (SELECT length FROM fresh)
    WHERE id = ?1 AND open AND chain != (SELECT length FROM fresh)
"""


def needed_by(index: Index, task_id: int) -> list[int]:
    """Return the open tasks that this task waits for: its dependencies and its subtasks."""
    sql = "SELECT needed FROM waits JOIN tasks ON id = needed WHERE waiter = ? AND open"
    return [needed for (needed,) in index.run(sql, task_id)]


def redo(index: Index, task_ids: set[int]) -> None:
    """Recompute `chain` for these tasks, and then for the tasks that they wait for, until no length changes."""
    if len(task_ids) >= _MANY:
        _redo_all(index)
        return
    while task_ids:
        batch, task_ids = task_ids, set()
        needs = {task_id: needed_by(index, task_id) for task_id in batch}
        order = TopologicalSorter({task_id: batch.intersection(needs[task_id]) for task_id in batch})
        for task_id in reversed(list(order.static_order())):
            if index.changes(_REDO, task_id):
                task_ids.update(needed for needed in needs[task_id] if needed not in batch)


def _redo_all(index: Index) -> None:
    stored: dict[int, int] = dict(index.run("SELECT id, chain FROM tasks WHERE open"))
    needs, waiters = defaultdict[int, list[int]](list), Counter[int]()
    for needed, waiter in index.run("SELECT needed, waiter FROM waits"):
        if needed in stored and waiter in stored:
            needs[waiter].append(needed)
            waiters[needed] += 1
    lengths = dict.fromkeys(stored, 1)
    settled = [task_id for task_id in stored if task_id not in waiters]
    for waiter in settled:
        for needed in needs.get(waiter, ()):
            lengths[needed] = max(lengths[needed], lengths[waiter] + 1)
            waiters[needed] -= 1
            if not waiters[needed]:
                settled.append(needed)
    if len(settled) < len(stored):
        raise ValueError("tasks wait for each other in a cycle")
    changed = [(length, task_id) for task_id, length in sorted(lengths.items()) if length != stored[task_id]]
    index.run_many("UPDATE tasks SET chain = ? WHERE id = ?", changed)
