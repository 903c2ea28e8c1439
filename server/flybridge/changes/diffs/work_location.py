"""Where a running task's work really is. Its agent may have gone on to another checkout since the claim."""

import filecmp
import os
from collections import defaultdict
from pathlib import Path

from flybridge.authorship import journal
from flybridge.authorship.grades import Whose
from flybridge.changes.diffs import attribution, version_sync
from flybridge.model.errors import ConflictError
from flybridge.model.task import Task
from flybridge.repo.branches import worktrees
from flybridge.repo.worktree_list import worktrees_of
from flybridge.store.store import Store


def at_real_checkout(store: Store, task: Task) -> Task:
    """Return the task as if it had been claimed in the checkout where its work really is. Nothing is stored.

    Raises ConflictError if the work is spread over several checkouts, or has left a task's own worktree.
    """
    if task.status != "in_progress" or task.machine != store.log.machine or not task.started_at or task.piece:
        return task
    folder, own = store.folder, store.folder.checkout_of(task)
    edited = _edited(store, task)
    entered = _owners_checkout(store, task)
    if not own.is_dir() or not (places := {*edited, *entered} - {own}):
        return task
    away = {}
    for place in sorted(places - (_owners_task_checkouts(store, task) - entered)):
        if place.parent == folder.worktrees or not folder.holds(place):
            continue  # the worktree is another task's, or another project's
        folder.reconnect(place)
        folder.reconnect(own)
        fork = worktrees.fork_of(place, own)
        changed = worktrees.changed_from(place, fork)
        if place not in entered:
            changed = changed & edited[place]
        if files := _differing(place, own, changed):
            away[place] = fork, files
    if not away:
        return task
    (place, (fork, files)), *more = away.items()
    left_behind = _differing(own, place, worktrees.changed_from(own, fork) & edited[own])
    if more or left_behind or own.parent == folder.worktrees:
        raise ConflictError(
            f"Task #{task.id} is worked on in {own}, but it has changed {worktrees.names(files)} in {place}. "
            "Its diff and its checks cover one checkout, so move those changes to the first."
        )
    return task.model_copy(update={"worktree": folder.name_of(place), "snapshot_id": fork, "changes": None})


def _edited(store: Store, task: Task) -> defaultdict[Path, set[str]]:
    """Return the files that hooks saw the task change, by checkout.

    A sub-agent's worktree counts as the sub-agent's own until it is merged.
    """
    folder, edited = store.folder, defaultdict[Path, set[str]](set)
    if journal.count(folder.path) > version_sync.is_watched(folder, folder.checkout_of(task)):
        for checkout in filter(folder.holds, worktrees_of(folder.root)):
            if paths := journal.read(folder.path, checkout).paths(Whose(frozenset([task.id])), "likely"):
                edited[checkout] = set(paths)
    return edited


def _owners_checkout(store: Store, task: Task) -> set[Path]:
    """Return the checkout that the owner of a task in the main checkout is in now, as a set of one or none.

    If that is another worktree, all changes there count for the task, even those made through a shell.
    """
    folder, agent = store.folder, store.read().find_agent(task.owner)
    if not agent or not agent.checkout or folder.checkout_of(task) != folder.root:
        return set()
    return {folder.locate(agent.checkout)}


def _owners_task_checkouts(store: Store, task: Task) -> set[Path]:
    """Return the checkouts of the tasks that this task's owner has worked on since claiming it."""
    board = store.read()
    others = attribution.ran_since(board, attribution.first_claim(board, task))
    return {store.folder.checkout_of(other) for other in others if other.owner == task.owner}


def _differing(checkout: Path, other: Path, paths: set[str]) -> list[str]:
    """Return those of the paths whose files differ between two checkouts."""
    return sorted(path for path in paths if not _is_same(checkout / path, other / path))


def _is_same(one: Path, other: Path) -> bool:
    try:
        return filecmp.cmp(one, other, shallow=False)
    except OSError:
        return not os.path.lexists(one) and not os.path.lexists(other)
