"""Agents without hooks in one checkout: nothing tells their changes apart, so each may leave for a worktree."""

from flybridge.board.caller import Caller
from flybridge.changes.diffs import attribution, task_diffs
from flybridge.model.errors import GitError
from flybridge.model.task import Task
from flybridge.repo.branches import worktrees
from flybridge.store.board import Board
from flybridge.store.store import Store


def mixes_with(board: Board, task: Task) -> list[Task]:
    """Other agents' running tasks in its checkout. A parent's diff is meant to hold its subtasks'."""
    if _has_hooks(board, task):
        return []
    running = board.running(limit=attribution.MOST_RUNNING)
    others = [other for other in running if other.owner != task.owner and attribution.same_checkout(task, other)]
    family = {member.id for member in (*board.lineage(task), *board.descendants(task.id))} if others else set()
    return [other for other in others if other.id not in family]


def can_isolate(store: Store, task: Task) -> bool:
    """A subtask of an isolated task would leave its parent's work behind, and a parent its subtasks'."""
    board = store.read()
    if any(member.branch for member in (task, *board.lineage(task))) or _has_earlier_work(board, task):
        return False
    try:
        return worktrees.has_commit(store.folder.root)
    except GitError:
        return False


def others_changes(caller: Caller, task: Task) -> list[str]:
    """The files changed since its claim, if all may be others' work. They must not keep it from a worktree."""
    if not task.snapshot_id or _has_hooks(caller.store.read(), task) or not can_isolate(caller.store, task):
        return []
    changes = task_diffs.so_far(caller.store, task).changes
    return changes.shared if len(changes.shared) == len(changes.files) else []


def _has_hooks(board: Board, task: Task) -> bool:
    owner = board.find_agent(task.owner)
    return owner is not None and owner.hooks


def _has_earlier_work(board: Board, task: Task) -> bool:
    return bool(task.past_owners or task.verdicts) or any(map(attribution.has_set_out, board.descendants(task.id)))
