"""The work of one task or one agent in one checkout, as `commit` and `undo` take it."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from flybridge import stored_paths
from flybridge.authorship.grades import Grade, Whose
from flybridge.authorship.journal import Journal
from flybridge.authorship.weave_builder import Loom, Woven, lowest_grade_of, path_of
from flybridge.changes.diffs import agent_diffs, own_lines, task_diffs, version_sync
from flybridge.model.agent import Agent
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError, NotFoundError
from flybridge.model.evidence import ChangedFile, TaskDiff
from flybridge.model.task import Task
from flybridge.model.wording import listing
from flybridge.repo.branches.worktrees import names
from flybridge.store.store import Store

Uncertain = Literal["take", "leave"]


class Doubt(NamedTuple):
    """A file with lines that may be someone else's."""

    path: str
    grade: Grade
    why: str
    candidates: tuple[str, ...] = ()

    @property
    def told(self) -> str:
        """Return the sentences that explain the doubt to the person, beside the lines in question."""
        by = "They may be yours"
        if self.candidates:
            by = f"They are by {listing(self.candidates)}"
        return f"Who changed these lines of {names([self.path])} is not sure: {self.why}. {by}."


class UncertainError(ConflictError):
    """Raised when the person must decide whether to take or leave lines that may be someone else's."""

    def __init__(self, label: str, doubts: Sequence[Doubt]) -> None:
        self.doubts = doubts
        paths_by_reason: dict[str, list[str]] = {}
        for doubt in doubts:
            paths_by_reason.setdefault(doubt.why, []).append(doubt.path)
        self.cause = f"Some lines in {names([doubt.path for doubt in doubts])} may not be those of {label}"
        if len(paths_by_reason) == 1:
            self.cause += f": {doubts[0].why}."
        else:
            self.cause += "." + "".join(f" In {names(paths)}: {why}." for why, paths in paths_by_reason.items())
        if candidates := listing(dict.fromkeys(name for doubt in doubts for name in doubt.candidates)):
            self.cause += f" They are by {candidates}."
        super().__init__(f"{self.cause} Give --uncertain take to include them, or --uncertain leave.")


class Parts(NamedTuple):
    woven: dict[str, Woven]  # the files whose versions are stored
    patches: list[tuple[ChangedFile, FileDiff]]  # the others, each as a whole
    doubts: dict[str, Doubt]  # by path


class Work(NamedTuple):
    """All that is known of one task's or one agent's changes in a checkout."""

    subject: Task | Agent
    tasks: list[Task]  # the tasks whose status an undo changes
    checkout: Path
    journal: Journal
    whose: Whose | None  # None if hooks did not follow it
    diff: TaskDiff

    @property
    def was_isolated(self) -> bool:
        """True if the work was done in a task's own worktree, where all changes are that task's."""
        begun = [task for task in self.tasks if task.started_at]
        return bool(begun) and all(Path(task.worktree).match(f"{stored_paths.WORKTREES}/task_*") for task in begun)

    @property
    def label(self) -> str:
        if isinstance(self.subject, Task):
            return f"#{self.subject.id}"
        return self.subject.name

    def was_written_since(self, path: str) -> bool:
        """True if a file was modified after the work finished. This is for files whose content the diff lacks."""
        ended = max((task.finished_at or math.inf for task in self.tasks if task.started_at), default=math.inf)
        return os.path.lexists(file := self.checkout / path) and file.lstat().st_mtime > ended

    def parts(self, loom: Loom) -> Parts:
        """Return the work by file: as a weave where hooks saw each edit, and else as a patch.

        Each file whose lines are not surely this work's also gets a `Doubt`.
        """
        parts = Parts({}, [], {})
        if self.whose:
            for path in self.journal.paths(self.whose):
                if not (woven := loom.fullest(path, self.whose)):
                    continue
                parts.woven[path] = woven
                if unsure := woven.unsure_edits_of(self.whose):
                    grade, why = lowest_grade_of(self.whose, unsure)
                    candidates = tuple(name for name in loom.names(unsure) if " or " in name)
                    parts.doubts[path] = Doubt(path, grade, why, candidates)
        for entry, file in zip(self.diff.changes.files, self.diff.files, strict=True):
            if all(path_of(path, parts.woven) not in parts.woven for path in file.paths):
                parts.patches.append((entry, file))
                if entry.shared or entry.likely:
                    why = entry.why or "others may have changed it too"
                    grade = "uncertain" if entry.shared else "likely"
                    parts.doubts[file.path] = Doubt(file.path, grade, why)
        return parts


def work_of(store: Store, subject: Task | Agent) -> Work:
    """Gather the work of a task or an agent, for a commit or an undo.

    Raises if it has not started, is not fully known, is spread over several checkouts, or lies in an unmerged worktree
    or on another machine.
    """
    board = store.read()
    if isinstance(subject, Task):
        if not (subject.started_at or subject.todo):
            raise NotFoundError(f"Task #{subject.id} has not started, so it has no lines.")
        _refuse_elsewhere(store, subject)
        tasks = [task for task in version_sync.family_of(board, subject) if not task.piece]
        checkout, diff = _place_of(store, subject), task_diffs.diff_of(store, subject)
    else:
        tasks = agent_diffs.tasks_of(store, subject)
        for task in tasks:
            _refuse_elsewhere(store, task)
        places = {_place_of(store, task) for task in tasks} or {store.folder.locate(subject.checkout)}
        if len(places) > 1:
            raise ConflictError(f"{subject.name} has worked in several checkouts. Name one of its tasks.")
        [checkout], diff = places, agent_diffs.diff_of(store, subject)
    journal = version_sync.present(store.folder, checkout)
    whose = None
    if isinstance(subject, Agent) and subject.hooks:
        whose = agent_diffs.whose(store, subject, journal, tasks)
    elif isinstance(subject, Task):
        whose = own_lines.whose_if_followed(store, subject, journal)
    work = Work(subject, tasks, checkout, journal, whose, diff)
    if cause := diff.changes.unavailable or diff.changes.missing:
        raise GitError(f"The lines of {work.label} are not all known. {cause}")
    return work


def _place_of(store: Store, task: Task) -> Path:
    """Return the checkout that has a task's lines. Once its worktree is merged and gone, that is the main checkout."""
    checkout = store.folder.checkout_of(task)
    return checkout if checkout.is_dir() else store.folder.root


def _refuse_elsewhere(store: Store, task: Task) -> None:
    """Raise ConflictError if a task's lines are in its own worktree, or on another machine."""
    if task.branch:
        raise ConflictError(
            f"Task #{task.id} has a worktree of its own. `flybridge merge {task.id}` commits it, "
            f"and `flybridge discard {task.id}` drops it."
        )
    if task.started_at and task.machine != store.log.machine:
        raise ConflictError(f"The files of task #{task.id} are on {task.machine}. Do this there.")
