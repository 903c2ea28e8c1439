"""A conversation with an agent or a group: its threads and receipts, above the composer."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.errors import FlybridgeError
from flybridge.model.message import Message
from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing.line import Line
from flybridge_tui.dashboard.drawing.team.messages import threads
from flybridge_tui.dashboard.screens.dialog import keys
from flybridge_tui.dashboard.screens.prompt import Accept, Prompt
from flybridge_tui.dashboard.screens.widgets import Page
from flybridge_tui.dashboard.state.picture import Picture

# Takes a text, the id of the message it replies to, and the ids of the questions that were open when typing began.
Send = Callable[[str, int | None, Collection[int]], Awaitable[object]]
_BRIEF_LINES = 6


class Correspondence(Prompt):
    """A prompt for writing to one agent or group, in which the person can choose the message to reply to."""

    BINDINGS: ClassVar[list[BindingType]] = keys({"ctrl+r": "reply", "ctrl+s": "keep"})

    def __init__(self, party: str, send: Send, picture: Picture, drafts: dict[str, str]) -> None:
        super().__init__(f"To {party}", "send", lambda text: send(text, self._reply_to, self._seen), picture, drafts)
        self._party, self._picture, self._seen = party, picture, picture.questions
        self._reply_to: int | None = None
        self.keep: Accept | None = None  # adds the text as a standing rule

    def show(self, picture: Picture) -> None:
        super().show(picture)
        self._picture = picture
        if not self.composer.text:
            self._seen = picture.questions

    def on_text_area_changed(self) -> None:
        if not self.composer.text:
            self._seen = self._picture.questions

    def stay_open(self) -> None:
        """Clear the composer for the next message, without closing the dialog."""
        self._reply_to = None
        self.composer.clear()

    def action_keep(self) -> None:
        """Add the typed text as a standing rule, instead of sending it."""
        self.call_later(self._keep)  # in this dialog's own task, where a sent message is handled too

    async def _keep(self) -> None:
        if not (self.keep and (text := self.composer.text.strip())):
            return
        try:
            await self.keep(text)
        except FlybridgeError as refusal:
            self.hint([(one_line(str(refusal)), "bad")])
        else:
            self.composer.clear()
            self.close(None)

    def action_reply(self) -> None:
        """Reply to the next earlier message of an agent. After the earliest, reply to none."""
        earlier = [m for m in self._messages if m.sender not in (HUMAN, FLYBRIDGE) and m.id < (self._reply_to or 2**53)]
        self._reply_to = earlier[-1].id if earlier else None
        self.hint([])

    def hint(self, line: Line) -> None:
        replied = next((message for message in self._messages if message.id == self._reply_to), None)
        if replied and not line:
            line = [(f"In reply to {replied.sender}: {one_line(replied.text)}", "teal")]
        super().hint(line)

    @property
    def _messages(self) -> list[Message]:
        if self._picture.view.party != self._party:  # the picture with this conversation has not come yet
            return []
        return self._picture.conversation


class Conversation(Correspondence):
    def __init__(self, party: str, send: Send, picture: Picture, drafts: dict[str, str], *, brief: bool) -> None:
        """Set up the dialog. A `brief` one shows only the last few lines, and closes after one message is sent."""
        super().__init__(party, send, picture, drafts)
        self._brief = brief
        self._page = Page(self._write)
        self.box.border_subtitle = "enter send · ctrl+j line · ctrl+r reply · ctrl+s as a rule · esc close"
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
        changed = picture.conversation != self._picture.conversation
        super().show(picture)
        if changed:
            self._page.rewrite()

    def accepted(self, text: str) -> None:
        if self._brief:
            super().accepted(text)
        else:
            self.stay_open()

    def _write(self, width: int) -> list[Line]:
        messages = [message for message in self._messages if not (self._brief and message.sender == FLYBRIDGE)]
        return threads(messages, self._picture.now, width) or [[("No messages yet.", "muted")]]
