"""What a scripted agent turns to next. It follows the board, not a timetable, so the person cannot derail it."""

from flybridge.actions.evidence import reviewers
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.task import Task
from flybridge.store.board import Board
from flybridge_tui.demo.stage import Stage

_LEFT_LYING_SECONDS = 25  # long enough for the person to see a stale or released task before a worker takes it


def next_review(board: Board, me: Agent) -> Task | None:
    """Its own, or one whose reviewer was stopped."""
    for task in sorted(board.tasks("in_review"), key=lambda task: task.finished_at or 0):
        stands_in = _was_stopped(board, task.reviewer) and not reviewers.worked_on(board, me.name, task)
        if task.reviewer == me.name or stands_in:
            return task
    return None


def next_task(stage: Stage, board: Board, me: Agent) -> Task | None:
    """Its running task; else one that is meant for it; else one that has been left lying."""
    running = board.tasks("in_progress")
    for task in running:
        if task.owner == me.name and not _only_waits(stage, task):
            return task
    pending = [task for task in board.tasks("pending") if not task.waits_for]
    for task in sorted(pending, key=lambda task: task.priority):
        if (task.owner or stage.work_on(task).job.agent) == me.name:
            return task
    if me.role != "worker" or me.asking:
        return None
    # While it waits with a task of its own, other work would end up in that task's diff.
    held = {task.id for task in running if task.owner == me.name}
    within_reach = (task for task in (*running, *pending) if not held or task.parent_task_id in held)
    return next((task for task in within_reach if _is_left_lying(stage, board, task)), None)


def _only_waits(stage: Stage, task: Task) -> bool:
    """For its subtasks, or for a blocker that the person added."""
    return bool(task.open_subtasks or task.waits_for) and stage.work_on(task).is_at_hand_in


def _is_left_lying(stage: Stage, board: Board, task: Task) -> bool:
    work = stage.work_on(task)
    if not task.owner and not work.job.agent:
        return True  # the person added it
    if _will_be_done(board, task, work.job.agent):
        work.left_since = None
        return False
    since = work.left_since = work.left_since or stage.now()
    return stage.now() - since > _LEFT_LYING_SECONDS


def _will_be_done(board: Board, task: Task, meant_for: str) -> bool:
    agent = board.find_agent(task.owner or meant_for)
    if task.owner:
        return agent is None or agent.live  # the board lets nobody else take it
    return agent is not None and agent.live and not agent.control


def _was_stopped(board: Board, name: str) -> bool:
    agent = None if name == HUMAN else board.find_agent(name)
    return agent is not None and agent.control == "stopped"
