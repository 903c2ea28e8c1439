"""A task's own diff: worked out from snapshots while it runs, and read from its saved patch afterwards."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship.weave_builder import OwnFile, as_shown, loom_for
from flybridge.board.task_state import pieces
from flybridge.changes.diffs import attribution, own_lines, version_sync, work_location
from flybridge.model.diff import FileDiff
from flybridge.model.erasure import ERASED_PATCH
from flybridge.model.errors import ConflictError, GitError
from flybridge.model.evidence import ChangedFile, Changes, TaskDiff
from flybridge.model.patch import parse_patch
from flybridge.model.scope import in_areas
from flybridge.model.task import UNDONE, Task
from flybridge.model.wording import listing
from flybridge.repo.branches import worktrees
from flybridge.repo.snapshots import stand_in
from flybridge.repo.snapshots.snapshots import Snapshots
from flybridge.store import location
from flybridge.store.disk import replace_file
from flybridge.store.folder import Folder
from flybridge.store.log.running_diffs import last_published
from flybridge.store.log.segments import Patch
from flybridge.store.store import Store

_LAG_SECONDS = 0.02  # how far a file's time stamp may lag behind the clock


class Drift(NamedTuple):
    """The files that have changed since a task's diff was saved, or that a merge would bring in besides that diff."""

    paths: Sequence[str] = ()
    unknown: str = ""  # why they could not be compared

    def warning(self, patch: str = "its patch") -> str:
        if not self.paths:
            return self.unknown
        return f"Changed since {patch} was saved: {listing(self.paths)}."


def snapshot(folder: Folder, checkout: Path) -> str:
    return snapshots_of(folder, checkout).take(checkout)


def diff_of(store: Store, task: Task) -> TaskDiff:
    """Return a task's diff: the saved one if it has finished, and else its work so far, which runs git.

    For a task that runs on another machine, this is the diff that was last published there, if any was.
    """
    if task.piece:
        return _diff_of_piece(store, task)
    if task.changes and task.finished_at:
        return _saved_diff(store.folder, task, task.changes)
    if task.machine != store.log.machine and (last := last_published(store.folder, task)):
        return TaskDiff(last.changes, parse_patch(last.patch), last.published_at)
    return so_far(store, task)


def for_the_person(store: Store, task: Task) -> TaskDiff:
    """Return a task's diff like `diff_of`, and add the names of whoever has changed a finished task's lines since."""
    diff = diff_of(store, task)
    if task.piece or not (task.finished_at and diff.files and (later := own_lines.changed_by(store, task))):
        return diff
    files = (file.model_copy(update={"changed_by": later.get(file.path, ())}) for file in diff.changes.files)
    return diff._replace(changes=diff.changes.model_copy(update={"files": tuple(files)}))


def so_far(store: Store, task: Task, *, keep: bool = False) -> TaskDiff:
    """Work out a task's diff from its first snapshot to the present files.

    `keep` stores a snapshot of the present files too, for a diff that is going to be saved.
    """
    if task.piece:
        return _diff_of_piece(store, task)
    if not task.snapshot_id:
        return _unavailable(_why_no_snapshot(task))
    if task.machine != store.log.machine:
        return _unavailable(f"The task runs on {task.machine}, and so does its diff.")
    try:
        task = work_location.at_real_checkout(store, task)
        end, files = _changed_since(store.folder, task, task.snapshot_id, keep=keep)
        own = _own_part(store, task, files, end)
    except (GitError, ConflictError) as error:
        return _unavailable(str(error))
    return _with_subtasks_elsewhere(store, task, own)


def save(store: Store, task: Task, diff: TaskDiff) -> None:
    """Store a task's patch on the board, unless its diff is unavailable."""
    if not diff.changes.unavailable:
        with store.named_failures():
            store.log.publish(Patch(task.id, False, diff.as_bytes()))
            replace_file(store.folder.patch_file(task.id), diff.as_bytes(), durable=True)


def changed_since_finish(store: Store, task: Task) -> Drift:
    """Return the task's files that changed after its diff was saved, and any others that its merge would bring."""
    if not task.changes or not (task.changes.files or task.branch):
        return Drift()
    try:
        touched = touched_since_finish(store, task)
        paths = {file.path for file in task.changes.files if file.path in touched or file.old_path in touched}
        if task.branch and touched - paths:
            # All of a worktree is merged. What it took from the main checkout is there already.
            worktree = store.folder.checkout_of(task)
            paths |= touched & worktrees.changed_from(worktree, worktrees.fork_of(worktree, store.folder.root))
    except GitError as error:
        return Drift(unknown=str(error))
    return Drift(sorted(paths))


def touched_since_finish(store: Store, task: Task) -> set[str]:
    """Return all paths in a task's checkout that changed after its diff was saved.

    Raises GitError if that cannot be found out.
    """
    unknown = f"What changed after task #{task.id} finished is unknown."
    if task.machine != store.log.machine:
        raise GitError(f"{unknown} Its files are on {task.machine}.")
    if not task.changes or not task.changes.snapshot_id:
        raise GitError(f"{unknown} No snapshot was taken then.")
    try:
        _, files = _changed_since(store.folder, task, task.changes.snapshot_id)
    except GitError as error:
        raise GitError(f"{unknown} {error}") from error
    return {path for file in files for path in file.paths}


def prune(store: Store) -> None:
    """Delete the snapshots that no task uses."""
    with suppress(GitError):
        Snapshots(store.folder.path).prune(store.folder.root, store.read().snapshots_in_use())


def snapshots_of(folder: Folder, checkout: Path) -> Snapshots:
    if location.is_no_project(str(checkout)):
        raise GitError(f"{checkout} is not a project folder, so no snapshot was taken.")
    if not checkout.is_dir():
        raise GitError(f"The folder {checkout} is gone.")
    folder.reconnect(checkout)
    return Snapshots(folder.path)


def _diff_of_piece(store: Store, piece: Task) -> TaskDiff:
    """Return what a piece's turns have changed together. No patch is saved for it: that would grow with each turn.

    Where a file's versions are not stored, it is listed once for each turn that changed it, oldest first. Undone turns
    are left out, unless the whole piece is undone.
    """
    is_undone = piece.reason == UNDONE
    turns = [turn for turn in pieces.turns_of(store.read(), piece) if is_undone or turn.reason != UNDONE]
    diffs = {turn.id: diff_of(store, turn) for turn in turns}
    causes = {turn_id: diff.changes.unavailable or diff.changes.missing for turn_id, diff in diffs.items()}
    gaps = " ".join(f"#{turn_id}: {cause}" for turn_id, cause in causes.items() if cause)
    parts = [part for diff in diffs.values() for part in zip(diff.changes.files, diff.files, strict=False)]
    checkout = store.folder.checkout_of(piece)
    if piece.machine == store.log.machine and checkout.is_dir() and not is_undone:
        journal = version_sync.present(store.folder, checkout)
        if whose := own_lines.whose_if_followed(store, piece, journal):
            paths = set(journal.paths(whose))
            try:
                with loom_for(store, checkout, journal) as loom:
                    woven, unread = loom.own_files(whose, paths)
            except GitError as error:
                return _unavailable(str(error))
            covered = set(map(as_shown, paths - unread))
            parts = [part for part in parts if covered.isdisjoint(part[1].paths)]
            parts += [(entry_of(file), file.diff) for file in woven]
    if gaps and not parts:
        return _unavailable(gaps)
    own = {path for _, file in parts for path in file.paths}
    left_out = dict.fromkeys(path for diff in diffs.values() for path in diff.changes.left_out if path not in own)
    changes = Changes(files=tuple(entry for entry, _ in parts), left_out=tuple(left_out), missing=gaps)
    return TaskDiff(changes, [file for _, file in parts])


def _changed_since(folder: Folder, task: Task, start: str, *, keep: bool = False) -> tuple[str, list[FileDiff]]:
    """Return the id of a new snapshot, and the files that differ from snapshot `start`. Without `keep` the id is ""."""
    checkout = folder.checkout_of(task)
    snapshots = snapshots_of(folder, checkout)
    if not keep:
        return "", snapshots.look(checkout, start)
    end = snapshots.take(checkout)
    return end, snapshots.compare(checkout, start, end)


def _own_part(store: Store, task: Task, files: Sequence[FileDiff], end: str) -> TaskDiff:
    """Return the part of these changed files that is the task's: by lines if hooks followed it, else by whole files."""
    checkout = store.folder.checkout_of(task)
    journal = version_sync.present(store.folder, checkout)
    if any(path.endswith(".gitignore") for file in files for path in file.paths):
        files = [file for file in files if not _is_only_an_ignore_change(checkout, file, task)]
    if version_sync.is_followed(store.read(), journal, task):
        kept = own_lines.own_part_of(store, task, journal, files)
    elif files:
        kept = attribution.own_whole_files(store, task, journal, files)
    else:
        kept = []
    areas = []
    if attribution.areas_of(store.folder, task):
        areas = attribution.family_areas(store, task)
    own = {path for file in kept for path in file.diff.paths}
    entries, unmatched = tuple(entry_of(file, areas) for file in kept), []
    if any(entry.out_of_scope for entry in entries):
        changed = [path for file in files for path in file.paths]
        unmatched = attribution.unmatched_areas(store.folder, version_sync.family_of(store.read(), task), changed)
    if unmatched:  # such an area may have been meant for just these files, so none is marked as out of scope
        entries = tuple(map(entry_of, kept))
    changes = Changes(
        files=entries,
        unmatched_areas=tuple(unmatched[:20]),
        left_out=tuple(file.path for file in files if own.isdisjoint(file.paths)),
        snapshot_id=end,
    )
    return TaskDiff(changes, [file.diff for file in kept])


def _is_only_an_ignore_change(checkout: Path, file: FileDiff, task: Task) -> bool:
    """True if a file only seems added or deleted because a `.gitignore` changed.

    To a snapshot, a file that git has begun to ignore is deleted, and one that it has stopped ignoring is new.
    """
    if file.kind not in ("added", "deleted") or not os.path.lexists(path := checkout / file.path):
        return False
    if file.kind == "deleted":
        return path.is_file()
    return path.lstat().st_ctime < (task.started_at or 0) - _LAG_SECONDS


def entry_of(own: OwnFile, areas: Sequence[str] = ()) -> ChangedFile:
    """Return the summary of a changed file that a task's record stores. A file outside `areas` is out of scope."""
    file = own.diff
    unread = "" if file.cause == stand_in.BINARY else file.cause
    return ChangedFile(
        path=file.path,
        kind=file.kind,
        old_path=file.old_path,
        added=file.added,
        removed=file.removed,
        shared=own.grade == "uncertain",
        likely=own.grade == "likely",
        why=own.why,
        spans=own.spans,
        changed_by=own.changed_by,
        out_of_scope=bool(areas) and not all(in_areas(path, areas) for path in file.paths),
        unread=unread,
    )


def _with_subtasks_elsewhere(store: Store, task: Task, diff: TaskDiff) -> TaskDiff:
    """Return the diff with the saved patches of completed subtasks from other checkouts added.

    Such a subtask left no trace in the task's own checkout.
    """
    entries, files = list(diff.changes.files), list(diff.files)
    present = {file.path for file in files}
    missing = ""
    for subtask in store.read().descendants(task.id, observed_too=True):
        if subtask.status == "completed" and subtask.changes and not attribution.same_checkout(task, subtask):
            saved = _saved_diff(store.folder, subtask, subtask.changes)
            if cause := saved.changes.unavailable or saved.changes.missing:
                missing = f"The work of subtask #{subtask.id} is missing. {cause}"
            for entry, file in zip(saved.changes.files, saved.files, strict=False):
                if file.path not in present:
                    present.add(file.path)
                    entries.append(entry)
                    files.append(file)
    if missing and not files:
        return _unavailable(missing)
    return TaskDiff(diff.changes.model_copy(update={"files": tuple(entries), "missing": missing}), files)


def _why_no_snapshot(task: Task) -> str:
    if task.changes and task.changes.unavailable:
        return task.changes.unavailable
    if task.todo:
        return f"It is a step on a to-do list. The changes are those of #{task.parent_task_id}."
    if task.status == "pending" and not task.started_at:
        return "The task has not started."
    return "No snapshot was taken when the task started."


def _unavailable(reason: str) -> TaskDiff:
    return TaskDiff(Changes(unavailable=reason), [])


def _saved_diff(folder: Folder, task: Task, changes: Changes) -> TaskDiff:
    """Read a finished task's diff from its saved patch. It is unavailable if the patch is missing or damaged."""
    if changes.unavailable or not changes.files:
        return TaskDiff(changes, [])
    file = folder.patch_file(task.id)
    try:
        files = parse_patch((content := file.read_bytes()).decode(errors="surrogateescape"))
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    else:
        if len(files) == len(changes.files):
            return TaskDiff(changes, files)
        problem = "was erased" if content == ERASED_PATCH else "was cut short or edited"
    return TaskDiff(changes.model_copy(update={"unavailable": f"The saved patch {file.name} {problem}."}), [])
