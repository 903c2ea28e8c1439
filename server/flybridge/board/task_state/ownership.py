"""Who holds a task, who may touch it, and handing it on."""

from flybridge.board import alerts
from flybridge.model.agent import FLYBRIDGE, HUMAN, Agent
from flybridge.model.errors import ConflictError
from flybridge.model.event import Event
from flybridge.model.task import ACTIVE, Task
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

_MOST_HELD = 50


def declared(task: Task) -> Task:
    """Return the task, or raise if it is an observed task, which nobody may claim, change, review or depend on."""
    if task.observed:
        raise ConflictError(
            f"Task #{task.id} only mirrors what an agent does in its host, so it cannot be changed or built on here. "
            "Write to the agent, or create a task."
        )
    return task


def is_taken(tx: Transaction, task: Task) -> bool:
    """True if the task is claimed by or assigned to the person, or a live agent, other than the actor.

    An owner that has never called keeps the task for `stale_minutes` after its last change.
    """
    if task.owner in ("", tx.actor):
        return False
    if owner := tx.find_agent(task.owner):
        return owner.live and owner.name != tx.actor
    return task.owner == HUMAN or tx.now - task.updated_at < tx.settings.stale_minutes * 60


def is_held_by_another(board: Board, actor: str, task: Task) -> bool:
    """True if the task is running or in review, and its owner is a live agent other than `actor`."""
    if task.status not in ACTIVE or task.owner == actor:
        return False
    owner = board.find_agent(task.owner)
    return owner is not None and owner.live and owner.name != actor


def oversees(board: Board, actor: str, task: Task) -> bool:
    """True if `actor` is the person, Flybridge, a coordinator, or an ancestor of the task's owner."""
    agent = board.get(Agent, actor)
    return (
        actor in (HUMAN, FLYBRIDGE)
        or (agent is not None and agent.role == "coordinator")
        or (task.workflow_id is not None and board.workflow(task.workflow_id).coordinator == actor)
        or any(ancestor.name == actor for ancestor in board.ancestors(task.owner))
    )


def refuse_former_owner(board: Board, actor: str, task: Task) -> None:
    """Raise if `actor` once owned the task and someone else owns it, unless `actor` oversees the task."""
    if actor not in task.past_owners or task.owner in ("", actor) or oversees(board, actor, task):
        return
    handover = _last_handover(board, task)
    if handover and handover.actor == actor and task.owner != HUMAN and not board.find_agent(task.owner):
        return  # it only put a label on its own work, as programs written for `.tasks/` folders do
    raise no_longer_yours(board, task)


def no_longer_yours(board: Board, task: Task) -> ConflictError:
    state = f"{task.owner} owns it" if task.owner else "it was released"
    if handover := _last_handover(board, task):
        state += f" ({handover.actor}: {handover.summary})"
    return ConflictError(
        f"Task #{task.id} is no longer yours: {state}. Stop work on it, and call execute_task for another."
    )


def _last_handover(board: Board, task: Task) -> Event | None:
    types = ("task.taken_over", "task.assigned", "task.released")
    return next(iter(board.history.events(task_id=task.id, types=types, last=1)), None)


def past_owners_after(task: Task, owner: str) -> tuple[str, ...]:
    """Return the task's past owners as they are once `owner` has it.

    The present owner is added only if the work had begun.
    """
    is_new = task.owner not in ("", owner, *task.past_owners)
    if is_new and (task.snapshot_id or task.started_at):
        return (*task.past_owners, task.owner)
    return task.past_owners


def hand_to(tx: Transaction, task: Task, owner: str) -> Task:
    """Give the task a new owner, without changing its status."""
    alerts.close_for_task(tx, task, "stale")
    handed = tx.update(task, owner=owner, past_owners=past_owners_after(task, owner))
    for name in {task.owner, owner}:
        show_workload(tx, name)
    return handed


def show_workload(tx: Transaction, name: str) -> None:
    """Update an agent's record after its running tasks have changed.

    For an agent with hooks, store which tasks its edits count for. An agent without hooks becomes active or idle, since
    a running task is the only sign that it works.
    """
    agent = tx.get(Agent, name)
    if agent and agent.hooks:
        running = tx.running(name, limit=_MOST_HELD)
        if not running and agent.started:
            own = tx.find_task(agent.started.task_id)
            if own and own.open and own.owner == name:
                running = [own]  # edits that a started agent makes after handing its task in count for that task
        tx.update(
            agent, taskless=tx.settings.observe == "work" and not running, holds=_tasks_for_edits(tx, agent, running)
        )
        for child in tx.children(name):
            if child.hooks and child.live and not tx.running(child.name, limit=1):
                show_workload(tx, child.name)
    elif agent and agent.live:
        presence = "active" if tx.count("in_progress", owner=name) else "idle"
        tx.update(agent, presence=presence)


def _tasks_for_edits(tx: Transaction, agent: Agent, running: list[Task]) -> dict[int, str]:
    """Return the tasks that the agent's edits count for, as a worktree by task id.

    A running subtask hides its ancestors. A sub-agent with no task of its own works on its parent's tasks.
    """
    if not running:
        if agent.parent and (parent := tx.get(Agent, agent.parent)):
            return parent.holds
        return {}
    above = {ancestor.id for task in running for ancestor in tx.lineage(task)}
    return {task.id: task.worktree for task in running if task.id not in above}
