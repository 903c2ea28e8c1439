"""Who has to approve a task, and asking them."""

from flybridge.actions.mail.notices import coordinator_of, notify, withdraw_review_request
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.settings import Settings
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

_REQUEST = "verify_task shows the evidence; call it again with a score to give your verdict."


def needs_the_person(settings: Settings, task: Task) -> bool:
    return settings.review == "human" or (task.outcome is not None and task.outcome.manual_review_needed)


def needs_review(board: Board, settings: Settings, task: Task) -> bool:
    collaborative = task.workflow_id is not None and board.workflow(task.workflow_id).mode == "collaboration"
    return settings.review == "agent" or collaborative or needs_the_person(settings, task)


def worked_on(board: Board, name: str, task: Task) -> bool:
    agent = board.get(Agent, name)
    return not {name, *(agent.aliases if agent else ())}.isdisjoint((task.owner, *task.past_owners))


def objection(board: Board, settings: Settings, name: str, task: Task) -> str:
    """Why this agent may not approve the task, if it may not."""
    if name == HUMAN or not (task.status == "in_review" or needs_review(board, settings, task)):
        return ""
    if worked_on(board, name, task):
        return f"Task #{task.id} needs a review, and no present or past owner may approve it."
    if needs_the_person(settings, task):
        return f"Only the person may approve task #{task.id}."
    return ""


def request_review(tx: Transaction, task: Task) -> Task:
    """From the live verifier with the least to review, else the coordinator, else the person."""
    able = [
        agent
        for agent in tx.agents()
        if agent.live
        and agent.control != "stopped"
        and agent.permission != "read"
        and not worked_on(tx, agent.name, task)
    ]
    busy = [other.reviewer for other in tx.tasks("in_review", limit=200)]
    candidates = sorted((agent.name for agent in able if agent.role == "verifier"), key=busy.count)
    candidates += [agent.name for agent in able if agent.name == coordinator_of(tx, task)]
    reviewer = candidates[0] if candidates and not needs_the_person(tx.settings, task) else HUMAN
    tx.emit(
        "review.requested",
        f"{reviewer} is to review: {task.summary}",
        task,
        reviewer=reviewer,
        handed_in=one_line(task.summary, 300),
    )
    withdraw_review_request(tx, task)
    notify(tx, reviewer, f'{task.owner} finished "{one_line(task.subject, 80)}". {_REQUEST}', task, review_request=True)
    return tx.update(task, reviewer=reviewer)


def replace(tx: Transaction, reviewer: Agent) -> None:
    """Ask others for the verdicts that this agent can no longer give."""
    for task in tx.tasks("in_review"):
        if task.reviewer == reviewer.name:
            request_review(tx, task)
