"""Picking a task's own lines out of all that changed while it ran, for a task that hooks followed."""

from collections.abc import Sequence
from contextlib import suppress

from flybridge.authorship import grades
from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Journal
from flybridge.authorship.weave_builder import OwnFile, loom_for, path_of
from flybridge.changes.diffs import version_sync
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.task import Task
from flybridge.store.store import Store

_UNSEEN = "no look at the files saw it change"
_NOT_STORED = "others changed it too, and its versions are not stored"


def whose(store: Store, task: Task) -> Whose:
    """Return the selection of the work of a task and its subtasks."""
    return Whose(frozenset(member.id for member in version_sync.family_of(store.read(), task)))


def whose_if_followed(store: Store, task: Task, journal: Journal) -> Whose | None:
    """Return the selection of a task's work, or None if the journal lacks some of it."""
    if version_sync.is_followed(store.read(), journal, task):
        return whose(store, task)
    return None


def own_part_of(store: Store, task: Task, journal: Journal, changed: Sequence[FileDiff]) -> list[OwnFile]:
    """Return the task's own part of these changed files, with grades.

    A weave is built only where it is needed: a file whose versions are all the task's, with one grade, is taken whole.
    """
    own, start = whose(store, task), journal.starts[task.id]
    to_weave = set(journal.paths(own))
    kept: list[OwnFile] = []
    mixed: list[tuple[FileDiff, list[str]]] = []
    for file in changed:
        paths = [path_of(path, journal.files) for path in file.paths]
        seen = [version.authorship for path in paths for version in journal.since(path, start)]
        earlier = (one for path in paths for one in journal.versions_by(own, path) if one.number < start)
        found = {own.grade_of(authorship) for authorship in seen}
        if not seen:
            kept.append(OwnFile(file, "uncertain", _UNSEEN))
        elif found == {"sure"} and not any(earlier):
            kept.append(OwnFile(file, "sure"))
        elif found == {"likely"} and not any(earlier):
            kept.append(OwnFile(file, "likely", grades.reason_for(seen)))
        else:
            mixed.append((file, paths))
            continue
        to_weave -= set(paths)
    if to_weave:
        with loom_for(store, store.folder.checkout_of(task), journal) as loom:
            woven, unread = loom.own_files(own, to_weave)
        kept += woven
        kept += [OwnFile(file, "uncertain", _NOT_STORED) for file, paths in mixed if not unread.isdisjoint(paths)]
    return sorted(kept, key=lambda file: file.diff.path)


def changed_by(store: Store, task: Task) -> dict[str, tuple[str, ...]]:
    """Return, for each file, the later work that has changed the task's lines."""
    checkout = store.folder.checkout_of(task)
    if task.machine != store.log.machine or not checkout.is_dir():
        return {}
    journal, own = version_sync.present(store.folder, checkout), whose(store, task)
    if not (paths := [path for path in journal.paths(own) if not own.certainly(journal.files[path][-1].authors)]):
        return {}
    with suppress(GitError), loom_for(store, checkout, journal) as loom:
        return {file.diff.path: file.changed_by for file in loom.own_files(own, paths)[0]}
    return {}
