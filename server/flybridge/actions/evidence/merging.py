"""The person merges or discards an isolated task's worktree."""

from pathlib import Path
from typing import NamedTuple

from flybridge.actions.caller import Caller, transactional
from flybridge.actions.evidence import diffs
from flybridge.actions.tasks.status import News, StatusChange, change_status
from flybridge.model.drafts import TaskReference
from flybridge.model.errors import ConflictError, GitError, InvalidError
from flybridge.model.evidence import Changes
from flybridge.model.task import Status, Task
from flybridge.model.wording import one_line, task_numbers
from flybridge.repo import worktrees
from flybridge.repo.checkout import is_checkout
from flybridge.repo.worktrees import Worktree
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


class Merge(NamedTuple):
    task: Task
    unblocked: list[int]
    was_empty: bool
    left_behind: Path | None  # the worktree, if it is still there

    def report(self) -> str:
        number = f"#{self.task.id}"
        text = f"{number} had nothing to merge." if self.was_empty else f"Merged {number}."
        if self.unblocked:
            text += f" Now ready: {task_numbers(self.unblocked)}."
        if self.left_behind:
            text += f" Git would not remove its worktree. `git worktree remove {self.left_behind}` says why."
        return text


def merge(person: Caller, reference: TaskReference, message: str | None = None) -> Merge:
    """What the agent left uncommitted is committed first, if it is in the patch that was judged."""
    if message is not None and not message.strip():
        raise InvalidError("The commit message is empty. Give some text, or leave -m out.")
    task, worktree = _isolated(person.store, reference)
    if task.status != "completed":
        advice = {"in_review": f"Approve it first: `flybridge approve {task.id}`.", "in_progress": "Wait for it."}
        way_out = advice.get(task.status, f"`flybridge discard {task.id}` removes its worktree.")
        raise ConflictError(f"Task #{task.id} is {task.status}, and only completed work is merged. {way_out}")
    _refuse_unsaved_work(person.store, task, worktree)
    _refuse_missing_work(person.store, task, worktree)
    changed_nothing = task.changes is not None and not task.changes.files and not task.changes.unavailable
    empty = changed_nothing and not worktrees.has_work(worktree) and not worktrees.is_unmerged(worktree)
    worktrees.merge(worktree, message or f"{one_line(task.subject, 60)} (task #{task.id})", verbatim=bool(message))
    return Merge(*_note_merge(person, task, empty), empty, worktree.path if worktree.path.exists() else None)


def discard(person: Caller, reference: TaskReference) -> Task:
    """The work stays on a renamed branch. The task fails, so that nothing is built on work that is not there."""
    task, worktree = _isolated(person.store, reference)
    diff = diffs.diff_of(person.store, task)
    diffs.save(person.store, task, diff)
    unsaved = worktrees.uncommitted(worktree)
    was_there = is_checkout(worktree.path)
    reason = "Its worktree was discarded." if was_there else "Its worktree was already gone."
    kept = worktrees.discard(worktree)
    if kept and not was_there:
        reason += f" Branch {kept} has only what was committed there."
    elif kept:
        reason += f" The work is kept on branch {kept}"
        reason += f", with what was not committed: {worktrees.names(unsaved)}." if unsaved else "."
    return _note_discard(person, task, None if diff.changes.unavailable else diff.changes, reason, kept)


def _isolated(store: Store, reference: TaskReference) -> tuple[Task, Worktree]:
    task = store.read().task(reference)
    if not task.branch:
        raise ConflictError(
            f"Task #{task.id} has no worktree of its own: it was not isolated, or is already merged or discarded."
        )
    if task.machine != store.log.machine:
        raise ConflictError(f"The worktree of task #{task.id} is on {task.machine}. Merge or discard it there.")
    worktree = Worktree(store.folder.root, store.folder.checkout_of(task), task.branch)
    store.folder.reconnect(worktree.path)
    worktrees.reveal_edits(worktree)
    return task, worktree


def _refuse_unsaved_work(store: Store, task: Task, worktree: Worktree) -> None:
    if not (uncommitted := tuple(worktrees.uncommitted(worktree))):
        return
    try:
        touched = diffs.touched_since_finish(store, task)
    except GitError as error:
        raise ConflictError(
            f"{worktree.path} has unsaved work that may never have been judged. Commit it there or undo it, "
            f"then merge again. {error}"
        ) from error
    if later := sorted(path for path in touched if path.startswith(uncommitted)):
        raise ConflictError(
            f"{worktree.path} has unsaved work from after task #{task.id} finished: {worktrees.names(later)}. "
            "Commit it there or undo it, then merge again."
        )


def _refuse_missing_work(store: Store, task: Task, worktree: Worktree) -> None:
    """An empty worktree or a missing one may have been merged by hand, or may have lost the work."""
    if worktrees.has_work(worktree):
        return
    diff = diffs.diff_of(store, task)
    if diff.changes.unavailable:
        if is_checkout(worktree.path) or worktrees.is_unmerged(worktree):
            return
        raise ConflictError(
            f"The worktree of task #{task.id} is gone, and nothing shows whether its work was merged: "
            f"{diff.changes.unavailable} `flybridge discard {task.id}` fails the task, so that it can be done again."
        )
    patch = b"".join(file.as_bytes() for file in diff.files if not file.listed_only)
    added = [file.path for file in diff.files if file.listed_only and file.kind == "added"]
    if not worktrees.holds(worktree, patch, added):
        state = "no longer holds its work, which" if is_checkout(worktree.path) else "is gone, and its work"
        raise ConflictError(
            f"The worktree of task #{task.id} {state} is not committed in {worktree.root}. "
            f"`flybridge diff {task.id} | git apply` brings it back; commit it, then merge again."
        )


@transactional
def _note_merge(tx: Transaction, task: Task, empty: bool) -> StatusChange:
    notice = f"#{task.id} had nothing to merge." if empty else f"The person merged #{task.id}."
    summary = f"found nothing to merge on {task.branch}" if empty else f"merged {task.branch}"
    news = News("task.merged", summary, {"branch": task.branch}, to_coordinator=notice)
    return change_status(tx, task, "completed", news, branch="")


@transactional
def _note_discard(tx: Transaction, task: Task, changes: Changes | None, reason: str, kept: str | None) -> Task:
    news = News(
        "task.discarded",
        reason,
        {"branch": kept},
        to_owner="The person discarded your task's worktree. Stop work on it.",
        to_coordinator=f"The person discarded the worktree of #{task.id}.",
    )
    status: Status = "cancelled" if tx.task(task.id).status == "cancelled" else "failed"
    return change_status(tx, task, status, news, reason=reason, changes=changes, branch="", snapshot_id="").task
