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


def followed(store: Store, task: Task) -> Task:
    """The task as if it had been claimed where its work is. Refuses work that no one checkout holds."""
    if task.status != "in_progress" or task.machine != store.log.machine or not task.started_at:
        return task
    folder, own = store.folder, store.folder.checkout_of(task)
    edited = _edited(store, task)
    standing = _entered(store, task)
    if not own.is_dir() or not (places := {*edited, *standing} - {own}):
        return task
    away = {}
    for place in sorted(places - (_of_other_tasks(store, task) - standing)):
        if place.parent == folder.worktrees or not folder.holds(place):
            continue  # another task's, or another project's
        folder.reconnect(place)
        folder.reconnect(own)
        fork = worktrees.fork_of(place, own)
        changed = worktrees.changed_from(place, fork)
        if files := _only_in(place, own, changed if place in standing else changed & edited[place]):
            away[place] = fork, files
    if not away:
        return task
    (place, (fork, files)), *more = away.items()
    left_behind = _only_in(own, place, worktrees.changed_from(own, fork) & edited[own])
    if more or left_behind or own.parent == folder.worktrees:
        raise ConflictError(
            f"Task #{task.id} is worked on in {own}, but it has changed {worktrees.names(files)} in {place}. "
            "Its diff and its checks cover one checkout, so move those changes to the first."
        )
    return task.model_copy(update={"worktree": folder.name_of(place), "snapshot_id": fork, "changes": None})


def _edited(store: Store, task: Task) -> defaultdict[Path, set[str]]:
    """The files that hooks saw it change, by checkout. A sub-agent's worktree is its own until that is merged."""
    folder, edited = store.folder, defaultdict[Path, set[str]](set)
    if journal.count(folder.path) > version_sync.is_watched(folder, folder.checkout_of(task)):
        for checkout in filter(folder.holds, worktrees_of(folder.root)):
            if paths := journal.read(folder.path, checkout).paths(Whose(frozenset([task.id])), "likely"):
                edited[checkout] = set(paths)
    return edited


def _entered(store: Store, task: Task) -> set[Path]:
    """The worktree for which its owner has left the main checkout. There, edits by a shell count too."""
    folder, agent = store.folder, store.read().find_agent(task.owner)
    if not agent or not agent.checkout or folder.checkout_of(task) != folder.root:
        return set()
    return {folder.locate(agent.checkout)}


def _of_other_tasks(store: Store, task: Task) -> set[Path]:
    """Where its owner has had other work meanwhile."""
    board = store.read()
    others = attribution.ran_since(board, attribution.first_claim(board, task))
    return {store.folder.checkout_of(other) for other in others if other.owner == task.owner}


def _only_in(checkout: Path, other: Path, paths: set[str]) -> list[str]:
    return sorted(path for path in paths if not _is_same(checkout / path, other / path))


def _is_same(one: Path, other: Path) -> bool:
    try:
        return filecmp.cmp(one, other, shallow=False)
    except OSError:
        return not os.path.lexists(one) and not os.path.lexists(other)
