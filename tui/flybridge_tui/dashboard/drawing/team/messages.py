"""Messages with their receipts, alone and in threads."""

from collections.abc import Sequence

from flybridge.board.agents.reach import NOT_AS_CONSENT
from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.message import Message
from flybridge_tui.dashboard.drawing.glyphs import RECEIPTS, clock, person, receipt
from flybridge_tui.dashboard.drawing.line import Line, joined, spread, wrapped

_CHANNELS = {"reply": "in a tool's reply", "hook": "by hook", "inbox": "from its inbox", "prompt": "as your own"}


def threads(messages: Sequence[Message], now: float, width: int) -> list[Line]:
    """Return the messages grouped in threads, with replies under the first message. The latest thread comes last."""
    grouped: dict[int, list[Message]] = {}
    for message in messages:
        thread = message.thread or message.id
        grouped[thread] = [*grouped.pop(thread, []), message]
    lines: list[Line] = []
    for first, *replies in grouped.values():
        lines += [[], *message_lines(first, now, width, "")]
        lines += [line for reply in replies for line in message_lines(reply, now, width, "  ↳ ")]
    return lines[1:]


def message_lines(message: Message, now: float, width: int, indent: str, *, timed: bool = True) -> list[Line]:
    if message.sender == FLYBRIDGE:
        sender, route_role, text_role = "board", "faint", "muted"
    elif message.sender == HUMAN:
        sender, route_role, text_role = person(HUMAN), "bold accent", ""
    else:
        sender, route_role, text_role = message.sender, "bold teal", ""
    facts: list[Line] = [[(f"{sender} → {person(message.to)}", route_role)]]
    if message.kind in ("redirect", "question", "answer"):
        facts.append([(message.kind, "warn")])
    if message.task_id:
        facts.append([(f"#{message.task_id}", "muted")])
    if timed:
        facts.append([(clock(message.time, now), "faint")])
    lead = [(" " * len(indent), "")]
    lines = [spread([(indent, "faint"), *joined(facts)], _delivery(message, now), width)]
    lines += wrapped(message.text, width, text_role, lead)
    lines += [line for option in message.options for line in wrapped(option, width, "muted", [*lead, ("· ", "faint")])]
    if caveat := _caveat(message):
        lines += wrapped(caveat, width, "warn", lead)
    if len(message.receipts) > 1:
        each = (f"{name} {RECEIPTS[own.state][0]}" for name, own in message.receipts.items())
        lines += wrapped(" · ".join(each), width, "faint", lead)
    return lines


def _caveat(message: Message) -> str:
    """Return why the person's message does not count as theirs in the agent's host, or ""."""
    own = message.receipts.get(message.to)
    if message.sender != HUMAN or own is None or own.state == "undeliverable":
        return ""
    sentences = []
    if own.at_turn_end:
        sentences.append(f"It came between turns, where {NOT_AS_CONSENT}.")
    if own.obstacle:
        sentences.append(f"It could not go as your own message: {own.obstacle}.")
    return " ".join(sentences)


def _delivery(message: Message, now: float) -> Line:
    """Return the message's receipt and, once it has been delivered, how and when that happened."""
    own = message.receipts.get(message.to)
    how = ""
    if own and own.time and own.channel in _CHANNELS:
        how = f" {_CHANNELS[own.channel]} {clock(own.time, now)}"
    return [*receipt(message), (how, "faint")]
