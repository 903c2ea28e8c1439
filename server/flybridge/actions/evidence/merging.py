"""The person merges or discards an isolated task's worktree."""

from flybridge.actions.caller import Caller, transactional
from flybridge.actions.evidence import diffs
from flybridge.actions.mail import alerts
from flybridge.actions.mail.notices import notify, notify_coordinator
from flybridge.actions.tasks import edges, ownership
from flybridge.actions.tasks.finishing import Finish, announce_ready
from flybridge.model.drafts import TaskReference
from flybridge.model.errors import ConflictError
from flybridge.model.evidence import Changes
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.repo import worktrees
from flybridge.repo.worktrees import Worktree
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


def merge(person: Caller, reference: TaskReference) -> Finish:
    """What the agent left uncommitted is committed first, if it is in the patch that was judged."""
    task, worktree = _isolated(person.store, reference)
    if task.status != "completed":
        advice = {"in_review": f"Approve it first: `flybridge approve {task.id}`.", "in_progress": "Wait for it."}
        way_out = advice.get(task.status, f"`flybridge discard {task.id}` removes its worktree.")
        raise ConflictError(f"Task #{task.id} is {task.status}, and only completed work is merged. {way_out}")
    _refuse_unsaved_work(person.store, task, worktree)
    _refuse_missing_work(person.store, task, worktree)
    worktrees.merge(worktree, f"{one_line(task.subject, 60)} (task #{task.id})")
    return _note_merge(person, task)


def discard(person: Caller, reference: TaskReference) -> Task:
    """The work stays on a renamed branch. The task fails, so that nothing is built on work that is not there."""
    task, worktree = _isolated(person.store, reference)
    diff = diffs.diff_of(person.store, task)
    diffs.save(person.store, task, diff)
    unsaved = worktrees.uncommitted(worktree)
    reason = "Its worktree was discarded."
    if kept := worktrees.discard(worktree):
        reason += f" The work is kept on branch {kept}"
        reason += f", with what was not committed: {worktrees.names(unsaved)}." if unsaved else "."
    return _note_discard(person, task, None if diff.changes.unavailable else diff.changes, reason, kept)


def _isolated(store: Store, reference: TaskReference) -> tuple[Task, Worktree]:
    task = store.read().task(reference)
    if not task.branch:
        raise ConflictError(f"Task #{task.id} has no worktree of its own: it was not isolated, or is already merged.")
    if task.machine != store.log.machine:
        raise ConflictError(f"The worktree of task #{task.id} is on {task.machine}. Merge or discard it there.")
    return task, Worktree(store.folder.root, store.folder.checkout_of(task), task.branch)


def _refuse_unsaved_work(store: Store, task: Task, worktree: Worktree) -> None:
    if not (uncommitted := tuple(worktrees.uncommitted(worktree))):
        return
    if later := sorted(path for path in diffs.touched_since_finish(store, task) if path.startswith(uncommitted)):
        raise ConflictError(
            f"{worktree.path} has unsaved work from after task #{task.id} finished: {worktrees.names(later)}. "
            "Commit it there or undo it, then merge again."
        )


def _refuse_missing_work(store: Store, task: Task, worktree: Worktree) -> None:
    """A worktree that was removed by hand may have been merged by hand, or may have taken the work with it."""
    if worktree.path.exists() or worktrees.has_work(worktree):
        return
    patch = b"".join(file.as_bytes() for file in diffs.diff_of(store, task).files if not file.listed_only)
    if patch and not worktrees.has_applied(worktree.root, patch):
        raise ConflictError(
            f"The worktree of task #{task.id} is gone, and its work is not in {worktree.root}. "
            f"`flybridge diff {task.id} | git apply` brings it back; then merge again."
        )


@transactional
def _note_merge(tx: Transaction, task: Task) -> Finish:
    merged = tx.update(task, branch="")
    unblocked = edges.settle_around(tx, merged)
    tx.emit("task.merged", f"merged {task.branch}", task, branch=task.branch, unblocked=unblocked)
    notify_coordinator(tx, task, f"The person merged #{task.id}.")
    announce_ready(tx, unblocked)
    return Finish(merged, unblocked)


@transactional
def _note_discard(tx: Transaction, task: Task, changes: Changes | None, reason: str, kept: str | None) -> Task:
    discarded = tx.update(
        task,
        status="cancelled" if task.status == "cancelled" else "failed",
        reason=reason,
        changes=changes,
        finished_at=task.finished_at or tx.now,
        branch="",
        snapshot_id="",
        reviewer="",
        interrupted=False,
    )
    alerts.close_for_task(tx, task)
    ownership.show_workload(tx, task.owner)
    tx.emit("task.discarded", reason, task, branch=kept)
    notify(tx, task.owner, "The person discarded your task's worktree. Stop work on it.", task)
    return discarded
