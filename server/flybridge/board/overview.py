"""A board at a glance."""

from pydantic import Field

from flybridge.board.queue import queue_items
from flybridge.model.agent import Agent, Phase, Role, State
from flybridge.model.record import Value
from flybridge.model.task import STATUSES, Status
from flybridge.model.workflow import Mode
from flybridge.store.board import Board


class AgentRow(Value):
    name: str
    parent: str | None
    role: Role | None
    state: State
    phase: Phase
    task: int | None
    host_id: str | None
    machine: str = Field(exclude_if=lambda machine: not machine)  # only on a board that several machines share


class WorkflowRow(Value):
    id: int
    name: str
    mode: Mode
    status: Status
    tasks: int
    finished: int


class Overview(Value):
    total: int
    ready: int
    counts: dict[Status, int]
    workflows: list[WorkflowRow]  # the latest open ones
    agents: list[AgentRow]
    needs_you: list[dict[str, object]]
    ready_to_review: list[dict[str, object]]  # turns that have ended and ask for nothing


def agent_row(board: Board, agent: Agent) -> AgentRow:
    task_id = None
    if running := board.running(agent.name):
        task_id = max(running, key=lambda task: task.started_at or 0).id
    return AgentRow(
        name=agent.name,
        parent=agent.parent,
        role=agent.role,
        state=agent.state,
        phase=agent.phase,
        task=task_id,
        host_id=agent.host_id or None,
        machine=agent.machine,
    )


def overview(board: Board) -> Overview:
    tally, items = board.tally(), queue_items.queue(board)
    workflows = ((workflow, board.tally(workflow.id)) for workflow in board.open_workflows(limit=10))
    return Overview(
        total=tally.total,
        ready=tally.ready,
        counts={status: tally.count(status) for status in STATUSES},
        workflows=[
            WorkflowRow(
                id=w.id, name=w.name, mode=w.mode, status=w.status_given(own), tasks=own.total, finished=own.finished
            )
            for w, own in workflows
        ],
        agents=[agent_row(board, agent) for agent in board.agents()],
        needs_you=[need._asdict() for need in queue_items.pressing(items)],
        ready_to_review=[turn._asdict() for turn in queue_items.ready_to_review(items)],
    )
