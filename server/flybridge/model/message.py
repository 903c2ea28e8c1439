"""Messages with their receipts, and the text in which an agent reads them."""

import json
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.limits import Id
from flybridge.model.record import Record, Value

Kind = Literal["message", "redirect", "question", "answer", "notice"]
Delivery = Literal["queued", "delivered", "acknowledged", "undeliverable"]
Channel = Literal["reply", "hook", "inbox", "dashboard", "prompt"]  # "prompt" is the host's own input
UNREAD: tuple[Delivery, ...] = ("queued", "delivered")


class Receipt(Value):
    state: Delivery = "queued"
    channel: Channel | None = None
    time: float | None = None  # of the delivery
    at_turn_end: bool = False  # a hook held the agent's finish back for it, or woke the agent
    reserved_until: float | None = None  # it is on its way through the host's own input, so hooks leave it alone
    obstacle: str = ""  # why it did not go through that input, although the agent was idle
    sent: int = 0  # how many of its characters have been handed over, if it comes in parts


class Message(Record):
    table = "messages"

    id: Id
    sender: str
    to: str  # an agent, `#group`, `all` or `human`
    text: str
    kind: Kind = "message"
    time: float = 0.0
    receipts: dict[str, Receipt] = Field(default={})  # by recipient
    reply_to: int | None = None
    thread: int | None = None  # the first message of the thread that this one replies to
    task_id: int | None = None
    workflow_id: int | None = None
    options: tuple[str, ...] = ()
    supersedes: int | None = None  # of a question: the decision that its answer overturns
    review_request: bool = False
    wakes: bool = False  # a notice of work that the person has given

    def urgent_for(self, name: str) -> bool:
        """True if this message wakes the named agent and holds back its finish.

        Waking costs tokens, so only the person's direct messages, and notices of work that the person gave, are urgent.
        """
        return (self.sender == HUMAN or self.wakes) and self.to == name


def render(messages: Sequence[Message]) -> str:
    """Format messages for an agent to read. Each text is one JSON string, so no sender can forge another's heading."""
    lines = [f"[Flybridge] {_heading(message)}: {quoted(message.text)}" for message in messages]
    if any(message.sender == HUMAN for message in messages):
        lines.append(
            "[Flybridge] send_message with reply_to, or read_inbox with ack, tells the owner that it was read."
        )
    return "\n".join(lines)


def _heading(message: Message) -> str:
    heading = f"{message.kind.capitalize()} {message.id} from {_sender(message.sender)}"
    if message.to not in message.receipts:
        heading += f" to {message.to}"
    if message.reply_to:
        heading += f", in reply to {message.reply_to}"
    if message.task_id:
        heading += f", about task #{message.task_id}"
    return heading


def _sender(name: str) -> str:
    if name == HUMAN:
        return "the project's owner (human)"
    if name == FLYBRIDGE:
        return "the board"
    return f"agent {quoted(name)}"


def quoted(text: str) -> str:
    """Return the text as a JSON string on one line, in which nothing can pass for a `[Flybridge]` heading."""
    string = json.dumps(text, ensure_ascii=False).replace("[Flybridge]", "(Flybridge)")
    return string.translate({0x85: "\\n", 0x2028: "\\n", 0x2029: "\\n"})
