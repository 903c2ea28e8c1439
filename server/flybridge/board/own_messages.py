"""The receipt of a message that goes to an idle session through its host's own input, as the person's prompt.

Its sender reserves it, so that no hook delivers it meanwhile. It counts as delivered once the host's hook shows that
text as a prompt. If the sender finds no way in, or dies, the reservation ends and hooks deliver the message.
"""

import re
from typing import NamedTuple

from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import set_receipt, update_receipt
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.message import Message
from flybridge.model.waits import PROMPTS
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

RESERVED_SECONDS = 30
FOLLOWS_ANOTHER = "your earlier message is beginning its turn"
_CHANGED_BY_TYPING = re.compile(r"[\s\\`.\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Sent(NamedTuple):
    """A message to one agent, and that agent as it was before the message could wake it."""

    message: Message
    agent: Agent

    @property
    def obstacle(self) -> str:
        return self.message.receipts[self.message.to].obstacle


def takes_a_prompt(agent: Agent) -> bool:
    """True if the agent is a session that waits for its user's next prompt, and is neither paused nor stopped."""
    if agent.presence != "idle" or agent.control or not agent.hooks:
        return False
    if agent.process is None or agent.process.headless:
        return False
    return not any(wait.kind in PROMPTS and not wait.outlasts_call for wait in agent.waits)


def is_reserved(message: Message, name: str, now: float) -> bool:
    receipt = message.receipts[name]
    return receipt.state == "queued" and (receipt.reserved_until or 0) > now


def goes_as_prompt(message: Message) -> bool:
    """True if the message is reserved for its host's own input, or has arrived by it."""
    return any(receipt.reserved_until or receipt.channel == "prompt" for receipt in message.receipts.values())


def is_being_entered(board: Board, name: str, now: float) -> bool:
    """True if a message is on its way into the agent's input. One in its host's queue is reserved for longer."""
    beyond = now + RESERVED_SECONDS + 1
    return any(is_reserved(one, name, now) and not is_reserved(one, name, beyond) for one in board.inbox(name))


def reserve_if_idle(tx: Transaction, message: Message) -> Message:
    """Reserve a new message to one agent, if that agent takes a prompt.

    One that follows another closely is left to hooks, since the first is about to begin a turn.
    """
    if not takes_a_prompt(tx.agent(message.to)):
        return message
    if is_being_entered(tx, message.to, tx.now):
        return update_receipt(tx, message, message.to, obstacle=FOLLOWS_ANOTHER)
    return reserve(tx, message.id, RESERVED_SECONDS)


@transactional
def reserve(tx: Transaction, message_id: int, seconds: float) -> Message:
    message = tx.message(message_id)
    if message.receipts[message.to].state != "queued":
        return message
    return update_receipt(tx, message, message.to, reserved_until=tx.now + seconds)


def renew(person: Caller, message_id: int) -> None:
    """Extend the reservation of a message that takes long to type."""
    message = person.store.read().message(message_id)
    if not is_reserved(message, message.to, person.store.now() + RESERVED_SECONDS / 2):
        reserve(person, message_id, RESERVED_SECONDS)


@transactional
def release(tx: Transaction, message_id: int, obstacle: str) -> Sent:
    """Leave the message to hooks, and record why it did not go as the person's prompt."""
    message = tx.message(message_id)
    return Sent(update_receipt(tx, message, message.to, reserved_until=None, obstacle=obstacle), tx.agent(message.to))


def note_prompt(agent: Caller, prompt: str) -> Message | None:
    """Mark the person's message that this prompt is as delivered, and return it. None for any other prompt.

    An earlier try with the same text, which found no way in, is delivered by this prompt too.
    """
    queued = (message for message in agent.store.read().inbox(agent.name) if message.sender == HUMAN)
    same = [message.id for message in queued if prompt.strip() and _gist(message.text) == _gist(prompt)]
    if not same:
        return None
    return _arrived(agent, same)[-1]


@transactional
def _arrived(tx: Transaction, message_ids: list[int]) -> list[Message]:
    cleared = (update_receipt(tx, tx.message(one), tx.actor, obstacle="") for one in message_ids)
    return [set_receipt(tx, message, tx.actor, "delivered", "prompt") for message in cleared]


def _gist(text: str) -> str:
    """Return the text without the white space and the signs that typing it adds or changes."""
    return _CHANGED_BY_TYPING.sub("", text)
