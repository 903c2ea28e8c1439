"""Starting and completing workflows."""

from collections.abc import Sequence
from typing import NamedTuple

from flybridge.board.caller import transactional
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError
from flybridge.model.evidence import Result
from flybridge.model.task import ACTIVE
from flybridge.model.wording import task_numbers
from flybridge.model.workflow import Mode, PlanStep, Tally, Workflow
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction


class Totals(NamedTuple):
    tally: Tally
    seconds: float
    files: set[str]
    tokens_input: int
    tokens_output: int


@transactional
def start(
    tx: Transaction, name: str, description: str = "", plan: Sequence[PlanStep] = (), mode: Mode = "direct"
) -> Workflow:
    workflow = Workflow(
        id=tx.next_id(Workflow),
        name=name,
        description=description,
        plan=tuple(plan),
        mode=mode,
        coordinator=tx.actor,
        created_at=tx.now,
    )
    agent = tx.get(Agent, tx.actor)
    if mode == "collaboration" and agent and agent.role is None and "coordinator" in tx.settings.budgets.roles:
        tx.update(agent, role="coordinator")
    tx.emit("workflow.started", name, workflow_id=workflow.id, mode=mode)
    return tx.put(workflow)


@transactional
def complete(
    tx: Transaction,
    workflow_id: int,
    result: Result = "success",
    summary: str = "",
    achievements: Sequence[str] = (),
    limitations: Sequence[str] = (),
) -> Workflow:
    workflow = tx.workflow(workflow_id)
    if workflow.result:
        raise ConflictError(f"Workflow {workflow.id} is already completed. Call start_workflow for new work.")
    if running := [task.id for status in ACTIVE for task in tx.tasks(status, workflow_id=workflow.id)]:
        raise ConflictError(
            f"Workflow {workflow.id} has work running or in review: {task_numbers(running)}. "
            "Complete or cancel it first."
        )
    tx.emit("workflow.completed", summary or workflow.name, workflow_id=workflow.id, result=result)
    return tx.update(
        workflow,
        result=result,
        completed_at=tx.now,
        summary=summary,
        achievements=tuple(achievements),
        limitations=tuple(limitations),
    )


def totals(board: Board, workflow: Workflow, now: float) -> Totals:
    tasks = board.tasks(workflow_id=workflow.id)
    reports = [task.report for task in tasks if task.report]
    return Totals(
        board.tally(workflow.id),
        max(0.0, (workflow.completed_at or now) - workflow.created_at),
        {file.path for task in tasks if task.changes for file in task.changes.files},
        sum(report.tokens_input for report in reports),
        sum(report.tokens_output for report in reports),
    )
