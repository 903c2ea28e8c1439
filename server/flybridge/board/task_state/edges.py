"""Keeping the task graph consistent: both sides of every edge, no cycle, and what each task still waits for."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from flybridge.board.task_state import gates
from flybridge.model.errors import InvalidError, NotFoundError
from flybridge.model.graph import find_cycle
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.store.transaction import Transaction

Edge = tuple[int, int]  # a task, and its dependency or its parent


def rewire(
    tx: Transaction, dependencies: Mapping[int, Sequence[int]], parents: Mapping[int, int | None] | None = None
) -> None:
    """Give these tasks these dependencies and parents. Refuses a dangling edge or a cycle."""
    parents = parents or {}
    with_new_edges = _set_dependencies(tx, dependencies)
    old_and_new_parents = _set_parents(tx, parents)
    _refuse_cycle(tx, [*with_new_edges, *parents])
    settle(tx, [*dependencies, *parents, *old_and_new_parents])


def _set_dependencies(tx: Transaction, dependencies: Mapping[int, Sequence[int]]) -> set[int]:
    """Set these tasks' dependencies, on both sides of each edge. Returns the tasks that gained a dependency."""
    gained: dict[int, set[int]] = {}
    lost: dict[int, set[int]] = {}
    for task_id, wanted in dependencies.items():
        task = tx.task(task_id)
        for needed in set(wanted) - set(task.dependencies):
            gained.setdefault(needed, set()).add(task_id)
        for needed in set(task.dependencies) - set(wanted):
            if task.open:
                gates.refuse_to_free_dependents(tx, tx.task(needed))
            lost.setdefault(needed, set()).add(task_id)
        tx.update(task, dependencies=tuple(dict.fromkeys(wanted)))
    for needed in gained.keys() | lost.keys():
        task = tx.task(needed)
        tx.update(task, blocks=tuple(sorted({*task.blocks, *gained.get(needed, ())} - lost.get(needed, set()))))
    return {waiter for waiters in gained.values() for waiter in waiters}


def _set_parents(tx: Transaction, parents: Mapping[int, int | None]) -> set[int]:
    """Set these tasks' parents. Returns the tasks that gained or lost a subtask."""
    concerned = set()
    for task_id, parent in parents.items():
        task = tx.task(task_id)
        if task.parent_task_id is not None:
            concerned.add(task.parent_task_id)
        if parent is not None:
            concerned.add(tx.task(parent).id)
        tx.update(task, parent_task_id=parent)
    return concerned


def inherit_workflows(tx: Transaction, parents: Mapping[int, int | None]) -> None:
    """Move each of these subtasks, with its descendants, into its parent's workflow."""
    for task_id, parent_id in parents.items():
        if parent_id is not None and tx.task(task_id).workflow_id != (workflow_id := tx.task(parent_id).workflow_id):
            for task in (tx.task(task_id), *tx.descendants(task_id)):
                tx.update(task, workflow_id=workflow_id)


def _refuse_cycle(tx: Transaction, changed: Iterable[int]) -> None:
    if cycle := find_cycle(changed, tx.links):
        shown = [f"#{task_id} {one_line(tx.task(task_id).subject, 40)}" for task_id in cycle[:12]]
        if len(shown) < len(cycle):
            shown.append("…")
        path = " → ".join(shown)
        raise InvalidError(
            f"That would make a cycle, each task waiting for the next: {path}. "
            "Remove one of these dependencies. A parent already waits for its subtasks."
        )


def settle(tx: Transaction, task_ids: Iterable[int]) -> list[int]:
    """Work out again what these tasks and their subtasks wait for. Returns those that became ready."""
    became_ready = []
    queue = deque(dict.fromkeys(task_ids))
    while queue:
        task = tx.task(queue.popleft())
        inherited: tuple[int, ...] = ()
        if task.parent_task_id is not None:
            inherited = tx.task(task.parent_task_id).waits_for
        settled = tx.update(
            task,
            blockedBy=tuple(needed for needed in task.dependencies if tx.task(needed).open),
            inherited_blockers=inherited,
            open_subtasks=len(tx.open_subtasks(task.id)),
        )
        if settled.waits_for != task.waits_for:
            queue.extend(subtask.id for subtask in tx.subtasks(task.id))
        if settled.ready and not task.ready:
            became_ready.append(task.id)
    return became_ready


def settle_around(tx: Transaction, task: Task) -> list[int]:
    """Update the dependents and the parent of a task whose status changed. Returns the tasks that became ready."""
    waiting = list(task.blocks)
    if task.parent_task_id is not None:
        waiting.append(task.parent_task_id)
    return settle(tx, waiting)


def add_where_possible(tx: Transaction, dependencies: Sequence[Edge], parents: Sequence[Edge]) -> list[Edge]:
    """Add the edges that neither dangle nor close a cycle, and return the others."""
    if not dependencies and not parents:
        return []
    try:
        with tx.attempt():
            wanted: dict[int, list[int]] = {}
            for waiter, needed in dependencies:
                wanted.setdefault(waiter, list(tx.task(waiter).dependencies)).append(needed)
            rewire(tx, wanted, dict(parents))
    except (InvalidError, NotFoundError):
        if len(dependencies) + len(parents) == 1:
            return [*dependencies, *parents]
        if dependencies and parents:
            return add_where_possible(tx, [], parents) + add_where_possible(tx, dependencies, [])
        half = (len(dependencies) + len(parents)) // 2
        first = add_where_possible(tx, dependencies[:half], parents[:half])
        return first + add_where_possible(tx, dependencies[half:], parents[half:])
    return []
