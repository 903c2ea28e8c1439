"""Agents without hooks that share a checkout. Nothing tells their changes apart, so each may move to a worktree."""

from flybridge.board.caller import Caller
from flybridge.changes.diffs import attribution, task_diffs
from flybridge.model.errors import GitError
from flybridge.model.task import Task
from flybridge.repo.branches import worktrees
from flybridge.store.board import Board
from flybridge.store.store import Store


def mixes_with(board: Board, task: Task) -> list[Task]:
    """Return other agents' running tasks in the same checkout, whose changes would mix with this task's.

    Empty if the task's owner has hooks. Ancestors and subtasks do not count, since a parent's diff is meant to include
    its subtasks' changes.
    """
    if _has_hooks(board, task):
        return []
    running = board.running(limit=attribution.MOST_RUNNING)
    others = [other for other in running if other.owner != task.owner and attribution.same_checkout(task, other)]
    if not others:
        return []
    family = {member.id for member in (*board.lineage(task), *board.descendants(task.id))}
    return [other for other in others if other.id not in family]


def can_isolate(store: Store, task: Task) -> bool:
    """True if the task can move to a worktree of its own without leaving work behind.

    It cannot if it or an ancestor is isolated already, if it or a subtask has earlier work, or if there is no commit.
    """
    board = store.read()
    if any(member.branch for member in (task, *board.lineage(task))) or _has_earlier_work(board, task):
        return False
    try:
        return worktrees.has_commit(store.folder.root)
    except GitError:
        return False


def others_changes(caller: Caller, task: Task) -> list[str]:
    """Return the files that changed since the task was claimed, if every one of them may be someone else's work.

    Such changes must not keep the task from moving to a worktree. Empty if it cannot move, or if its owner has hooks.
    """
    if not task.snapshot_id or _has_hooks(caller.store.read(), task) or not can_isolate(caller.store, task):
        return []
    changes = task_diffs.so_far(caller.store, task).changes
    if len(changes.shared) == len(changes.files):
        return changes.shared
    return []


def _has_hooks(board: Board, task: Task) -> bool:
    owner = board.find_agent(task.owner)
    return owner is not None and owner.hooks


def _has_earlier_work(board: Board, task: Task) -> bool:
    return bool(task.past_owners or task.verdicts) or any(map(attribution.has_set_out, board.descendants(task.id)))
