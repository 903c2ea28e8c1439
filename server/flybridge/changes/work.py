"""The work of one task, several tasks or one agent in one checkout, as `commit` and `undo` take it."""

import math
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from flybridge import stored_paths
from flybridge.authorship.grades import Grade, Whose
from flybridge.authorship.journal import Journal
from flybridge.authorship.weave_builder import Loom, Woven, as_shown, lowest_grade_of, path_of
from flybridge.changes.diffs import agent_diffs, joint_diffs, own_lines, task_diffs, version_sync
from flybridge.model.agent import Agent
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError, NotFoundError
from flybridge.model.evidence import ChangedFile, Changes, TaskDiff
from flybridge.model.task import Task
from flybridge.model.wording import listing, task_numbers
from flybridge.repo.branches.worktrees import names
from flybridge.repo.snapshots.file_contents import Files
from flybridge.store.store import Store

Uncertain = Literal["take", "leave"]
Subject = Task | Agent | list[Task]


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
    """All that is known of some tasks' or one agent's changes in a checkout."""

    subject: Subject | None  # None for all uncommitted changes, whoever made them
    tasks: list[Task]  # the tasks whose status an undo changes
    checkout: Path
    journal: Journal
    whose: Whose | None  # None if hooks did not follow it
    diff: TaskDiff
    only: frozenset[str] | None = None  # the files to which it is limited, as a patch names them
    unfollowed: Collection[FileDiff] = ()  # among several tasks, the patches of those that hooks did not follow
    part: str = ""  # its label if it is a part of its subject's work, such as "step 3 of api"

    @property
    def is_whole_tree(self) -> bool:
        return self.subject is None

    @property
    def was_isolated(self) -> bool:
        """True if the work was done in a task's own worktree, where all changes are that task's."""
        begun = [task for task in self.tasks if task.started_at]
        return bool(begun) and all(Path(task.worktree).match(f"{stored_paths.WORKTREES}/task_*") for task in begun)

    @property
    def label(self) -> str:
        return self.part or label_of(self.subject)

    def under(self, paths: Collection[str]) -> "Work":
        """Return the work in the files that are at or below these paths. Raises NotFoundError if a path has none."""
        if unmatched := [path for path in paths if not joint_diffs.under(self.diff, [path]).files]:
            raise NotFoundError(f"{self.label} has no changes in {names(unmatched)}.")
        files = joint_diffs.under(self.diff, paths).files
        return self._replace(only=frozenset(path for file in files for path in file.paths))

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
            for path in filter(self._includes, self.journal.paths(self.whose)):
                if not (woven := loom.fullest(path, self.whose)):
                    continue
                parts.woven[path] = woven
                if unsure := woven.unsure_edits_of(self.whose):
                    grade, why = lowest_grade_of(self.whose, unsure)
                    candidates = tuple(name for name in loom.names(unsure) if " or " in name)
                    parts.doubts[path] = Doubt(path, grade, why, candidates)
        for entry, file in zip(self.diff.changes.files, self.diff.files, strict=True):
            is_woven = any(path_of(path, parts.woven) in parts.woven for path in file.paths)
            if all(map(self._includes, file.paths)) and (file in self.unfollowed or not is_woven):
                parts.patches.append((entry, file))
                if entry.shared or entry.likely:
                    why = entry.why or "others may have changed it too"
                    grade = "uncertain" if entry.shared else "likely"
                    parts.doubts[file.path] = Doubt(file.path, grade, why)
        return parts

    def without_patch(self, loom: Loom, file: FileDiff, present: Files, refusal: str) -> Files:
        """Return the files with one of the work's patches applied in reverse.

        Raises ConflictError if that fails or would lose content. `refusal` begins the error's message.
        """
        name = names([file.path])
        if file.masked:
            raise ConflictError(f"{refusal}: a secret was taken out of its patch of {name}. Nothing was changed.")
        if file.listed_only:
            if file.kind != "added":
                raise ConflictError(f"{refusal}: what {name} held before was not stored.")
            if self.was_written_since(file.path):
                raise ConflictError(f"{refusal}: {name} was written again after it finished. Nothing was changed.")
            return {file.path: None}
        if not loom.contents.survives_git(present):
            raise ConflictError(f"{refusal}: git's filter would drop a part of {name}. Nothing was changed.")
        try:
            return loom.contents.patched(present, file.as_bytes(), reverse=True)
        except GitError as error:
            raise ConflictError(
                f"{refusal}: {name} has changed around its lines since, and no hook saw by whom. Nothing was changed."
            ) from error

    def _includes(self, path: str) -> bool:
        return self.only is None or as_shown(path) in self.only


def label_of(subject: Subject | None) -> str:
    if subject is None:
        return "the working tree"
    if isinstance(subject, Agent):
        return subject.name
    return task_numbers(task.id for task in tasks_named(subject))


def tasks_named(subject: Subject | None) -> list[Task]:
    """Return the tasks that a subject names. An agent and the whole tree name none."""
    if isinstance(subject, list):
        return subject
    if isinstance(subject, Task):
        return [subject]
    return []


def work_of(store: Store, subject: Subject | None, *, also_unmerged: bool = False) -> Work:
    """Gather the work of some tasks or an agent, for a commit or an undo. None stands for the whole tree.

    Raises if it has not started, is not fully known, is spread over several checkouts, or lies on another machine or,
    without `also_unmerged`, in an unmerged worktree.
    """
    if subject is None:
        checkout = store.folder.checkout
        return Work(None, [], checkout, version_sync.present(store.folder, checkout), None, TaskDiff(Changes(), []))
    if isinstance(subject, Agent):
        work = _work_of_agent(store, subject, also_unmerged=also_unmerged)
    else:
        work = _work_of_tasks(store, tasks_named(subject), also_unmerged=also_unmerged)
    if cause := work.diff.changes.unavailable or work.diff.changes.missing:
        raise GitError(f"The lines of {work.label} are not all known. {cause}")
    return work


def _work_of_agent(store: Store, agent: Agent, *, also_unmerged: bool) -> Work:
    tasks = agent_diffs.tasks_of(store, agent)
    for task in tasks:
        _refuse_elsewhere(store, task, also_unmerged=also_unmerged)
    places = {_place_of(store, task) for task in tasks} or {store.folder.locate(agent.checkout)}
    if len(places) > 1:
        raise ConflictError(f"{agent.name} has worked in several checkouts. Name one of its tasks.")
    [checkout], diff = places, agent_diffs.diff_of(store, agent)
    journal, whose = version_sync.present(store.folder, checkout), None
    if agent.hooks:
        whose = agent_diffs.whose(store, agent, journal, tasks)
    return Work(agent, tasks, checkout, journal, whose, diff)


def _work_of_tasks(store: Store, named: list[Task], *, also_unmerged: bool) -> Work:
    named = [store.read().task(task.id) for task in named]  # a drop may have revised a diff since it was shown
    for task in named:
        if not (task.started_at or task.todo):
            raise NotFoundError(f"Task #{task.id} has not started, so it has no lines.")
        _refuse_elsewhere(store, task, also_unmerged=also_unmerged)
    named = joint_diffs.outermost(store, named)
    places = {_place_of(store, task) for task in named}
    if len(places) > 1:
        raise ConflictError(f"{label_of(named)} were worked on in different checkouts. Name those of one checkout.")
    [checkout], board = places, store.read()
    tasks = [member for task in named for member in version_sync.family_of(board, task) if not member.piece]
    if len(named) == 1:
        diff, journal = task_diffs.diff_of(store, named[0]), version_sync.present(store.folder, checkout)
        return Work(named[0], tasks, checkout, journal, own_lines.whose_if_followed(store, named[0], journal), diff)
    diff, journal = joint_diffs.diff_of(store, named), version_sync.present(store.folder, checkout)
    followed, whose = joint_diffs.followed_among(store, named, journal)
    unfollowed = {file for task in named if task not in followed for file in task_diffs.diff_of(store, task).files}
    return Work(named, tasks, checkout, journal, whose, diff, unfollowed=unfollowed)


def _place_of(store: Store, task: Task) -> Path:
    """Return the checkout that has a task's lines. Once its worktree is merged and gone, that is the main checkout."""
    checkout = store.folder.checkout_of(task)
    return checkout if checkout.is_dir() else store.folder.root


def _refuse_elsewhere(store: Store, task: Task, *, also_unmerged: bool) -> None:
    """Raise ConflictError if a task's lines are in its own worktree, or on another machine."""
    if task.branch and not (also_unmerged and store.folder.checkout_of(task).is_dir()):
        raise ConflictError(
            f"Task #{task.id} has a worktree of its own. `flybridge merge {task.id}` commits it, "
            f"and `flybridge discard {task.id}` drops it."
        )
    if task.started_at and task.machine != store.log.machine:
        raise ConflictError(f"The files of task #{task.id} are on {task.machine}. Do this there.")
