"""Who works the graph, and which task comes next. A machine has one shift at a time, and the latest wins."""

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
    """This process takes over from an earlier one, whose agents go on."""
    shift = Shift(order=order, process=processes.described(os.getpid()), machine=tx.machine)
    summary = f"runs what is ready on {order.host}, {order.parallel} at a time"
    summary += f", and merges into {order.merge_into}" if order.merge_into else ""
    tx.emit("run.started", summary, workflow_id=order.workflow_id, **shift.model_dump(mode="json"))
    alerts.close(tx, "run", "graph")
    for agent in at_work(tx, tx.machine, order.workflow_id) if order.merge_into else ():
        runs.revise(tx, agent.name, merge_into=order.merge_into, cause="")
    return shift


@transactional
def call_person(tx: Transaction, task: Task, text: str) -> None:
    alerts.raise_alert(tx, "run", f"task {task.id}", text, task_id=task.id)


@transactional
def report_pause(tx: Transaction) -> None:
    """Put in the queue why a run waits. Resuming all takes it out."""
    if tx.all_paused():
        alerts.raise_alert(tx, "run", ALL_PAUSED, WHILE_PAUSED)


def at_work(board: Board, machine: str, workflow_id: int | None) -> list[Agent]:
    """The started agents that have not ended."""
    here = [(agent, run) for agent in board.agents() if (run := agent.started) and agent.machine == machine]
    tasks = ((agent, board.find_task(run.task_id)) for agent, run in here)
    return [agent for agent, task in tasks if task and workflow_id in (None, task.workflow_id)]


@transactional
def next_task(tx: Transaction, workflow_id: int | None, passed_over: Collection[int]) -> Next | None:
    """One left half done; then by priority, no overlap with what is not merged yet, and the longest chain."""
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
    return Caller(store, name) if name else Caller.person(store)


def origin_of(board: Board, task: Task) -> Task | None:
    """Return the task of the started agent that added this one, itself or through a sub-agent."""
    creator = board.find_agent(task.created_by)
    line = [creator, *board.ancestors(creator.name)] if creator else []
    return next((board.find_task(agent.run.task_id) for agent in line if agent.run), None)


def is_only_a_heading(board: Board, task: Task) -> bool:
    """Whether its subtasks were all that it asks for, and some were done."""
    asks_more = task.description or task.implementation_guide or task.verification_criteria or task.verdicts
    was_done = any(subtask.status == "completed" for subtask in board.subtasks(task.id))
    return was_done and not (asks_more or task.branch or task.past_owners)


def _is_free(tx: Transaction, task: Task) -> bool:
    """What is the person's stays theirs. So does work that a session in another terminal may come back to."""
    agent = runs.agent_on(tx, task)
    if task.waits_for or task.open_subtasks or (agent and agent.started) or task.owner == tx.actor:
        return False
    if any((above := runs.agent_on(tx, parent)) and runs.is_busy(tx, above) for parent in tx.lineage(task)):
        return False  # that agent sees to its own subtasks
    owner = tx.find_agent(task.owner) if task.owner else None
    return not (ownership.is_taken(tx, task) or (owner and processes.is_alive(owner.process)))
