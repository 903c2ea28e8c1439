"""An isolated task starts with its completed dependencies' code, whether or not that is committed."""

from collections.abc import Collection
from contextlib import suppress

from flybridge.authorship.weave_builder import loom_for
from flybridge.board.caller import Caller
from flybridge.changes.commit.commit_lines import Lines
from flybridge.changes.diffs import task_diffs
from flybridge.changes.work import work_of
from flybridge.model.errors import ConflictError, FlybridgeError
from flybridge.model.evidence import Foundation
from flybridge.model.task import Task
from flybridge.model.wording import listing, task_numbers
from flybridge.repo.branches import partial_commits, seeds, worktrees
from flybridge.repo.branches.worktrees import Worktree, names
from flybridge.repo.snapshots.file_contents import Files
from flybridge.store.board import Board
from flybridge.store.store import Store


def builds_on(board: Board, task: Task) -> set[int]:
    """Return the ids of all tasks that this task or its ancestors depend on, directly or indirectly."""
    found: set[int] = set()
    reached = [task]
    for waiter in reached:
        new = {needed for member in (waiter, *board.lineage(waiter)) for needed in member.dependencies} - found
        found |= new
        reached.extend(map(board.task, new))
    return found


def build_base(store: Store, task: Task) -> Foundation:
    """Build the commit from which an isolated task starts: HEAD plus its completed dependencies' uncommitted code.

    Only the dependencies' own lines go in, so that nobody else's half-done work comes along. The result also lists
    whatever code may be missing.
    """
    board, root = store.read(), store.folder.root
    done = [one for one in map(board.task, builds_on(board, task)) if one.status == "completed" and one.changes]
    if not done:
        return Foundation()
    tip = partial_commits.head_of(root)
    dirty = worktrees.changed_from(root, tip)
    laid: list[int] = []
    gaps: list[str] = []
    for needed in sorted(done, key=lambda one: (one.finished_at or 0, one.id)):
        try:
            if files := _uncommitted_files(store, needed, tip, dirty):
                tip = seeds.on_top_of(root, tip, files, f"The code of task #{needed.id}, which was not committed yet")
                laid.append(needed.id)
            elif needed.id in task.dependencies and (gone := _missing_files(store, needed, tip)):
                gaps.append(f"The code of #{needed.id} in {names(gone)} is missing here, as in the main checkout.")
        except FlybridgeError as error:
            gaps.append(f"The code of #{needed.id} may be missing here. {error}")
    if not laid:
        return Foundation(gaps=tuple(gaps))
    return Foundation(commit=tip, task_ids=tuple(laid), gaps=tuple(gaps))


def told(board: Board, task: Task) -> list[str]:
    """Return sentences for the reply to a claim, on which dependencies' code is in the worktree or may be missing.

    A subtask works in its parent's worktree, and no code is added to that for the subtask.
    """
    if task.foundation:
        laid = task_numbers(task.foundation.task_ids)
        if not laid:
            return [*task.foundation.gaps]
        if task.foundation.commit:
            return [f"The code of {laid} is here, although it is not committed yet.", *task.foundation.gaps]
        return [f"The code of {laid} may be missing here.", *task.foundation.gaps]
    parent = next((ancestor for ancestor in board.lineage(task) if ancestor.branch), None)
    if task.branch or not parent:
        return []
    had = builds_on(board, parent)
    outside = (one for one in map(board.task, task.dependencies) if one.id not in had and one.worktree != task.worktree)
    apart = task_numbers([one.id for one in outside if one.changes and one.changes.files])
    if not apart:
        return []
    return [f"The code of {apart} may be missing here: it was written outside this worktree."]


def uncommitted(store: Store, task: Task) -> list[int]:
    """Return the dependencies whose code the task started with, and that are still not committed.

    Raises ConflictError if one is no longer completed, or if its uncommitted code is in a file that the task changed
    too. A merge could not leave that code out.
    """
    if not (task.foundation and task.foundation.task_ids) or (task.changes and not task.changes.files):
        return []
    head = partial_commits.head_of(store.folder.root)
    dirty, found = worktrees.changed_from(store.folder.root, head), []
    for needed in map(store.read().task, task.foundation.task_ids):
        refusal = f"Task #{task.id} was not merged: it builds on #{needed.id}"
        if needed.status != "completed":
            raise ConflictError(f"{refusal}, which is now {needed.status}. Have that finished, or discard #{task.id}.")
        files = _uncommitted_files(store, needed, head, dirty)
        if both := sorted(files.keys() & _paths(task)):
            raise ConflictError(f"{refusal}, whose code in {names(both)} is not committed. {way_out([needed.id])}")
        if files:
            found.append(needed.id)
    return found


def way_out(task_ids: Collection[int]) -> str:
    """Return the sentence that tells the person to commit these tasks."""
    return f"Run {listing(f'`flybridge commit {task_id}`' for task_id in task_ids)}."


def take_out(person: Caller, task: Task, worktree: Worktree) -> None:
    """Drop the dependencies' code from a task's branch, by rebasing its own commits onto the main checkout's HEAD.

    The worktree then holds the main branch's work, so the task's diff starts from there if it is reopened.
    """
    if task.foundation and task.foundation.commit and (tree := seeds.drop(worktree, task.foundation.commit)):
        left = Foundation(task_ids=task.foundation.task_ids)
        person.commit(lambda tx: tx.update(tx.task(task.id), foundation=left, snapshot_id=tree))


def _paths(task: Task) -> set[str]:
    if not task.changes:
        return set()
    return {path for file in task.changes.files for path in (file.path, file.old_path) if path}


def _uncommitted_files(store: Store, needed: Task, commit: str, dirty: Collection[str]) -> Files:
    """Return the files of `commit` that change when a dependency's uncommitted lines are added.

    A file that the working tree has as committed is left out: the person wants it that way.
    """
    assert needed.changes
    checkout = store.folder.checkout_of(needed)
    if needed.machine != store.log.machine:
        if needed.changes.files and not _is_in_history(store, needed):
            raise ConflictError(f"It was written on {needed.machine}, and the last commit here does not show it.")
        return {}
    if checkout != store.folder.root and checkout.is_dir():
        dirty = worktrees.changed_from(checkout, commit)
    if not dirty or (_paths(needed).isdisjoint(dirty) and not needed.changes.unavailable):
        return {}
    return _with_lines_of(store, needed, commit, dirty)


def _missing_files(store: Store, needed: Task, commit: str) -> list[str]:
    """Return the files where `commit` lacks a dependency's lines, as after a stash or a switch of branches.

    Lines that were changed since can be neither applied nor reversed, and do not count as missing.
    """
    if needed.changes and needed.changes.files:
        with suppress(FlybridgeError):
            return sorted(_with_lines_of(store, needed, commit, None))
    return []


def _with_lines_of(store: Store, needed: Task, commit: str, only: Collection[str] | None) -> Files:
    """Apply a dependency's lines to a commit, uncertain ones too, and return the files that change."""
    work = work_of(store, needed)
    with loom_for(store, work.checkout, work.journal) as loom:
        return Lines.of_work(loom, work, "take").added_to(commit, "the last commit", only)


def _is_in_history(store: Store, needed: Task) -> bool:
    """True if the last commit of the main checkout has the dependency's changes."""
    diff = task_diffs.diff_of(store, needed)
    return not diff.changes.unavailable and worktrees.holds(store.folder.root, ["HEAD"], diff.files)
