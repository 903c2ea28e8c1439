"""When a task's test state stops changing: at the commit or the merge of its work, or for a turn at the next one."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from flybridge.changes import piece_fates
from flybridge.changes.diffs import task_diffs
from flybridge.evidence.run_log import RunLog
from flybridge.evidence.work_facts import WorkFacts
from flybridge.model.agent import HUMAN
from flybridge.model.errors import GitError
from flybridge.model.task import Task
from flybridge.repo.checkout import head_moved_at
from flybridge.repo.git import git
from flybridge.store.store import Store


class Freeze(NamedTuple):
    time: float
    is_merge: bool = False


def by_flybridge(log: RunLog, line: list[Task], work: WorkFacts) -> Freeze | None:
    """Return the last commit or merge that Flybridge made of a task, unless the task has gone on since.

    `line` is the task with its ancestors, whose commits take its lines too.
    """
    task, ids = line[0], {one.id for one in line}
    for event in reversed(log.commits):
        if event.time < max(work.last_activity, task.started_at or 0):
            return None
        if event.type == "task.merged" and event.task_id in ids:
            return Freeze(event.time, is_merge=True)
        is_of_its_agent = event.task_id is None and event.data.get("agent") == task.owner
        if event.actor == HUMAN and (event.task_id in ids or is_of_its_agent):
            return Freeze(event.time)
    return None


def by_next_turn(store: Store, line: list[Task]) -> Freeze | None:
    """Return the start of the next turn of a piece of work, for an earlier turn and for what has ended beneath it."""
    for turn, piece in pairwise(line):
        if piece.piece and line[0].finished_at:
            turns = store.read().subtasks(piece.id, observed_too=True)
            starts = (one.started_at for one in turns if one.id > turn.id and one.finished_at and one.started_at)
            if start := next(starts, None):
                return Freeze(max(start, line[0].finished_at))
    return None


def by_git(store: Store, line: list[Task], *, may_search: bool) -> Freeze | None:
    """Return when a finished task's lines were committed with plain git, or else when it finished after that.

    A piece of work knows its commit. For any other task, git is asked only if `may_search` is set.
    """
    task = line[0]
    if not task.finished_at or task.branch:
        return None
    checkout, commit = store.folder.checkout_of(task), ""
    with suppress(GitError):
        if piece := next((one.piece for one in line if one.piece), None):
            if piece.fate == "committed":
                commit = piece.commit
        elif may_search and checkout.is_dir() and task.changes and task.changes.files:
            finding = piece_fates.find(store, task, task_diffs.diff_of(store, task))
            if finding.fate == "committed":
                commit = finding.commit
        if commit:
            return Freeze(max(task.finished_at, _time_of(checkout, commit)))
    return None


def _time_of(checkout: Path, commit: str) -> float:
    """Return when a commit was made. Git keeps whole seconds, so the time at which HEAD moved serves if it fits."""
    second = int(git(checkout, "log", "-1", "--no-show-signature", "--format=%ct", commit, "--"))
    moved_at = head_moved_at(checkout) or 0
    if second <= moved_at <= second + 1:
        return moved_at
    return second + 1
