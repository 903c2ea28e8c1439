"""Who holds a task, who may touch it, and handing it on."""

from typing import Any

from flybridge.actions import alerts
from flybridge.model.agent import FLYBRIDGE, HUMAN, Agent, Permission, allows
from flybridge.model.errors import ConflictError, ForbiddenError
from flybridge.model.task import ACTIVE, Task
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction


class PermissionDeniedError(ForbiddenError):
    """A refusal by permission, which is logged."""


def require(board: Board, actor: str, needed: Permission, what: str) -> None:
    agent = board.get(Agent, actor)
    if agent and not allows(agent.permission, needed):
        raise PermissionDeniedError(
            f"{what} needs the {needed} permission, and {actor} has {agent.permission}. "
            f"Ask {agent.parent or 'the person'} to do it."
        )


def is_taken(tx: Transaction, task: Task) -> bool:
    """Whether someone else has or is promised this task. A name that has never called keeps it for one lease."""
    if task.owner in ("", tx.actor):
        return False
    owner = tx.find_agent(task.owner)
    return owner.live if owner else tx.now - task.updated_at < tx.settings.stale_minutes * 60


def is_held_by_another(board: Board, actor: str, task: Task) -> bool:
    owner = board.find_agent(task.owner) if task.status in ACTIVE and task.owner != actor else None
    return owner is not None and owner.live


def oversees(board: Board, actor: str, task: Task) -> bool:
    """The person, a coordinator, or an ancestor of the owner."""
    agent = board.get(Agent, actor)
    return (
        actor in (HUMAN, FLYBRIDGE)
        or (agent is not None and agent.role == "coordinator")
        or (task.workflow_id is not None and board.workflow(task.workflow_id).coordinator == actor)
        or any(ancestor.name == actor for ancestor in board.ancestors(task.owner))
    )


def refuse_former_owner(board: Board, actor: str, task: Task) -> None:
    if actor in task.past_owners and task.owner not in ("", actor) and not oversees(board, actor, task):
        raise no_longer_yours(board, task)


def no_longer_yours(board: Board, task: Task) -> ConflictError:
    handovers = board.history.events(
        task_id=task.id, types=("task.taken_over", "task.assigned", "task.released"), last=1
    )
    reason = f" ({handovers[0].actor}: {handovers[0].summary})" if handovers else ""
    return ConflictError(
        f"Task #{task.id} is no longer yours: {f'{task.owner} owns it' if task.owner else 'it was released'}{reason}. "
        "Stop work on it, and call execute_task for another."
    )


def hand_to(tx: Transaction, task: Task, owner: str, **fields: Any) -> Task:
    past = tuple(
        dict.fromkeys(filter(None, (*task.past_owners, task.owner if task.snapshot_id or task.started_at else "")))
    )
    alerts.close_for_task(tx, task, "stale")
    handed = tx.update(task, owner=owner, past_owners=task.past_owners if owner == task.owner else past, **fields)
    for name in {task.owner, owner}:
        show_workload(tx, name)
    return handed


def show_workload(tx: Transaction, name: str) -> None:
    """Without hooks, a running task is the only sign that an agent works."""
    agent = tx.get(Agent, name)
    if agent and agent.live and not agent.hooks:
        tx.update(agent, presence="active" if tx.count("in_progress", owner=name) else "idle")
