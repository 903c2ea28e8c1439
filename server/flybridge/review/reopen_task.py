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
        text = f"Reopened #{task.id} for {task.owner}." if task.owner else f"Reopened #{task.id}. It is pending."
        waiting = f"Waiting again: {task_numbers(self.waiting)}." if self.waiting else ""
        return " ".join(filter(None, [text, waiting, self.gap]))


class _Start(NamedTuple):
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
        return _note(person, task, text, None)
    if task.machine != store.log.machine:
        raise ConflictError(f"The files of task #{task.id} are on {task.machine}. Reopen it there.")
    with worktree_guards.turn(store, waiting) if task.awaits_merge else nullcontext():
        if start := _in_its_worktree(store, task):
            return _note(person, task, text, start)
        if not (task.branch or _was_merged(store, task)):
            return _note(person, task, text, _in_place(store, task))
        store.folder.reconnect(store.folder.root)
        path, branch = store.folder.worktrees / f"task_{task.id}", f"flybridge/task-{task.id}"
        fresh = worktrees.create(store.folder.root, path, branch)
        try:
            return _note(person, task, text, _rewound(store, task, fresh.path, fresh.branch))
        except FlybridgeError:
            _give_up(fresh)
            raise


def refuse(board: Board, task: Task) -> None:
    if ownership.declared(task).status not in ("completed", "in_review"):
        retry = " Set it to pending to have it done again." if task.status in ("failed", "cancelled") else ""
        raise ConflictError(f"Task #{task.id} is {task.status}. Only completed or submitted work is reopened.{retry}")
    for parent in reversed(board.lineage(task)):
        if parent.status in (*FINISHED, "in_review"):
            way_out = "Set that to pending" if parent.status == "cancelled" else "Reopen that"
            raise ConflictError(f"Task #{task.id} is part of #{parent.id}, which is {parent.status}. {way_out} first.")


def _in_its_worktree(store: Store, task: Task) -> _Start | None:
    """Nobody else has worked in a worktree that is not merged yet, so its first snapshot still serves."""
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


def _in_place(store: Store, task: Task) -> _Start:
    folder = store.folder
    places = (folder.checkout_of(member) for member in (task, *store.read().lineage(task)))
    checkout = next((place for place in places if place.is_dir()), folder.root)
    start = _rewound(store, task, checkout, "")
    if start.gap and task.status == "in_review" and checkout == folder.checkout_of(task):
        # Its first snapshot is not pruned yet, and work that nobody has approved must not drop out of the diff.
        return _Start(checkout, "", task.snapshot_id)
    return start


def _rewound(store: Store, task: Task, checkout: Path, branch: str) -> _Start:
    """The present without its patch. Its first snapshot may be pruned, and lacks what others have done since."""
    diff, present = task_diffs.diff_of(store, task), task_diffs.snapshot(store.folder, checkout)
    if diff.changes.unavailable:
        return _Start(checkout, branch, present, f"Its diff starts afresh. {diff.changes.unavailable}")
    snapshot_id, stuck = rewind(store.folder.path, checkout, present, diff.files)
    gap = f"Its earlier changes to {worktrees.names(stuck)} could not be rewound, so its diff no longer shows them."
    return _Start(checkout, branch, snapshot_id, gap if stuck else "")


def _give_up(worktree: Worktree) -> None:
    with suppress(GitError):
        worktrees.remove(worktree)


@transactional
def _note(tx: Transaction, before: Task, text: str, start: _Start | None) -> Reopened:
    task = tx.task(before.id)
    refuse(tx, task)
    if (task.finished_at, task.status, task.branch) != (before.finished_at, before.status, before.branch):
        raise ConflictError(f"Task #{task.id} changed meanwhile. Look at it again.")
    fields: dict[str, object] = {}
    place = gap = ""
    if start:
        worktree = tx.folder.name_of(start.checkout)
        fields = {"snapshot_id": start.snapshot_id, "branch": start.branch, "worktree": worktree}
        place, gap = f"Work in {start.checkout}." if worktree or task.worktree else "", start.gap
    why = f": {text.strip()}" if text.strip() else ""
    notice = [f"{tx.actor} reopened your task.", place, gap, f"Findings{why[:6000]}" if why else ""]
    news = News(
        "task.reopened",
        f"reopened{why}",
        {"reason": text.strip()},
        to_owner=" ".join(filter(None, notice)),
        to_coordinator=f"{tx.actor} reopened #{task.id}{one_line(why, 500)}",
    )
    waiting = [] if task.open else [dependent for dependent in task.blocks if tx.task(dependent).open]
    findings = text.strip() or "The person reopened it, and gave no reason."
    return Reopened(verdicts.send_back(tx, task, findings, news, None, **fields), waiting, gap)
