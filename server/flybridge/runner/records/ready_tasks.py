"""Records which process schedules the ready tasks, and picks the next task to start.

One `run --ready` is called a shift. A machine has one shift at a time, and a new shift replaces the earlier one.
"""

import os
from collections.abc import Collection
from typing import NamedTuple

from flybridge.board import alerts, budgets
from flybridge.board.agents import registration
from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import ownership
from flybridge.changes.diffs import attribution
from flybridge.model.agent import Agent
from flybridge.model.errors import BudgetExceededError
from flybridge.model.run import ALL_PAUSED, WHILE_PAUSED, Order, Shift
from flybridge.model.scope import areas_overlap
from flybridge.model.task import Task
from flybridge.runner.records import runs
from flybridge.store.board import Board
from flybridge.store.live import processes
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_LOOKED_AT = 200


class Next(NamedTuple):
    task: Task
    over_budget: bool


@transactional
def begin(tx: Transaction, order: Order) -> Shift:
    """Record this process as the machine's scheduler. It replaces any earlier one, whose agents keep running."""
    shift = Shift(order=order, process=processes.described(os.getpid()), machine=tx.machine)
    summary = f"runs what is ready on {order.host}, {order.parallel} at a time"
    if order.merge_into:
        summary += f", and merges into {order.merge_into}"
    tx.emit("run.started", summary, workflow_id=order.workflow_id, **shift.model_dump(mode="json"))
    alerts.close(tx, "run", "graph")
    if order.merge_into:
        for agent in at_work(tx, tx.machine, order.workflow_id):
            runs.revise(tx, agent.name, merge_into=order.merge_into, cause="")
    return shift


@transactional
def alert_person(tx: Transaction, task: Task, text: str) -> None:
    alerts.raise_alert(tx, "run", f"task {task.id}", text, task_id=task.id)


@transactional
def report_pause(tx: Transaction) -> None:
    """Raise an alert that a run is waiting because all agents are paused. Resuming all of them closes the alert."""
    if tx.all_paused():
        alerts.raise_alert(tx, "run", ALL_PAUSED, WHILE_PAUSED)


def at_work(board: Board, machine: str, workflow_id: int | None) -> list[Agent]:
    """Return the started agents on this machine whose runs have not ended, for one workflow or, with None, for all."""
    here = [(agent, run) for agent in board.agents() if (run := agent.started) and agent.machine == machine]
    tasks = ((agent, board.find_task(run.task_id)) for agent, run in here)
    return [agent for agent, task in tasks if task and workflow_id in (None, task.workflow_id)]


@transactional
def next_task(tx: Transaction, workflow_id: int | None, passed_over: Collection[int]) -> Next | None:
    """Return the next task to start and whether it is over budget, or None if no task is free.

    An interrupted task comes first. Ready tasks are ordered by priority, then by not overlapping the areas of unmerged
    work, then by the longest chain of tasks that wait for them.
    """
    half_done = [task for task in tx.interrupted() if workflow_id in (None, task.workflow_id)]
    ready = tx.tasks("ready", workflow_id=workflow_id, limit=_LOOKED_AT + len(passed_over))
    free = [task for task in (*half_done, *ready) if task.id not in passed_over and _is_free(tx, task)]
    if not free:
        return None
    task = free[0]
    if task.status == "pending" and task.scope:
        open_work = (*tx.running(limit=_LOOKED_AT), *tx.tasks("in_review", limit=_LOOKED_AT), *tx.unmerged())
        held = [area for other in open_work for area in attribution.areas_of(tx.folder, other)]
        equals = (one for one in free if one.priority == task.priority)
        task = next((one for one in equals if not areas_overlap(attribution.areas_of(tx.folder, one), held)), task)
    try:
        budgets.check_run(tx, task)
    except BudgetExceededError:
        return Next(task, over_budget=True)
    return Next(task, over_budget=False)


def author_of_a_command(store: Store) -> Caller:
    """Return the started agent in whose shell this process runs, or else the person."""
    name = registration.owner_of_this_shell(store)
    if name:
        return Caller(store, name)
    return Caller.person(store)


def origin_of(board: Board, task: Task) -> Task | None:
    """Return the task of the started agent that created this task, either itself or through a sub-agent."""
    creator = board.find_agent(task.created_by)
    if not creator:
        return None
    line = [creator, *board.ancestors(creator.name)]
    return next((board.find_task(agent.run.task_id) for agent in line if agent.run), None)


def is_only_a_heading(board: Board, task: Task) -> bool:
    """True if the task asks for nothing beyond its subtasks, and at least one of those is completed."""
    asks_more = task.description or task.implementation_guide or task.verification_criteria or task.verdicts
    was_done = any(subtask.status == "completed" for subtask in board.subtasks(task.id))
    return was_done and not (asks_more or task.branch or task.past_owners)


def _is_free(tx: Transaction, task: Task) -> bool:
    """True if a new agent may be started on the task.

    That excludes the person's own tasks, and a task whose owner is a live session that may come back to it.
    """
    agent = runs.agent_on(tx, task)
    if task.waits_for or task.open_subtasks or (agent and agent.started) or task.owner == tx.actor:
        return False
    if any((above := runs.agent_on(tx, parent)) and runs.is_busy(tx, above) for parent in tx.lineage(task)):
        return False  # the agent on the parent task handles its own subtasks
    owner = tx.find_agent(task.owner) if task.owner else None
    return not (ownership.is_taken(tx, task) or (owner and processes.is_alive(owner.process)))
