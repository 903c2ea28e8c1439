"""An isolated task starts with its completed dependencies' code, whether or not that is committed."""

from collections.abc import Collection
from contextlib import suppress

from flybridge.authorship.weave_builder import loom_for
from flybridge.board.caller import Caller
from flybridge.changes.commit import commit_plan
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
    """Its dependencies and its ancestors', and theirs in turn."""
    found: set[int] = set()
    reached = [task]
    for waiter in reached:
        new = {needed for member in (waiter, *board.lineage(waiter)) for needed in member.dependencies} - found
        found |= new
        reached.extend(map(board.task, new))
    return found


def lay(store: Store, task: Task) -> Foundation:
    """Only the dependencies' own lines go in, so that nobody else's half-done work comes along."""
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
            if files := _pending(store, needed, tip, dirty):
                tip = seeds.on_top_of(root, tip, files, f"The code of task #{needed.id}, which was not committed yet")
                laid.append(needed.id)
            elif needed.id in task.dependencies and (gone := _gone(store, needed, tip)):
                gaps.append(f"The code of #{needed.id} in {names(gone)} is missing here, as in the main checkout.")
        except FlybridgeError as error:
            gaps.append(f"The code of #{needed.id} may be missing here. {error}")
    return Foundation(commit=tip if laid else "", task_ids=tuple(laid), gaps=tuple(gaps))


def told(board: Board, task: Task) -> list[str]:
    """For the reply to a claim. A subtask works in its parent's worktree, which nothing is added to."""
    if task.foundation:
        laid = task_numbers(task.foundation.task_ids)
        state = "is here, although it is not committed yet" if task.foundation.commit else "may be missing here"
        return [*([f"The code of {laid} {state}."] if laid else []), *task.foundation.gaps]
    parent = next((ancestor for ancestor in board.lineage(task) if ancestor.branch), None)
    if task.branch or not parent:
        return []
    had = builds_on(board, parent)
    outside = (one for one in map(board.task, task.dependencies) if one.id not in had and one.worktree != task.worktree)
    apart = task_numbers([one.id for one in outside if one.changes and one.changes.files])
    return [f"The code of {apart} may be missing here: it was written outside this worktree."] if apart else []


def uncommitted(store: Store, task: Task) -> list[int]:
    """Of the dependencies that it began with. Refuses a merge that could not leave their code out."""
    if not (task.foundation and task.foundation.task_ids) or (task.changes and not task.changes.files):
        return []
    head = partial_commits.head_of(store.folder.root)
    dirty, found = worktrees.changed_from(store.folder.root, head), []
    for needed in map(store.read().task, task.foundation.task_ids):
        refusal = f"Task #{task.id} was not merged: it builds on #{needed.id}"
        if needed.status != "completed":
            raise ConflictError(f"{refusal}, which is now {needed.status}. Have that finished, or discard #{task.id}.")
        files = _pending(store, needed, head, dirty)
        if both := sorted(files.keys() & _paths(task)):
            raise ConflictError(f"{refusal}, whose code in {names(both)} is not committed. {way_out([needed.id])}")
        found += [needed.id] if files else []
    return found


def way_out(task_ids: Collection[int]) -> str:
    return f"Run {listing(f'`flybridge commit {task_id}`' for task_id in task_ids)}."


def take_out(person: Caller, task: Task, worktree: Worktree) -> None:
    """Its worktree then holds the main branch's work, so a diff that it is reopened with starts there."""
    if task.foundation and task.foundation.commit and (tree := seeds.drop(worktree, task.foundation.commit)):
        left = Foundation(task_ids=task.foundation.task_ids)
        person.commit(lambda tx: tx.update(tx.task(task.id), foundation=left, snapshot_id=tree))


def _paths(task: Task) -> set[str]:
    files = task.changes.files if task.changes else ()
    return {path for file in files for path in (file.path, file.old_path) if path}


def _pending(store: Store, needed: Task, commit: str, dirty: Collection[str]) -> Files:
    """The files with its lines added. One that the main checkout has as committed is as the person wants it."""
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
    return _added(store, needed, commit, dirty)


def _gone(store: Store, needed: Task, commit: str) -> list[str]:
    """After a stash or a switch of branches. Lines that were changed since fit neither way, and are not gone."""
    if needed.changes and needed.changes.files:
        with suppress(FlybridgeError):
            return sorted(_added(store, needed, commit, None))
    return []


def _added(store: Store, needed: Task, commit: str, only: Collection[str] | None) -> Files:
    work = work_of(store, needed)
    with loom_for(store, work.checkout, work.journal) as loom:
        return commit_plan.Lines(loom, work, "take").added_to(commit, "the last commit", only)


def _is_in_history(store: Store, needed: Task) -> bool:
    diff = task_diffs.diff_of(store, needed)
    return not diff.changes.unavailable and worktrees.holds(store.folder.root, ["HEAD"], diff.files)
