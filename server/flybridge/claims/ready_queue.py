"""Which task an agent gets when it names none."""

from flybridge.board.task_state import ownership
from flybridge.changes.diffs import attribution, collisions
from flybridge.model.scope import areas_overlap
from flybridge.model.task import Task
from flybridge.store.transaction import Transaction

_PAGE = 16


def best(tx: Transaction, workflow_id: int | None) -> Task | None:
    """Return the task that the actor should take next, or None if no task is ready.

    First comes a task of the actor's own, and then a task that was left half done. The rest are ranked by priority,
    then by not overlapping with others' work, then by the longest chain of dependents.
    """
    half_done = [
        task
        for task in tx.interrupted()
        if workflow_id in (None, task.workflow_id) and not (task.waits_for or task.open_subtasks)
    ]
    first = [task for task in half_done if task.owner == tx.actor]
    first += tx.tasks("ready", workflow_id=workflow_id, owner=tx.actor, limit=1)
    first += [task for task in half_done if not ownership.is_taken(tx, task)]
    if first:
        return first[0]
    free = _head_of_queue(tx, workflow_id)
    if not free:
        return None
    return _first_without_overlap(tx, [*_earlier_step(tx, free[0]), *free])


def _head_of_queue(tx: Transaction, workflow_id: int | None) -> list[Task]:
    """Return the first few ready tasks that nobody else has taken, all with the most urgent priority among them."""
    free: list[Task] = []
    offset = 0
    while len(free) < _PAGE and (page := tx.tasks("ready", workflow_id=workflow_id, limit=_PAGE, offset=offset)):
        free += [task for task in page if not ownership.is_taken(tx, task)]
        offset += _PAGE
    return [task for task in free if task.priority == free[0].priority]


def _earlier_step(tx: Transaction, task: Task) -> list[Task]:
    """Return a list of the first earlier sibling that is ready, free and equally urgent, for a Task Master subtask.

    Empty if there is none, and for any other task. Task Master's subtasks are steps in order, often with no dependency
    that says so.
    """
    if task.parent_task_id is None or not task.source or task.source.format != "task-master":
        return []
    steps = (step for step in tx.subtasks(task.parent_task_id) if step.id < task.id and step.ready)
    return [step for step in steps if step.priority == task.priority and not ownership.is_taken(tx, step)][:1]


def _first_without_overlap(tx: Transaction, equals: list[Task]) -> Task:
    if not equals[0].scope:
        return equals[0]
    held = collisions.held_by_others(tx)
    return next((task for task in equals if not areas_overlap(attribution.areas_of(tx.folder, task), held)), equals[0])
