"""A conversation with an agent or a group: its threads and receipts, above the composer."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.message import Message
from flybridge.model.wording import one_line
from flybridge_tui.drawing.glyphs import RECEIPTS, clock, person, receipt
from flybridge_tui.drawing.line import Line, joined, spread, wrapped
from flybridge_tui.screens.dialog import keys
from flybridge_tui.screens.prompt import Prompt
from flybridge_tui.screens.widgets import Page
from flybridge_tui.state.picture import Picture

Send = Callable[[str, int | None], Awaitable[object]]  # a text, and the message that it replies to
_BRIEF_LINES = 6
_CHANNELS = {"reply": "in a tool's reply", "hook": "by hook", "inbox": "from its inbox"}


class Conversation(Prompt):
    BINDINGS: ClassVar[list[BindingType]] = keys({"ctrl+r": "reply"})

    def __init__(self, party: str, send: Send, picture: Picture, drafts: dict[str, str], *, brief: bool) -> None:
        """A brief one shows the last few lines, and closes after one message."""
        super().__init__(f"To {party}", "send", lambda text: send(text, self._reply_to), picture, drafts)
        self._party, self._brief, self._picture = party, brief, picture
        self._reply_to: int | None = None
        self._page = Page(self._write)
        self.box.border_subtitle = "enter send · ctrl+j new line · ctrl+r reply to… · esc close"
        if brief:
            self._page.styles.height = _BRIEF_LINES
        else:
            self.set_classes("large")

    def content(self) -> Iterable[Widget]:
        yield self._page
        yield from super().content()

    def on_mount(self) -> None:
        self._page.anchor()

    def show(self, picture: Picture) -> None:
        super().show(picture)
        changed, self._picture = picture.conversation != self._picture.conversation, picture
        if changed:
            self._page.rewrite()

    def accepted(self, text: str) -> None:
        if self._brief:
            super().accepted(text)
        else:
            self._reply_to = None
            self.composer.clear()

    def action_reply(self) -> None:
        """Each press goes one message further back, and then to none."""
        earlier = [m for m in self._messages if m.sender not in (HUMAN, FLYBRIDGE) and m.id < (self._reply_to or 2**53)]
        self._reply_to = earlier[-1].id if earlier else None
        self.hint([])

    def hint(self, line: Line) -> None:
        replied = next((message for message in self._messages if message.id == self._reply_to), None)
        super().hint(line or ([(f"In reply to {replied.sender}: {one_line(replied.text)}", "teal")] if replied else []))

    @property
    def _messages(self) -> list[Message]:
        return self._picture.conversation if self._picture.view.party == self._party else []

    def _write(self, width: int) -> list[Line]:
        messages = [message for message in self._messages if not (self._brief and message.sender == FLYBRIDGE)]
        return threads(messages, self._picture.now, width) or [[("No messages yet.", "muted")]]


def threads(messages: Sequence[Message], now: float, width: int) -> list[Line]:
    """Replies stand under the message that began their thread. The thread that was added to last comes last."""
    grouped: dict[int, list[Message]] = {}
    for message in messages:
        thread = message.thread or message.id
        grouped[thread] = [*grouped.pop(thread, []), message]
    lines: list[Line] = []
    for first, *replies in grouped.values():
        lines += [[], *_message(first, now, width, "")]
        lines += [line for reply in replies for line in _message(reply, now, width, "  ↳ ")]
    return lines[1:]


def _message(message: Message, now: float, width: int, indent: str) -> list[Line]:
    notice = message.sender == FLYBRIDGE
    route = f"{'board' if notice else person(message.sender)} → {person(message.to)}"
    facts: list[Line] = [
        [(route, "faint" if notice else "bold accent" if message.sender == HUMAN else "bold teal")],
        [(message.kind, "warn")] if message.kind in ("redirect", "question", "answer") else [],
        [(f"#{message.task_id}", "muted")] if message.task_id else [],
        [(clock(message.time, now), "faint")],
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
