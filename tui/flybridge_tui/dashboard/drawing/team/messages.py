"""Messages with their receipts, alone and in threads."""

from collections.abc import Sequence

from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.message import Message
from flybridge_tui.dashboard.drawing.glyphs import RECEIPTS, clock, person, receipt
from flybridge_tui.dashboard.drawing.line import Line, joined, spread, wrapped

_CHANNELS = {"reply": "in a tool's reply", "hook": "by hook", "inbox": "from its inbox"}


def threads(messages: Sequence[Message], now: float, width: int) -> list[Line]:
    """Replies stand under the message that began their thread. The thread that was added to last comes last."""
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
    notice = message.sender == FLYBRIDGE
    route = f"{'board' if notice else person(message.sender)} → {person(message.to)}"
    facts: list[Line] = [
        [(route, "faint" if notice else "bold accent" if message.sender == HUMAN else "bold teal")],
        [(message.kind, "warn")] if message.kind in ("redirect", "question", "answer") else [],
        [(f"#{message.task_id}", "muted")] if message.task_id else [],
        [(clock(message.time, now), "faint")] if timed else [],
    ]
    lead = [(" " * len(indent), "")]
    lines = [spread([(indent, "faint"), *joined(facts)], _delivery(message, now), width)]
    lines += wrapped(message.text, width, "muted" if notice else "", lead)
    lines += [line for option in message.options for line in wrapped(option, width, "muted", [*lead, ("· ", "faint")])]
    if len(message.receipts) > 1:
        each = (f"{name} {RECEIPTS[own.state][0]}" for name, own in message.receipts.items())
        lines += wrapped(" · ".join(each), width, "faint", lead)
    return lines


def _delivery(message: Message, now: float) -> Line:
    own = message.receipts.get(message.to)
    how = f" {_CHANNELS[own.channel]} {clock(own.time, now)}" if own and own.time and own.channel in _CHANNELS else ""
    return [*receipt(message), (how, "faint")]
