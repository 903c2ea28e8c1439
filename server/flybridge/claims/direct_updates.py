"""Setting a task's status and owner directly, as programs written for `.tasks/` folders do."""

from collections.abc import Sequence
from functools import partial

from flybridge.board.caller import Caller
from flybridge.board.task_state import ownership
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskEdit
from flybridge.claims import task_claims
from flybridge.model.errors import ConflictError
from flybridge.model.task import Status, Task, TaskReference
from flybridge.review import finish_task
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction


def update(
    caller: Caller,
    reference: TaskReference,
    status: Status | None = None,
    owner: str | None = None,
    *,
    add_blocked_by: Sequence[TaskReference] = (),
    add_blocks: Sequence[TaskReference] = (),
    remove_blocked_by: Sequence[TaskReference] = (),
) -> Task:
    """Change a task's status, owner and dependencies in one call, and return the task.

    A pending task may be completed at once, but never past its blockers, its checks or its review.
    """

    def edit(tx: Transaction) -> Task:
        task = task_edits.relink(
            tx, reference, add_blocked_by=add_blocked_by, add_blocks=add_blocks, remove_blocked_by=remove_blocked_by
        )
        wanted = None if status == task.status else status
        if wanted == "in_progress":
            return _start(tx, task, owner)
        if wanted == "pending" or wanted == "blocked" or wanted == "cancelled":
            task_edits.update(tx, task.id, TaskEdit(status=wanted, reason=f"set by {tx.actor}"))
        return _set_owner(tx, tx.task(task.id), owner)

    task = caller.store.read().task(reference)
    if status == "in_review":
        raise ConflictError(f"Task #{task.id} goes to review by being completed, where a review is required.")
    if status in ("completed", "failed") and status != task.status:
        report = finish_task.Report(result="success")
        if status == "failed":
            report = finish_task.Report(result="failed")
        guard = partial(_guard, caller.name)
        return finish_task.finish(caller, task, report, guard, first=edit).task
    task = caller.commit(edit)
    if task.status == "in_progress" and not task.snapshot_id:
        return task_claims.set_out(caller, task)
    return task


def _start(tx: Transaction, task: Task, owner: str | None) -> Task:
    """Start a task on behalf of its owner. The actor becomes the owner only if there is none and `owner` names none."""
    _guard(tx.actor, tx, task)
    started = task_claims.take(tx, tx.update(task, owner=""))
    started = _set_owner(tx, tx.update(started, owner=task.owner or tx.actor), owner or None)
    for name in {tx.actor, started.owner}:
        ownership.show_workload(tx, name)
    return tx.update(started, past_owners=task.past_owners, interrupted=False)


def _set_owner(tx: Transaction, task: Task, owner: str | None) -> Task:
    if owner in (None, task.owner):
        return task
    return task_edits.update(tx, task.id, TaskEdit(owner=owner))


def _guard(actor: str, board: Board, task: Task) -> None:
    ownership.refuse_former_owner(board, actor, task)
    if ownership.is_held_by_another(board, actor, task):
        raise ConflictError(f"Task #{task.id} is held by {task.owner}, and only its owner finishes it.")
    if task.status not in ("pending", "in_progress"):
        raise ConflictError(
            f"Task #{task.id} is {task.status}. Only a pending or running task can be started or finished."
        )
