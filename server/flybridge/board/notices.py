"""Posting messages and notices, and keeping their receipts, as a part of other actions."""

from collections.abc import Iterable, Sequence
from typing import Any

from flybridge.model.agent import FLYBRIDGE, HUMAN, Agent
from flybridge.model.event_types import EventType
from flybridge.model.message import Channel, Delivery, Message, Receipt
from flybridge.model.task import Task
from flybridge.model.wording import listing
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

_RECEIPT_EVENTS: dict[Delivery, EventType] = {
    "delivered": "message.delivered",
    "acknowledged": "message.acknowledged",
    "undeliverable": "message.undeliverable",
}


def post(
    tx: Transaction, sender: str, to: str, recipients: Sequence[str], text: str, *, waits: bool = False, **fields: Any
) -> Message:
    """Store a message with a receipt for each recipient, and log it. The caller checks that it may be sent.

    With `waits`, a message for an agent that has ended is kept until that agent is resumed.
    """
    receipts = {}
    for name in recipients:
        agent = tx.get(Agent, name)
        if agent and agent.presence == "ended" and not waits:
            receipts[name] = Receipt(state="undeliverable")
        else:
            receipts[name] = Receipt(state="queued")
    message = Message(id=tx.next_id(Message), sender=sender, to=to, text=text, time=tx.now, receipts=receipts)
    message = tx.put(message.changed(**fields))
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


def notify(
    tx: Transaction,
    name: str,
    text: str,
    task: Task | None = None,
    *,
    even_the_actor: bool = False,
    review_request: bool = False,
    is_work: bool = False,
) -> None:
    """Send an agent a notice from Flybridge, unless the agent has ended or is itself the actor.

    With `is_work`, a notice that the person caused wakes the agent, as the person's own message does.
    """
    agent = tx.find_agent(name) if name else None
    if agent and (even_the_actor or agent.name != tx.actor) and agent.presence != "ended":
        marks = {"review_request": review_request, "wakes": is_work and tx.actor == HUMAN}
        task_id = task.id if task else None
        post(tx, FLYBRIDGE, agent.name, [agent.name], text, kind="notice", task_id=task_id, **marks)


def reader_for(board: Board, author: str) -> Agent:
    """Return the author if it is live, or else its nearest live ancestor.

    If none is live, return their session, which reads its mail when it is resumed.
    """
    agent = board.agent(author)
    lineage = [agent, *board.ancestors(agent.name)]
    return next((one for one in lineage if one.live), lineage[-1])


def tell_authors(tx: Transaction, authors: Iterable[str], text: str) -> None:
    """Send a notice about their lines to these agents, or to whoever reads in the place of one that has finished."""
    known = {agent.name for name in authors if name and (agent := tx.find_agent(name))}
    by_reader: dict[str, list[str]] = {}
    for name in sorted(known):
        by_reader.setdefault(reader_for(tx, name).name, []).append(name)
    for reader, names in by_reader.items():
        told = text
        if reader not in names:
            told = f"This was meant for your sub-agent {listing(names)}, which has finished: {text}"
        post(tx, FLYBRIDGE, reader, [reader], told, kind="notice", waits=True)


def tell_the_person(tx: Transaction, text: str, task: Task) -> None:
    """Put a notice into the person's queue, where it stays until it is dismissed.

    Its sender is the actor, so that the person can reply.
    """
    post(tx, tx.actor, HUMAN, [HUMAN], text, kind="notice", task_id=task.id)


def set_receipt(
    tx: Transaction, message: Message, name: str, state: Delivery, channel: Channel | None = None
) -> Message:
    old = message.receipts[name]
    if old.state == state:
        return message
    time = old.time or None
    if time is None and state != "undeliverable":
        time = tx.now
    tx.emit(
        _RECEIPT_EVENTS[state],
        f"message {message.id} to {name}: {state}",
        message_id=message.id,
        to=name,
        channel=channel,
    )
    return update_receipt(
        tx, message, name, state=state, channel=channel or old.channel, time=time, reserved_until=None
    )


def update_receipt(tx: Transaction, message: Message, name: str, **fields: object) -> Message:
    """Change these fields of one recipient's receipt, without an event."""
    receipt = message.receipts[name].model_copy(update=fields)
    return tx.update(message, receipts=message.receipts | {name: receipt})


def withdraw_review_request(tx: Transaction, task: Task) -> None:
    """Withdraw the task's review request if it is still unread, so that the reviewer does no needless review."""
    if not task.reviewer:
        return
    for message in tx.inbox(task.reviewer):
        if message.review_request and message.task_id == task.id:
            set_receipt(tx, message, task.reviewer, "undeliverable")


def coordinator_of(tx: Transaction, task: Task) -> str:
    """Return the name of the task's coordinator, or "" if it has none.

    In a workflow in collaboration mode, that is the agent that started the workflow. Outside workflows, it is the
    task's creator, if that agent has the coordinator role.
    """
    if task.workflow_id is not None:
        workflow = tx.workflow(task.workflow_id)
        return workflow.coordinator if workflow.mode == "collaboration" else ""
    creator = tx.find_agent(task.created_by)
    if creator and creator.role == "coordinator":
        return creator.name
    return ""


def notify_coordinator(tx: Transaction, task: Task, text: str) -> None:
    notify(tx, coordinator_of(tx, task), text, task)
