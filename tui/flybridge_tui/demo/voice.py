"""One scripted agent's line to the board: its calls and its mail."""

from collections import deque
from typing import Any, NamedTuple

from flybridge.model.agent import HUMAN
from flybridge.model.record import Document
from flybridge.store.live import activity
from flybridge_tui.demo.client import Client, Reply
from flybridge_tui.demo.stage import Stage

_SHORTEST_WAIT_SECONDS = 0.05  # keeps a fast pace from spinning


class Mail(NamedTuple):
    id: int
    sender: str
    to: str
    kind: str
    text: str
    reply_to: int | None
    task_id: int | None

    @classmethod
    def of(cls, shown: Document) -> "Mail":
        always = (shown[name] for name in ("id", "from", "to", "kind", "text"))
        return cls._make([*always, shown.get("reply_to"), shown.get("task_id")])


class Voice:
    def __init__(self, stage: Stage, name: str, client: Client) -> None:
        self.name = name
        self.client = client
        self.control = ""  # paused or stopped, when it last listened
        self.unread: deque[Mail] = deque()
        self._stage = stage
        self._seen: set[int] = set()
        self._missed_mail = False

    def call(self, tool: str, /, **arguments: Any) -> Reply:
        reply = self.client.call(tool, {"agent": self.name, **arguments})
        self._missed_mail |= reply.has_mail or reply.refusal == "PAUSED"
        return reply

    def show_tool(self, tool: str, target: str) -> None:
        """Leave the trace of a tool call that a real host's hook would."""
        store = self._stage.store
        activity.record_call(str(store.folder.path), self.name, store.now(), tool, target)

    def listen(self, story_seconds: float) -> None:
        """Wait until there is mail, the person steers, or the time is up."""
        # Mail that came with a reply is prose for a model. A script reads it again as records, from the history.
        history, self._missed_mail = self._missed_mail, False
        seconds = 0 if history else min(max(story_seconds / self._stage.pace, _SHORTEST_WAIT_SECONDS), 5)
        inbox = self.client.call("read_inbox", {"agent": self.name, "wait_seconds": seconds, "history": history}).body
        self.control = inbox.get("state", "")
        for mail in map(Mail.of, inbox.get("messages", ())):
            if mail.id not in self._seen:
                self._seen.add(mail.id)
                self.unread.append(mail)

    def tell_the_person(self, text: str) -> None:
        self.call("send_message", to=HUMAN, text=text)

    def reply(self, mail: Mail, text: str) -> None:
        """In the same thread, and to the same audience."""
        in_private = mail.to == self.name or (self.control and mail.sender == HUMAN)
        self.call("send_message", to=mail.sender if in_private else mail.to, text=text, reply_to=mail.id)

    def acknowledge(self, mail: Mail) -> None:
        reply = self.client.call("read_inbox", {"agent": self.name, "ack": [mail.id]})
        self._missed_mail |= bool(reply.body.get("messages"))
