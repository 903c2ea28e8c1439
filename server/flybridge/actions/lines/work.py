"""The work of one task or one agent in one checkout, as `commit` and `undo` take it."""

import math
import os
from pathlib import Path
from typing import Literal, NamedTuple

from flybridge.actions.evidence import diffs
from flybridge.actions.lines import own_lines, recording
from flybridge.actions.lines.weaving import Loom, Woven
from flybridge.actions.observing import agent_diffs
from flybridge.model.agent import Agent
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError, NotFoundError
from flybridge.model.evidence import TaskDiff
from flybridge.model.task import Task
from flybridge.model.wording import listing
from flybridge.repo.branching.worktrees import names
from flybridge.store.live.journal import Journal, Whose
from flybridge.store.store import Store

Uncertain = Literal["take", "leave"]
UNDONE = "Its lines were undone."  # a task's reason


class UncertainError(ConflictError):
    """The person must say what becomes of the lines that may be someone else's."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Give --uncertain take to include them, or --uncertain leave.")
        self.cause = cause


class Work(NamedTuple):
    subject: Task | Agent
    tasks: list[Task]  # whose status follows it
    checkout: Path
    journal: Journal
    whose: Whose | None  # None if hooks did not follow it
    diff: TaskDiff

    @property
    def label(self) -> str:
        return f"#{self.subject.id}" if isinstance(self.subject, Task) else self.subject.name

    def was_written_since(self, path: str) -> bool:
        """For a file of which the diff has no content."""
        ended = max((task.finished_at or math.inf for task in self.tasks if task.started_at), default=math.inf)
        return os.path.lexists(file := self.checkout / path) and file.lstat().st_mtime > ended

    def parts(self, loom: Loom, uncertain: Uncertain | None) -> tuple[dict[str, Woven], list[FileDiff]]:
        """Its files that have a weave, and the patches of the others. Refuses a doubt that is not settled."""
        entries = list(zip(self.diff.changes.files, self.diff.files, strict=True))
        guessed = {path for entry, file in entries if entry.shared and not entry.spans for path in file.paths}
        woven: dict[str, Woven] = {}
        doubts: dict[str, tuple[str, ...]] = {}
        for path in self.journal.paths(self.whose) if self.whose else ():
            if self.whose and (own := loom.woven(path, self.whose)):
                unsure = [edit for edit in own.weave.edits if self.whose.possibly(edit.authors)]
                unsure = [edit for edit in unsure if not self.whose.certainly(edit.authors)]
                if path not in guessed or unsure:
                    woven[path] = loom.woven(path) or own  # lines removed before it began have their places too
                    doubts |= {path: loom.names(unsure)} if unsure else {}
        rest = [(entry, file) for entry, file in entries if woven.keys().isdisjoint(file.paths)]
        doubts |= {entry.path: () for entry, _ in rest if entry.shared}
        if doubts and uncertain is None:
            candidates = listing(dict.fromkeys(name for some in doubts.values() for name in some))
            by = f" They are by {candidates}." if candidates else ""
            raise UncertainError(f"Some lines in {names(sorted(doubts))} may not be those of {self.label}.{by}")
        return woven, [file for entry, file in rest if uncertain == "take" or not entry.shared]


def work_of(store: Store, subject: Task | Agent) -> Work:
    board = store.read()
    if isinstance(subject, Task):
        if not (subject.started_at or subject.todo):
            raise NotFoundError(f"Task #{subject.id} has not started, so it has no lines.")
        _refuse_elsewhere(store, subject)
        tasks = recording.family_of(board, subject)
        checkout, diff = _place_of(store, subject), diffs.diff_of(store, subject)
    else:
        tasks = agent_diffs.tasks_of(store, subject)
        for task in tasks:
            _refuse_elsewhere(store, task)
        places = {_place_of(store, task) for task in tasks} or {store.folder.locate(subject.checkout)}
        if len(places) > 1:
            raise ConflictError(f"{subject.name} has worked in several checkouts. Name one of its tasks.")
        [checkout], diff = places, agent_diffs.diff_of(store, subject)
    journal = recording.present(store.folder, checkout)
    if isinstance(subject, Agent):
        whose = agent_diffs.whose(store, subject, journal, tasks) if subject.hooks else None
    else:
        whose = own_lines.whose(store, subject) if recording.is_followed(board, journal, subject) else None
    work = Work(subject, tasks, checkout, journal, whose, diff)
    if cause := diff.changes.unavailable or diff.changes.missing:
        raise GitError(f"The lines of {work.label} are not all known. {cause}")
    return work


def _place_of(store: Store, task: Task) -> Path:
    """A worktree that was merged is gone, and its lines are in the main checkout."""
    checkout = store.folder.checkout_of(task)
    return checkout if checkout.is_dir() else store.folder.root


def _refuse_elsewhere(store: Store, task: Task) -> None:
    if task.branch:
        raise ConflictError(
            f"Task #{task.id} has a worktree of its own. `flybridge merge {task.id}` commits it, "
            f"and `flybridge discard {task.id}` drops it."
        )
    if task.started_at and task.machine != store.log.machine:
        raise ConflictError(f"The files of task #{task.id} are on {task.machine}. Do this there.")
