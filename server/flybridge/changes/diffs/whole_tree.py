"""All that is uncommitted in a checkout, with the author of each line."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from flybridge.authorship import tree_recovery, weave_fitting
from flybridge.authorship.grades import PERSON
from flybridge.authorship.weave import Edit
from flybridge.authorship.weave_builder import Loom, OwnFile, loom_for, path_of
from flybridge.authorship.weave_fitting import Fit
from flybridge.changes.diffs import attribution, version_sync
from flybridge.changes.diffs.task_diffs import entry_of, snapshots_of
from flybridge.model.contents import is_cut, is_text, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.evidence import ChangedFile, Changes, Span, TaskDiff
from flybridge.model.fingerprints import changes_itself
from flybridge.model.hunks import changed_lines
from flybridge.model.task import Task
from flybridge.repo.branches import worktrees
from flybridge.store.store import Store

_RECENT_EVENTS = 2_000


def diff_of(store: Store, checkout: Path) -> TaskDiff:
    """Return all uncommitted changes in a checkout, with spans that name the author of each range of lines.

    A line that no span covers has no known author. A span of line 0 is about a change that has no line.
    """
    try:
        if not worktrees.has_commit(checkout):
            raise GitError(f"{checkout} has no commit to compare with.")
        files = snapshots_of(store.folder, checkout).look(checkout, "HEAD^{tree}")
        journal = version_sync.present(store.folder, checkout)
        unhooked = _tasks_without_hooks(store, checkout)
        with loom_for(store, checkout, journal) as loom:
            entries = [_entry(file, spans_of(loom, checkout, file, unhooked)) for file in files]
    except GitError as error:
        return TaskDiff(Changes(unavailable=str(error)), [])
    return TaskDiff(Changes(files=tuple(entries)), files)


def _entry(file: FileDiff, spans: tuple[Span, ...]) -> ChangedFile:
    if any(" or " in span.by for span in spans):
        return entry_of(OwnFile(file, "uncertain", spans=spans))
    return entry_of(OwnFile(file, "sure", spans=spans))


def spans_of(loom: Loom, checkout: Path, file: FileDiff, unhooked: Sequence[Task] = ()) -> tuple[Span, ...]:
    """Return the authors of the lines in one file's diff from the last commit."""

    def name(edit: Edit) -> str:
        at_work = (task for task in unhooked if PERSON in edit.authorship.authors and _ran_at(task, edit.time))
        return " or ".join([loom.name(edit.authorship.authors), *(f"{task.owner} #{task.id}" for task in at_work)])

    spans: tuple[Span, ...] = ()
    path, old_path = (path_of(one, loom.journal.files) for one in (file.path, file.old_path or file.path))
    new, fit = loom.woven(path), None
    if old := loom.woven(old_path):
        committed = loom.contents.in_tree("HEAD", old_path, tree_recovery.read(checkout, path))
        if fit := weave_fitting.find(old.weave, lines_of(committed)):
            spans += loom.spans(fit.lines_as_last_removed(), [], fit.weave.edits, name)
    if new:
        spans += loom.spans([], new.weave.shown(), new.weave.edits, name)
    spans = tuple(_within_diff(spans, file))
    if changes_itself(file):
        edits = _edits_of_itself(loom, file, path, fit)
        in_order = sorted(edits, key=lambda edit: edit.number)
        spans += tuple(dict.fromkeys(loom.span(edit, 0, 0, name) for edit in in_order))
    return spans


def _within_diff(spans: Sequence[Span], file: FileDiff) -> Iterator[Span]:
    """Cut spans down to the diff's changed lines. A weave also has the authors of lines that are committed."""
    changed = {line.place for line in changed_lines(file)}
    for span in spans:
        sign = "-" if span.removed else "+"
        places = ((sign, number) for number in range(span.first, span.last + 1))
        for is_changed, run in groupby(places, changed.__contains__):
            if is_changed:
                numbers = [number for _, number in run]
                yield span.model_copy(update={"first": numbers[0], "last": numbers[-1]})


def _edits_of_itself(loom: Loom, file: FileDiff, path: str, fit: Fit | None) -> set[Edit]:
    """Return the edits behind a change that shows no line. `fit` is that of the last commit in the old file's weave."""
    woven, edits = loom.woven(path), set[Edit]()
    if woven and file.old_path and file.old_path != file.path:
        edits = {line.added for line in woven.weave.shown() if line.added and not is_text(line.text)}
    elif fit and file.listed_only:
        edits = fit.weave.edits - fit.edits
    elif fit:
        marks = [line for line in fit.weave.lines if not (is_text(line.text) or is_cut(line.text))]
        now, committed = fit.weave.edits, fit.edits
        edits = {line.added for line in marks if line.added and line.is_in(now) and not line.is_in(committed)}
        if not edits:  # the file is deleted
            edits = {edit for line in marks if line.is_in(committed) for edit in line.removed if edit in now}
    if edits or changed_lines(file):
        return edits
    latest = loom.journal.files.get(path, [])[-1:]  # all that is known of a file that is too large to be stored
    return {Edit(version.authorship, version.time, version.number) for version in latest}


def _tasks_without_hooks(store: Store, checkout: Path) -> list[Task]:
    """Return the recent tasks in this checkout whose agents have no hooks. Their edits look like the person's."""
    board = store.read()
    tasks = attribution.ran_since(board, max(0, board.history.last_seq - _RECENT_EVENTS))
    here = (task for task in tasks if store.folder.checkout_of(task) == checkout)
    return [task for task in here if not ((owner := board.find_agent(task.owner)) and owner.hooks)]


def _ran_at(task: Task, time: float) -> bool:
    return (task.started_at or 0) <= time <= (task.finished_at or time)
