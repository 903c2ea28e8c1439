"""Handing an agent its queued mail, once and whole, by a way that may have little room."""

from bisect import bisect_left
from collections.abc import Callable

from flybridge.board import own_messages
from flybridge.board.caller import Caller, transactional
from flybridge.board.messages import mail_is_withheld
from flybridge.board.notices import set_receipt, update_receipt
from flybridge.hosts.step import Room
from flybridge.model.agent import HUMAN
from flybridge.model.message import Channel, Message, render
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_IN_A_REPLY = Room(9_000, "utf-16")
_ENVELOPE = 120  # what read_inbox's JSON adds to a message, at most
_MORE_FOLLOWS, _CONTINUED = " […the rest follows at your next step]", "[…continued] "


def waiting(board: Board, name: str, now: float) -> list[Message]:
    """Return the agent's queued messages, but for one that is on its way through the host's own input."""
    return [message for message in board.inbox(name) if not own_messages.is_reserved(message, name, now)]


def would_be_altered(store: Store, name: str, room: Room) -> bool:
    """True if some of the agent's queued mail has a character that the host would replace on this way."""
    if not room.altered:
        return False
    return any(room.alters(message.text) for message in waiting(store.read(), name, store.now()))


def deliver(
    caller: Caller,
    channel: Channel,
    wanted: Callable[[Message], bool] = lambda _: True,
    *,
    beside: str = "",
    room: Room | None = None,
    at_turn_end: bool = False,
) -> list[Message]:
    """Return the caller's queued messages that are `wanted`, and mark them as delivered.

    Only as many are taken as fit together with the text `beside`. `room` is given where the host would cut a longer
    text. A message that alone is too long for it comes in parts, and is delivered with its last.
    """
    board = caller.store.read()
    if not (board.unread(caller.name) and any(map(wanted, waiting(board, caller.name, caller.store.now())))):
        return []
    if mail_is_withheld(caller.store.folder.path):
        return []
    return _deliver(caller, channel, wanted, beside, room, at_turn_end)


@transactional
def _deliver(
    tx: Transaction,
    channel: Channel,
    wanted: Callable[[Message], bool],
    beside: str,
    room: Room | None,
    at_turn_end: bool,
) -> list[Message]:
    queued = sorted(filter(wanted, waiting(tx, tx.actor, tx.now)), key=lambda message: message.sender != HUMAN)
    batch = _as_many_as_fit([_rest_of(message, tx.actor) for message in queued], beside, room or _IN_A_REPLY)
    if queued and not (batch or beside):
        if room:
            return [_next_part(tx, queued[0], room)]
        batch = [_rest_of(queued[0], tx.actor)]
    delivered = []
    for rest in sorted(batch, key=lambda message: message.id):
        message = update_receipt(tx, tx.message(rest.id), tx.actor, at_turn_end=at_turn_end)
        delivered.append(set_receipt(tx, message, tx.actor, "delivered", channel).changed(text=rest.text))
    return delivered


def _as_many_as_fit(messages: list[Message], beside: str, room: Room) -> list[Message]:
    batch, used = [], room.size_of(beside)
    for message in messages:
        used += _size(message, room)
        if used > room.size:
            break
        batch.append(message)
    return batch


def _next_part(tx: Transaction, message: Message, room: Room) -> Message:
    """Return as much of the message's rest as fits, and record that this much has been handed over."""
    start = message.receipts[tx.actor].sent

    def part(end: int) -> Message:
        return message.changed(text=_text_from(message.text[:end], start) + _MORE_FOLLOWS)

    end = bisect_left(range(len(message.text)), True, lo=start + 1, key=lambda end: _size(part(end), room) > room.size)
    update_receipt(tx, message, tx.actor, sent=end - 1)
    return part(end - 1)


def _rest_of(message: Message, name: str) -> Message:
    """Return the message without the part that the agent has already got."""
    return message.changed(text=_text_from(message.text, message.receipts[name].sent))


def _text_from(text: str, start: int) -> str:
    if start:
        return _CONTINUED + text[start:]
    return text


def _size(message: Message, room: Room) -> int:
    return room.size_of(render([message])) + _ENVELOPE
