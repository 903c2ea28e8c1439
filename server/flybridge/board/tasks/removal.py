"""Deleting, clearing and restoring tasks. A removed task is only hidden: the log keeps it, with its edges."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from flybridge.board import alerts
from flybridge.board.agents import presence
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import notify, withdraw_review_request
from flybridge.board.task_state import edges, ownership, reviewers
from flybridge.board.task_state.edges import Edge
from flybridge.board.tasks import task_edits
from flybridge.model.agent import HUMAN
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.event_types import EventType
from flybridge.model.record import Document
from flybridge.model.task import FINISHED, Task, TaskReference
from flybridge.model.wording import counted, task_numbers
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


class Removal(NamedTuple):
    backup: int  # what `flybridge restore` takes
    task_ids: list[int]


def prepare(store: Store) -> None:
    """Prepare for a removal: update agents' presence, to know who still holds tasks, and back up the board."""
    presence.refresh(store)
    # The board's own log is what `restore` reads, so a data folder that cannot be written does not stop the call.
    with suppress(OSError):
        store.back_up()


def delete(caller: Caller, reference: TaskReference) -> Removal:
    prepare(caller.store)
    return _delete(caller, reference)


@transactional
def _delete(tx: Transaction, reference: TaskReference) -> Removal:
    task = ownership.declared(tx.task(reference))
    if task.status == "completed":
        raise ConflictError(f"Task #{task.id} is completed, and stays as a record of the work.")
    family = [task]
    for member in family:  # a completed subtask is a record too, and stays with all that is under it
        family.extend(subtask for subtask in tx.subtasks(member.id) if subtask.status != "completed")
    inside = {task.id, *(descendant.id for descendant in tx.descendants(task.id))}
    if dependents := {dependent for member in family for dependent in member.blocks} - inside:
        raise ConflictError(
            f"Task #{task.id} is a dependency of {task_numbers(sorted(dependents))}. "
            "Remove it from their dependencies first, or cancel it with update_task."
        )
    return _remove(tx, family, "task.deleted", f"deleted #{task.id} {task.subject}", task.workflow_id)


def clear(caller: Caller, workflow_id: int | None = None) -> Removal | None:
    prepare(caller.store)
    return caller.commit(lambda tx: clear_workflow(tx, task_edits.workflow_for(tx, workflow_id), finished_too=False))


def clear_workflow(tx: Transaction, workflow_id: int | None, *, finished_too: bool) -> Removal | None:
    """Remove a workflow's unfinished tasks. If `workflow_id` is None, remove those that are in no workflow.

    With `finished_too`, finished tasks are removed as well, unless they await a merge.
    """
    to_remove = [
        task
        for task in tx.tasks(workflow_id=workflow_id or 0)
        if task.status not in FINISHED or (finished_too and not task.awaits_merge)
    ]
    if not to_remove:
        return None
    return _remove(tx, to_remove, "tasks.cleared", f"cleared {counted(len(to_remove), 'task')}", workflow_id)


def _remove(
    tx: Transaction, to_remove: Sequence[Task], event: EventType, summary: str, workflow_id: int | None
) -> Removal:
    for task in to_remove:
        if tx.actor != HUMAN and ownership.is_held_by_another(tx, tx.actor, task):
            raise ConflictError(
                f"Task #{task.id} is held by {task.owner}, so nothing was removed. "
                "Wait for it, or have it released with update_task."
            )
    ids = {task.id for task in to_remove}
    cut = [(waiter, task.id) for task in to_remove for waiter in task.blocks if waiter not in ids]
    orphans = [
        (child.id, task.id)
        for task in to_remove
        for child in tx.subtasks(task.id, observed_too=True)
        if child.id not in ids
    ]
    edges.rewire(
        tx,
        {waiter: [needed for needed in tx.task(waiter).dependencies if needed not in ids] for waiter, _ in cut},
        {child: None for child, _ in orphans},
    )
    for needed in {needed for task in to_remove for needed in task.dependencies} - ids:
        tx.update(tx.task(needed), blocks=tuple(waiter for waiter in tx.task(needed).blocks if waiter not in ids))

    seq = tx.emit(event, summary, workflow_id=workflow_id, task_ids=sorted(ids), cut=cut, orphans=orphans).seq
    for task in to_remove:
        tx.update(task, removed_in=seq)
        alerts.close_for_task(tx, task)
        withdraw_review_request(tx, task)
        if task.branch:
            way_out = f"`flybridge restore {seq}` brings the task back, to merge or discard."
            text = f"Task #{task.id} was removed, and its work is still on branch {task.branch}. {way_out}"
            alerts.raise_alert(tx, "stale", _worktree_alert_key(task), text)
        if task.open and task.owner:
            ownership.show_workload(tx, task.owner)
            notify(tx, task.owner, f"{tx.actor} removed your task. Stop work on it.", task)
    edges.settle(tx, {task.parent_task_id for task in to_remove if task.parent_task_id is not None} - ids)
    return Removal(seq, sorted(ids))


@transactional
def restore(tx: Transaction, backup: int | None = None) -> Removal:
    """Bring back the tasks of one delete or clear, by default the latest."""
    removals = tx.removals()
    if not removals or backup not in (None, *removals):
        what = "delete or clear" if backup is None else f"backup {backup}"
        raise NotFoundError(f"There is no {what} to restore. `flybridge restore --list` shows what there is.")
    seq = removals[-1] if backup is None else backup
    removal = tx.history.event(seq)
    returning = tx.removed_in(seq)
    task_edits.make_room(tx, len(returning))
    for task in returning:
        tx.update(task, removed_in=None, dependencies=(), blocks=(), blockedBy=(), parent_task_id=None)

    ids = [task.id for task in returning]
    cuts: Document = {}
    workflow_id = None
    if removal:
        cuts, workflow_id = removal.data, removal.workflow_id
    dependencies, parents = _edges_to_restore(tx, returning, cuts)
    lost_parents = edges.add_where_possible(tx, [], parents)
    lost_dependencies = edges.add_where_possible(tx, dependencies, [])
    edges.settle(tx, ids)
    lost = lost_parents + lost_dependencies
    summary = f"restored {task_numbers(ids)}"
    if lost:
        summary += f"; {counted(len(lost), 'edge')} could not be put back"
    tx.emit(
        "tasks.restored",
        summary,
        workflow_id=workflow_id,
        task_ids=ids,
        lost_edges=lost,
        lost_parents=lost_parents,
    )
    for task in returning:
        alerts.close(tx, "stale", _worktree_alert_key(task))
        ownership.show_workload(tx, task.owner)
        if task.status == "in_review":
            reviewers.request_review(tx, task)
        elif task.status == "in_progress":
            tx.update(task, interrupted=True)
            notify(tx, task.owner, f"{tx.actor} restored your task.", task)
    return Removal(seq, ids)


def _worktree_alert_key(task: Task) -> str:
    return f"worktree {task.id}"


def _edges_to_restore(tx: Transaction, returning: Sequence[Task], cuts: Document) -> tuple[list[Edge], list[Edge]]:
    """Return the dependency edges and the parent edges to put back with the returning tasks.

    These are the tasks' own edges, the edges that their removal cut, and the edges that an earlier restore had to leave
    out.
    """
    dependencies = [(task.id, needed) for task in returning for needed in task.dependencies]
    parents = [(task.id, task.parent_task_id) for task in returning if task.parent_task_id is not None]
    dependencies += [(waiter, needed) for waiter, needed in cuts.get("cut", [])]
    parents += [(child, parent) for child, parent in cuts.get("orphans", [])]
    ids = {task.id for task in returning}
    for earlier in tx.history.events(types=["tasks.restored"], after=returning[0].removed_in or 0):
        for one, other in earlier.data["lost_edges"]:
            if one not in ids and other not in ids:
                continue
            if [one, other] in earlier.data["lost_parents"]:
                parents.append((one, other))
            else:
                dependencies.append((one, other))
    return dependencies, [(child, parent) for child, parent in parents if _may_nest(tx, child, parent)]


def _may_nest(tx: Transaction, child_id: int, parent_id: int) -> bool:
    """True if the task can go back under this parent.

    It cannot if it has another parent, or if it is open and this parent is finished or in review.
    """
    child, parent = tx.get(Task, child_id), tx.get(Task, parent_id)
    assert child and parent
    return child.parent_task_id is None and not (child.open and parent.status in (*FINISHED, "in_review"))
