"""Tools for working as a team."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from flybridge.board import delivery, messages
from flybridge.board.agents import agent_controls, presence, registration
from flybridge.model.agent import Agent, Permission, Role
from flybridge.model.limits import Id, MessageText, Subject
from flybridge.model.message import Message
from flybridge.model.record import Document
from flybridge.tools.arguments import Arguments, TaskId
from flybridge.tools.replies import page_of, timestamp
from flybridge.tools.tool import Call, tool

_LONGEST_WAIT = 50  # the shortest time-out among hosts is 60 s


def _capped_wait(seconds: str | float) -> float:
    return min(float(seconds), _LONGEST_WAIT)


WaitSeconds = Annotated[float, Field(ge=0, le=_LONGEST_WAIT), BeforeValidator(_capped_wait)]


class RegisterAgent(Arguments):
    name: str
    role: Role | None = None
    parent: str | None = None
    groups: Annotated[tuple[str, ...], Field(max_length=50)] | None = None
    permission: Permission | None = None
    state: Literal["working", "idle", "ended"] | None = None


@tool("write")
def register_agent(call: Call, given: RegisterAgent) -> Document:
    """Name yourself or a sub-agent, and set role, groups or permission. With parent it is a spawn, within budgets."""
    presence.refresh(call.store)  # budgets count only agents that are still there
    profile = registration.Profile(given.role, given.groups, given.permission, given.state)
    agent = registration.register(call, given.name, profile, given.parent)
    return agent.model_dump(include={"name", "role", "parent", "groups", "permission"}) | {"state": agent.state}


class SendMessage(Arguments):
    to: str = Field(description="An agent, #group, all or human")
    text: MessageText
    reply_to: Id | None = None
    task_id: TaskId | None = None
    redirect: bool = Field(False, description="Refuse a descendant's next tool call with this text")


@tool("read", lean=True)
def send_message(call: Call, given: SendMessage) -> Document:
    """Send a message. reply_to threads it and acknowledges that message."""
    message = messages.send(
        call, given.to, given.text, reply_to=given.reply_to, task=given.task_id, redirect=given.redirect
    )
    gone = [name for name, receipt in message.receipts.items() if receipt.state == "undeliverable"]
    reply: Document = {"message_id": message.id}
    if gone:
        reply["undeliverable"] = gone
    return reply


class ReadInbox(Arguments):
    wait_seconds: WaitSeconds = 0
    ack: tuple[Id, ...] = ()
    history: bool = Field(False, description="Also mail that you have read")


@tool("read", lean=True)
def read_inbox(call: Call, given: ReadInbox) -> Document:
    """Read your mail, waiting for some if you like. ack takes the ids of messages to acknowledge."""
    if given.ack:
        messages.acknowledge(call, given.ack)
    before = _control(call)
    mail: list[Message] = []

    def news() -> bool:
        has_changed = _control(call) != before  # read first, so that the notice of a resume is in this reply
        mail.extend(delivery.deliver(call, "inbox"))
        return bool(mail) or has_changed

    call.wait_for(news, given.wait_seconds)
    shown = _with_history(call, mail) if given.history else mail
    reply: Document = {"messages": [_shown(message) for message in shown]}
    if (agent := call.board.get(Agent, call.name)) and agent.control:
        agent_controls.note_told(call, agent)
        reply["state"] = agent.control
    if mail and (more := len(call.board.inbox(call.name))):
        reply["more"] = more
    return reply


def _with_history(call: Call, mail: list[Message]) -> list[Message]:
    """Return the new mail together with as much of the latest earlier mail as fits in the reply, oldest first."""
    if messages.mail_is_withheld(call.store.folder.path):
        return mail
    read = call.board.inbox(call.name, ("delivered", "acknowledged"), last=100)
    wanted = mail + [message for message in reversed(read) if message not in mail]
    fitting = max(len(mail), len(page_of(map(_shown, wanted))))
    return sorted(wanted[:fitting], key=lambda message: message.id)


def _control(call: Call) -> str | None:
    agent = call.board.get(Agent, call.name)
    return agent.control if agent else None


def _shown(message: Message) -> Document:
    optional = message.model_dump(include={"reply_to", "thread", "task_id"}, exclude_none=True)
    fixed = {"id": message.id, "from": message.sender, "to": message.to, "kind": message.kind, "text": message.text}
    return fixed | optional | {"time": timestamp(message.time)}


class AskHuman(Arguments):
    question: MessageText
    options: Annotated[tuple[Subject, ...], Field(max_length=20)] = ()
    task_id: TaskId | None = None
    supersedes: Id | None = Field(None, description="A decision id")
    wait_seconds: WaitSeconds = 0


@tool("read", lean=True)
def ask_human(call: Call, given: AskHuman) -> Document:
    """Ask the person. answer is null until they reply; a late answer arrives as mail."""
    question = messages.ask(call, given.question, given.options, given.task_id, given.supersedes)
    before = _control(call)

    def the_person_acted() -> bool:
        redirected = any(message.kind == "redirect" for message in call.board.inbox(call.name))
        return redirected or messages.answer_to(call.board, question.id) is not None or _control(call) != before

    call.wait_for(the_person_acted, given.wait_seconds)
    if (answer := messages.answer_to(call.board, question.id)) and not call.cancelled.is_set():
        delivery.deliver(call, "reply", lambda message: message.id == answer.id)
        return {"message_id": question.id, "answer": answer.text}
    advice = "No answer yet. Go on with other work, or wait with read_inbox; your claim is kept."
    return {"message_id": question.id, "answer": None, "guidance": advice}


TOOLS = (register_agent, send_message, read_inbox, ask_human)
