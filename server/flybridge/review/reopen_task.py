"""The person returns a completed or submitted task to its owner, with its diff."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import ownership
from flybridge.board.task_state.status import News
from flybridge.changes.diffs import task_diffs
from flybridge.model.errors import ConflictError, FlybridgeError, GitError
from flybridge.model.task import FINISHED, Task, TaskReference
from flybridge.model.wording import one_line, task_numbers
from flybridge.repo.branches import worktrees
from flybridge.repo.branches.worktrees import Worktree
from flybridge.repo.checkout import is_checkout
from flybridge.repo.snapshots.patch_reversal import rewind
from flybridge.review import verdicts, worktree_guards
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


class Reopened(NamedTuple):
    task: Task
    waiting: list[int]  # the unfinished dependents that it had unblocked
    gap: str  # what its diff no longer shows

    def report(self) -> str:
        task = self.task
        text = f"Reopened #{task.id}. It is pending."
        if task.owner:
            text = f"Reopened #{task.id} for {task.owner}."
        if self.waiting:
            text += f" Waiting again: {task_numbers(self.waiting)}."
        if self.gap:
            text += f" {self.gap}"
        return text


class _Start(NamedTuple):
    """Where a reopened task goes on, and the snapshot from which its diff starts."""

    checkout: Path
    branch: str
    snapshot_id: str
    gap: str = ""


def reopen(
    person: Caller,
    reference: TaskReference,
    text: str = "",
    *,
    waiting: Callable[[], None] = worktree_guards.refuse_to_wait,
) -> Reopened:
    store = person.store
    task = store.read().task(reference)
    refuse(store.read(), task)
    if not (task.snapshot_id or task.branch):
        return _record_reopening(person, task, text, None)
    if task.machine != store.log.machine:
        raise ConflictError(f"The files of task #{task.id} are on {task.machine}. Reopen it there.")
    merge_lock = worktree_guards.turn(store, waiting) if task.awaits_merge else nullcontext()
    with merge_lock:
        if start := _start_in_own_worktree(store, task):
            return _record_reopening(person, task, text, start)
        if not (task.branch or _was_merged(store, task)):
            return _record_reopening(person, task, text, _start_in_place(store, task))
        store.folder.reconnect(store.folder.root)
        path, branch = store.folder.worktrees / f"task_{task.id}", f"flybridge/task-{task.id}"
        fresh = worktrees.create(store.folder.root, path, branch)
        try:
            return _record_reopening(person, task, text, _rewound_start(store, task, fresh.path, fresh.branch))
        except FlybridgeError:
            _remove_worktree(fresh)
            raise


def refuse(board: Board, task: Task) -> None:
    """Raise unless the task can be reopened: it is completed or in review, and no ancestor is finished or in review."""
    if ownership.declared(task).status not in ("completed", "in_review"):
        text = f"Task #{task.id} is {task.status}. Only completed or submitted work is reopened."
        if task.status in ("failed", "cancelled"):
            text += " Set it to pending to have it done again."
        raise ConflictError(text)
    for parent in reversed(board.lineage(task)):
        if parent.status in (*FINISHED, "in_review"):
            way_out = "Set that to pending" if parent.status == "cancelled" else "Reopen that"
            raise ConflictError(f"Task #{task.id} is part of #{parent.id}, which is {parent.status}. {way_out} first.")


def _start_in_own_worktree(store: Store, task: Task) -> _Start | None:
    """Return a start in the task's own unmerged worktree, restoring that if it was deleted. None if there is none.

    Nobody else has worked in that worktree, so the task's first snapshot is still valid.
    """
    if not task.branch:
        return None
    worktree = worktree_guards.worktree_of(store, task)
    if is_checkout(worktree.path):
        worktree_guards.end_trial(task, worktree)
    else:
        if not (task.changes and task.changes.unavailable):  # its next finish would replace the only copy
            worktree_guards.refuse_missing_work(store, task, worktree)
        if not worktrees.is_unmerged(worktree):
            return None
        worktrees.restore(worktree)
    return _Start(worktree.path, task.branch, task.snapshot_id)


def _was_merged(store: Store, task: Task) -> bool:
    was_isolated = store.folder.checkout_of(task).parent == store.folder.worktrees
    return was_isolated and bool(store.read().history.events(task_id=task.id, types=["task.merged"], last=1))


def _start_in_place(store: Store, task: Task) -> _Start:
    """Return a start in the checkout where the task ran, or else in an ancestor's checkout or the main checkout."""
    folder = store.folder
    places = (folder.checkout_of(member) for member in (task, *store.read().lineage(task)))
    checkout = next((place for place in places if place.is_dir()), folder.root)
    start = _rewound_start(store, task, checkout, "")
    if start.gap and task.status == "in_review" and checkout == folder.checkout_of(task):
        # Its first snapshot is not pruned yet, and work that nobody has approved must not drop out of the diff.
        return _Start(checkout, "", task.snapshot_id)
    return start


def _rewound_start(store: Store, task: Task, checkout: Path, branch: str) -> _Start:
    """Return a start whose snapshot is the checkout as it is, with the task's patch reversed.

    The task's first snapshot will not do: it may be pruned, and it lacks what others have done since.
    """
    diff, present = task_diffs.diff_of(store, task), task_diffs.snapshot(store.folder, checkout)
    if diff.changes.unavailable:
        return _Start(checkout, branch, present, f"Its diff starts afresh. {diff.changes.unavailable}")
    snapshot_id, stuck = rewind(store.folder.path, checkout, present, diff.files)
    if not stuck:
        return _Start(checkout, branch, snapshot_id)
    gap = f"Its earlier changes to {worktrees.names(stuck)} could not be rewound, so its diff no longer shows them."
    return _Start(checkout, branch, snapshot_id, gap)


def _remove_worktree(worktree: Worktree) -> None:
    with suppress(GitError):
        worktrees.remove(worktree)


@transactional
def _record_reopening(tx: Transaction, before: Task, text: str, start: _Start | None) -> Reopened:
    task = tx.task(before.id)
    refuse(tx, task)
    if (task.finished_at, task.status, task.branch) != (before.finished_at, before.status, before.branch):
        raise ConflictError(f"Task #{task.id} changed meanwhile. Look at it again.")
    fields: dict[str, object] = {}
    place = gap = ""
    if start:
        worktree = tx.folder.name_of(start.checkout)
        fields = {"snapshot_id": start.snapshot_id, "branch": start.branch, "worktree": worktree}
        gap = start.gap
        if worktree or task.worktree:
            place = f"Work in {start.checkout}."
    notice = [f"{tx.actor} reopened your task.", place, gap]
    why = ""
    if text.strip():
        why = f": {text.strip()}"
        notice.append(f"Findings{why[:6000]}")
    news = News(
        "task.reopened",
        f"reopened{why}",
        {"reason": text.strip()},
        to_owner=" ".join(filter(None, notice)),
        to_coordinator=f"{tx.actor} reopened #{task.id}{one_line(why, 500)}",
    )
    waiting = []
    if not task.open:
        waiting = [dependent for dependent in task.blocks if tx.task(dependent).open]
    findings = text.strip() or "The person reopened it, and gave no reason."
    return Reopened(verdicts.send_back(tx, task, findings, news, None, **fields), waiting, gap)
