"""Putting a message on the bus, as a part of other actions."""

from collections.abc import Sequence
from typing import Any

from flybridge.model.agent import FLYBRIDGE, Agent
from flybridge.model.message import Message, Receipt
from flybridge.model.task import Task
from flybridge.store.transaction import Transaction


def post(tx: Transaction, sender: str, to: str, recipients: Sequence[str], text: str, **fields: Any) -> Message:
    ended = {name for name in recipients if (agent := tx.get(Agent, name)) and agent.presence == "ended"}
    receipts = {name: Receipt(state="undeliverable" if name in ended else "queued") for name in recipients}
    message = tx.put(
        Message(id=tx.next_id(Message), sender=sender, to=to, text=text, time=tx.now, receipts=receipts, **fields)
    )
    task = None if message.task_id is None else tx.get(Task, message.task_id)
    tx.emit(
        "message.sent",
        f"{sender} → {to}: {text}",
        task,
        workflow_id=message.workflow_id,
        message_id=message.id,
        sender=sender,
        to=to,
        kind=message.kind,
    )
    return message


def notify(tx: Transaction, name: str, text: str, task: Task | None = None, *, even_the_actor: bool = False) -> None:
    """Tell an agent what someone else did. Nothing is sent to a name that no agent reads."""
    agent = tx.find_agent(name) if name else None
    if agent and (even_the_actor or agent.name != tx.actor) and agent.presence != "ended":
        post(tx, FLYBRIDGE, agent.name, [agent.name], text, kind="notice", task_id=task.id if task else None)


def coordinator_of(tx: Transaction, task: Task) -> str:
    """Only a collaboration has one: its workflow's starter, or outside workflows a creator with that role."""
    if task.workflow_id is not None:
        workflow = tx.workflow(task.workflow_id)
        return workflow.coordinator if workflow.mode == "collaboration" else ""
    creator = tx.find_agent(task.created_by)
    return creator.name if creator and creator.role == "coordinator" else ""


def notify_coordinator(tx: Transaction, task: Task, text: str) -> None:
    notify(tx, coordinator_of(tx, task), text, task)
