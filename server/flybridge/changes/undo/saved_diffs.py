"""Revising the saved diffs of finished tasks, when a part of their lines is dropped or comes back."""

import base64
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from flybridge.authorship import tree_recovery
from flybridge.authorship.weave_builder import Loom, OwnFile, as_shown, loom_for, path_of
from flybridge.board.caller import Caller
from flybridge.changes.diffs import attribution, own_lines, task_diffs, version_sync
from flybridge.changes.undo.line_removal import Outcome
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.evidence import ChangedFile, Changes, TaskDiff
from flybridge.model.hunks import changed_lines
from flybridge.model.patch import parse_patch
from flybridge.model.record import Value
from flybridge.model.task import UNDONE, Task
from flybridge.repo.snapshots.file_contents import Files
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_RECENT_EVENTS = 2_000


class Revision(Value):
    """A finished task's diff as it is to be saved. It waits in the intent file until the files have been changed."""

    changes: Changes
    patch: str  # in base64, since it need not be UTF-8

    @property
    def diff(self) -> TaskDiff:
        return TaskDiff(self.changes, parse_patch(base64.b64decode(self.patch).decode(errors="surrogateescape")))


def effect_of(
    store: Store, checkout: Path, outcomes: Mapping[str, Outcome], named: Collection[int]
) -> tuple[set[int], dict[int, Revision]]:
    """Return the tasks whose lines a drop or its redo changes, and the saved diffs that change with it.

    `named` are the tasks from whose diff the lines were picked.
    """
    revisions = {}
    with loom_for(store, checkout, version_sync.present(store.folder, checkout)) as loom:
        authors: set[int] = set()
        for path, outcome in outcomes.items():
            loom.suppose(path, outcome.switch, outcome.after)
            if woven := loom.fullest(path, outcome.switch.whose) or loom.woven(path):
                switched = woven.undone.get(outcome.switch.id, set()) | woven.made.get(outcome.switch.id, set())
                authors |= {task for edit in switched for author in edit.authorship.authors for task in author.tasks}
        sole_ids, task_ids = _with_ancestors(store, named), _with_ancestors(store, {*named, *authors})
        for task in _candidates(store, checkout, task_ids):
            is_followed = version_sync.is_followed(store.read(), loom.journal, task)
            if is_followed and task.id not in task_ids:
                continue
            if revision := _revision_of(store, loom, task, outcomes, is_its_own=task.id in sole_ids):
                revisions[task.id] = revision
    return task_ids | _with_ancestors(store, revisions), revisions


def unchanged_since_finish(store: Store, task_ids: Collection[int]) -> list[int]:
    """Return those of the tasks that wait for a verdict or a merge, and whose files are still as their diffs say."""
    tasks = (store.read().task(task_id) for task_id in task_ids)
    waiting = (task for task in tasks if task.branch or task.status == "in_review")
    return [task.id for task in waiting if not task_diffs.changed_since_finish(store, task).warning()]


def renew_snapshots(person: Caller, checkout: Path, task_ids: Collection[int]) -> None:
    """Take the present files as the end of these tasks, so that the person's drop does not count as unjudged work."""
    if not task_ids:
        return

    def store_it(tx: Transaction) -> None:
        for task in map(tx.task, task_ids):
            if task.changes:
                tx.update(task, changes=task.changes.model_copy(update={"snapshot_id": snapshot_id}))

    with suppress(GitError):  # the review and the merge then name the files as changed
        snapshot_id = task_diffs.snapshot(person.store.folder, checkout)
        person.commit(store_it)


def _with_ancestors(store: Store, task_ids: Collection[int]) -> set[int]:
    board = store.read()
    tasks = filter(None, (board.get(Task, task_id) for task_id in task_ids))
    return {one.id for task in tasks if task.removed_in is None for one in (task, *board.lineage(task))}


def _revision_of(
    store: Store, loom: Loom, task: Task, outcomes: Mapping[str, Outcome], *, is_its_own: bool
) -> Revision | None:
    """Return a task's saved diff as it is after these outcomes, which `loom` supposes. None if it stays as it is."""
    assert task.changes
    changed = {as_shown(path): outcome.after for path, outcome in outcomes.items()}
    whose = own_lines.whose_if_followed(store, task, loom.journal)
    saved_paths = {path for file in task.changes.files for path in (file.path, file.old_path)}
    if not (whose or is_its_own) and saved_paths.isdisjoint(changed):
        return None
    saved = task_diffs.diff_of(store, task)
    if saved.changes.unavailable or any(file.masked for file in saved.files):
        return None
    touched = [file for file in saved.files if not changed.keys().isdisjoint(file.paths)]
    if whose:
        paths = {*outcomes, *(path_of(path, loom.journal.files) for file in touched for path in file.paths)}
        paths &= set(loom.journal.paths(whose))
        own, unread = loom.own_files(whose, paths)
        if paths and not unread:
            return _revised(saved, paths, own)
    files = _by_patch(loom, store.folder.checkout_of(task), touched, changed, is_its_own=is_its_own)
    if files is None:
        return None
    paths = {path for file in (*touched, *files) for path in file.paths}
    return _revised(saved, paths, [_graded_as_before(saved, file) for file in files])


def _candidates(store: Store, checkout: Path, task_ids: Collection[int]) -> Iterator[Task]:
    """Yield the finished tasks in a checkout that are named or recent, and that have a saved diff."""
    board = store.read()
    tasks = {task.id: task for task in attribution.ran_since(board, max(0, board.history.last_seq - _RECENT_EVENTS))}
    tasks |= {task.id: task for task_id in task_ids if (task := board.get(Task, task_id))}
    for task in tasks.values():
        is_saved = task.finished_at and task.changes and not task.piece and task.reason != UNDONE
        is_here = task.machine == store.log.machine and store.folder.checkout_of(task) == checkout
        if is_saved and is_here and task.removed_in is None:
            yield task


def _by_patch(
    loom: Loom, checkout: Path, touched: list[FileDiff], changed: Files, *, is_its_own: bool
) -> list[FileDiff] | None:
    """Return the new patches of a task that has no weave, or None if its old ones stay.

    Unless the changed lines are known to be the task's, its patches may only lose lines.
    """
    paths = {path for file in touched for path in file.paths}
    if is_its_own:
        paths |= changed.keys()
    before = {path: tree_recovery.read(checkout, path) for path in paths}
    after = before | {path: changed[path] for path in paths & changed.keys()}
    try:
        for file in touched:
            if file.listed_only and file.kind == "added":
                before[file.path] = None
            else:
                its_files = {path: before[path] for path in file.paths}
                before |= loom.contents.patched(its_files, file.as_bytes(), reverse=True)
    except GitError:
        return None
    files = loom.contents.compare(before, after)
    if is_its_own or _lines_in(files) < _lines_in(touched):
        return files
    return None


def _lines_in(files: Sequence[FileDiff]) -> Counter[tuple[str, str]]:
    return Counter((line.sign, line.text) for file in files for line in changed_lines(file))


def _graded_as_before(saved: TaskDiff, file: FileDiff) -> OwnFile:
    for entry in saved.changes.files:
        if entry.path == file.path and entry.shared:
            return OwnFile(file, "uncertain", entry.why)
        if entry.path == file.path and entry.likely:
            return OwnFile(file, "likely", entry.why)
    return OwnFile(file, "sure")


def _revised(saved: TaskDiff, paths: Collection[str], own: Sequence[OwnFile]) -> Revision:
    """Return the saved diff with `own` in place of what it had for these paths."""
    shown = set(map(as_shown, paths))
    pairs = zip(saved.changes.files, saved.files, strict=True)
    parts: list[tuple[ChangedFile, FileDiff]] = [pair for pair in pairs if shown.isdisjoint(pair[1].paths)]
    for file in own:
        is_stray = file.diff.path in saved.changes.unexpected
        parts.append((task_diffs.entry_of(file).model_copy(update={"out_of_scope": is_stray}), file.diff))
    parts.sort(key=lambda part: part[1].path)
    changes = saved.changes.model_copy(update={"files": tuple(entry for entry, _ in parts)})
    patch = b"".join(file.as_bytes() for _, file in parts)
    return Revision(changes=changes, patch=base64.b64encode(patch).decode())
