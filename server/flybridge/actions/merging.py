"""The person merges or discards an isolated task's worktree."""

from flybridge.actions import diffs, edges, ownership
from flybridge.actions.caller import Caller, transactional
from flybridge.actions.finishing import Finish
from flybridge.actions.post import notify, notify_coordinator
from flybridge.model.drafts import TaskReference
from flybridge.model.errors import ConflictError
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.repo import worktrees
from flybridge.store.transaction import Transaction


def _isolated(person: Caller, reference: TaskReference) -> Task:
    task = person.store.read().task(reference)
    if not task.branch:
        raise ConflictError(f"Task #{task.id} has no worktree of its own: it was not isolated, or is already merged.")
    if task.machine != person.store.log.machine:
        raise ConflictError(f"The worktree of task #{task.id} is on {task.machine}. Merge or discard it there.")
    return task


def merge(person: Caller, reference: TaskReference) -> Finish:
    task, folder = _isolated(person, reference), person.store.folder
    if task.status != "completed":
        advice = f"Approve it first: `flybridge approve {task.id}`." if task.status == "in_review" else "Wait for it."
        raise ConflictError(f"Task #{task.id} is {task.status}, and only completed work is merged. {advice}")
    message = f"{one_line(task.subject, 60)} (task #{task.id})"
    worktrees.merge(folder.root, diffs.checkout_of(folder, task), task.branch, message)
    return _note_merge(person, task)


@transactional
def _note_merge(tx: Transaction, task: Task) -> Finish:
    merged = tx.update(task, branch="")
    unblocked = edges.settle_around(tx, merged)
    tx.emit("task.merged", f"merged {task.branch}", task, branch=task.branch, unblocked=unblocked)
    notify_coordinator(tx, task, f"The person merged #{task.id}.")
    return Finish(merged, unblocked)


def discard(person: Caller, reference: TaskReference) -> Task:
    """The work stays on a renamed branch. The task fails, so that nothing is built on work that is not there."""
    task, folder = _isolated(person, reference), person.store.folder
    return _note_discard(person, task, worktrees.discard(folder.root, diffs.checkout_of(folder, task), task.branch))


@transactional
def _note_discard(tx: Transaction, task: Task, kept: str) -> Task:
    reason = f"Its worktree was discarded; the work is kept on branch {kept}."
    status = "cancelled" if task.status == "cancelled" else "failed"
    fields = {"branch": "", "worktree": "", "snapshot_id": "", "reviewer": "", "interrupted": False}
    discarded = tx.update(task, status=status, reason=reason, finished_at=task.finished_at or tx.now, **fields)
    ownership.show_workload(tx, task.owner)
    tx.emit("task.discarded", reason, task, branch=kept)
    notify(tx, task.owner, "The person discarded your task's worktree. Stop work on it.", task)
    return discarded
