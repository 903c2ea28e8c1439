"""What agents record as they work: milestones, decisions, issues and analyses."""

from collections.abc import Sequence
from typing import Literal

from flybridge.board import decisions, messages
from flybridge.board.caller import transactional
from flybridge.board.task_state import ownership
from flybridge.model.agent import HUMAN
from flybridge.model.event import DECISION, ISSUE, MILESTONE, DecisionCategory, Event, IssueType
from flybridge.model.record import Document, Mark
from flybridge.model.task import Task, TaskReference
from flybridge.store.transaction import Transaction

LOG_CLEARED = "conversation log cleared"


def participant_of(event: Event) -> str:
    """Return an event's author in the conversation log: `HUMAN`, `LLM` for a model's own words, or `MCP` for the board.

    An imported entry keeps the participant that it came with.
    """
    if "participant" in event.data:
        return str(event.data["participant"])
    if event.actor == HUMAN:
        return "HUMAN"
    if event.type in (MILESTONE, DECISION, ISSUE) or event.type.startswith(("plan.", "message.")):
        return "LLM"
    return "MCP"


def _task_to_write_on(tx: Transaction, reference: TaskReference) -> Task:
    task = tx.task(reference)
    if task.status == "in_progress":
        ownership.refuse_former_owner(tx, tx.actor, task)
    if task.owner == tx.actor:
        return tx.update(task, interrupted=False)
    return task


@transactional
def log_milestone(
    tx: Transaction,
    reference: TaskReference,
    message: str,
    progress: int | None = None,
    metadata: Document | None = None,
) -> Event:
    task = _task_to_write_on(tx, reference)
    if progress is not None and task.status != "completed":
        tx.update(task, progress=progress)
    return tx.emit(MILESTONE, message, task, message=message, progress=progress, metadata=metadata)


@transactional
def log_decision(
    tx: Transaction,
    reference: TaskReference,
    *,
    category: DecisionCategory,
    question: str,
    chosen: str,
    reasoning: str,
    options_considered: Sequence[str] = (),
    trade_offs: str = "",
    supersedes: int | None = None,
) -> Event:
    return decisions.record(
        tx,
        _task_to_write_on(tx, reference),
        question,
        chosen,
        supersedes=supersedes,
        category=category,
        reasoning=reasoning,
        options_considered=list(options_considered),
        trade_offs=trade_offs,
    )


@transactional
def log_issue(
    tx: Transaction,
    reference: TaskReference,
    type: IssueType,
    description: str,
    resolution: str = "",
    *,
    requires_human_review: bool = False,
) -> Event:
    task = _task_to_write_on(tx, reference)
    event = tx.emit(
        ISSUE,
        description,
        task,
        type=type,
        description=description,
        resolution=resolution,
        requires_human_review=requires_human_review,
    )
    if requires_human_review:
        question = f"Please review this issue: {description[:5000]}"
        if resolution:
            question += f"\nSo far: {resolution[:2000]}"
        messages.ask(tx, question, task=task.id)
    return event


@transactional
def log_thinking(
    tx: Transaction, /, stage: Literal["plan.requested", "plan.analyzed", "plan.reviewed"], summary: str, **texts: str
) -> Event:
    workflow = tx.current_workflow(tx.actor)
    workflow_id = workflow.id if workflow else None
    return tx.emit(stage, summary, workflow_id=workflow_id, text=summary, **texts)


@transactional
def clear_conversation_log(tx: Transaction) -> None:
    """Hide the conversation log's entries so far from agents. The person still sees them."""
    tx.put(Mark(name=LOG_CLEARED, seq=tx.emit("log.cleared", "hid the earlier conversation log from agents").seq))


@transactional
def log_refusal(tx: Transaction, tool: str, reason: str) -> None:
    tx.emit("permission.refused", reason, tool=tool)
