"""Sending, delivering and acknowledging messages."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path

from flybridge import stored_paths
from flybridge.board import budgets, decisions
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import notify, post, set_receipt
from flybridge.masking import masked
from flybridge.model.agent import EVERYONE, FLYBRIDGE, HUMAN, Agent, fold
from flybridge.model.errors import ForbiddenError, InvalidError, NotFoundError
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.message import UNREAD, Channel, Kind, Message, render
from flybridge.model.task import Task, TaskReference
from flybridge.model.wording import nearest, one_line
from flybridge.repo.tracked import is_tracked
from flybridge.store.board import Board
from flybridge.store.index.history import History
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

WAS_MASKED = "A secret in your message was masked. Give the agent a key through its environment or an ignored file."
_BATCH_CHARACTERS = 9_000  # hosts cut a hook's context at 10,000
_ENVELOPE_CHARACTERS = 120  # what read_inbox's JSON adds to a message, at most


@transactional
def send(
    tx: Transaction,
    to: str,
    text: str,
    *,
    reply_to: int | None = None,
    task: TaskReference | None = None,
    redirect: bool = False,
    supersedes: int | None = None,
    decides: bool = True,
    seen: Collection[int] | None = None,
) -> Message:
    """A plain message from the person to an agent with an open question answers that question, unless the
    questions that the person has `seen` are known and it is not among them.

    An answer that `decides` is kept as a decision, and so is a message that `supersedes` one.
    """
    _check_text(text)
    address, recipients = _address(tx, to)
    direct = recipients == [address]
    if redirect:
        _guard_redirect(tx, recipients)
    if tx.actor == HUMAN and direct and reply_to is None and not redirect:
        reply_to = next((one.id for one in open_questions(tx, address) if seen is None or one.id in seen), None)
    earlier = None if reply_to is None else _own_message(tx, reply_to)
    kind: Kind = "redirect" if redirect else "message"
    if not redirect and tx.actor == HUMAN and earlier and earlier.kind == "question":
        kind = "answer"
    task_id = earlier.task_id if earlier else None
    if task is not None:
        task_id = tx.task(task).id
    elif tx.actor == HUMAN and (named := _first_task_named(tx, text)):
        task_id = named.id
    workflow = tx.current_workflow(tx.actor)
    if HUMAN not in (tx.actor, address):
        budgets.check_messages(tx, workflow)

    message = post(
        tx,
        tx.actor,
        address,
        recipients,
        text,
        kind=kind,
        reply_to=reply_to,
        thread=(earlier.thread or earlier.id) if earlier else None,
        task_id=task_id,
        workflow_id=workflow.id if workflow else None,
    )
    if supersedes is not None or (kind == "answer" and decides):
        _keep_as_decision(tx, message, earlier if kind == "answer" else None, supersedes)
    if earlier and tx.actor in earlier.receipts:
        acknowledge(tx, [earlier.id])
    if tx.actor == HUMAN and direct and kind != "answer":
        _tell_parent(tx, tx.agent(address), kind)
    return message


def _keep_as_decision(tx: Transaction, answer: Message, question: Message | None, supersedes: int | None) -> None:
    old = None if supersedes is None else decisions.to_supersede(tx, supersedes)
    if question:
        asked, task_id, supersedes = question.text, question.task_id, supersedes or question.supersedes
    else:
        assert old
        asked, task_id = str(old.data.get("question", "")), old.task_id
    task = None if task_id is None else tx.get(Task, task_id)
    decisions.record_answer(tx, task, answer.to, asked, answer.text, supersedes)


def _first_task_named(board: Board, text: str) -> Task | None:
    """A number that is no task may be an issue's or a colour, and is only text."""
    tasks = (board.get(Task, int(number)) for number in re.findall(r"(?<!\S)#([0-9]{1,15})\b", text))
    return next((task for task in tasks if task and task.removed_in is None), None)


def _tell_parent(tx: Transaction, agent: Agent, kind: Kind) -> None:
    """A host's parent agent would otherwise take the change of course for its sub-agent's mistake."""
    if agent.host_id and agent.parent and agent.presence != "ended":
        text = f"The project's owner sent your sub-agent {agent.name} a {kind}, which may change its result."
        notify(tx, agent.parent, text)


@transactional
def ask(
    tx: Transaction,
    question: str,
    options: Sequence[str] = (),
    task: TaskReference | None = None,
    supersedes: int | None = None,
) -> Message:
    """Asking the same again, as an agent does when its wait ends, is one question until the answer has been read."""
    _check_text(question)
    question = masked(question)  # as an earlier one was stored
    about = [tx.task(task)] if task is not None else tx.tasks("in_progress", owner=tx.actor, limit=1)
    task_id = about[0].id if about else None
    just_answered = [
        tx.message(mail.reply_to) for mail in tx.inbox(tx.actor) if mail.kind == "answer" and mail.reply_to
    ]
    for earlier in (*open_questions(tx, tx.actor), *just_answered):
        if (earlier.text, earlier.options, earlier.task_id) == (question, tuple(options), task_id):
            return earlier
    if supersedes is not None:
        decisions.to_supersede(tx, supersedes)
    if agent := tx.get(Agent, tx.actor):
        tx.update(agent, asking=True)
    details = {"options": tuple(options), "task_id": task_id, "supersedes": supersedes}
    return post(tx, tx.actor, HUMAN, [HUMAN], question, kind="question", **details)


def open_questions(board: Board, asker: str | None = None) -> list[Message]:
    unread = board.inbox(HUMAN, UNREAD)
    return [message for message in unread if message.kind == "question" and asker in (None, message.sender)]


def answer_to(board: Board, question_id: int) -> Message | None:
    return next((reply for reply in board.replies(question_id) if reply.sender == HUMAN), None)


@transactional
def acknowledge(tx: Transaction, message_ids: Sequence[int]) -> None:
    for message_id in message_ids:
        message = tx.message(message_id)
        if tx.actor not in message.receipts:
            raise ForbiddenError(f"Message {message.id} was not sent to {tx.actor}. Acknowledge only your own mail.")
        set_receipt(tx, message, tx.actor, "acknowledged")
        if message.kind == "question" and (asker := tx.find_agent(message.sender)):
            tx.update(asker, asking=bool(open_questions(tx, asker.name)), seen_at=tx.now)


def deliver(
    caller: Caller, channel: Channel, wanted: Callable[[Message], bool] = lambda _: True, *, beside: str = ""
) -> list[Message]:
    """Take the caller's waiting mail, as much as fits one reply `beside` another text. None is handed out twice."""
    board = caller.store.read()
    if not (board.unread(caller.name) and any(map(wanted, board.inbox(caller.name)))):
        return []
    if mail_is_withheld(caller.store.folder.path):
        return []
    return _deliver(caller, channel, wanted, len(beside))


@transactional
def _deliver(tx: Transaction, channel: Channel, wanted: Callable[[Message], bool], taken: int) -> list[Message]:
    batch: list[Message] = []
    room = _BATCH_CHARACTERS - taken
    waiting = [message for message in tx.inbox(tx.actor) if wanted(message)]
    for message in sorted(waiting, key=lambda message: message.sender != HUMAN):  # the person's never waits for room
        room -= len(render([message])) + _ENVELOPE_CHARACTERS
        if (batch or taken) and room < 0:
            break
        batch.append(message)
    return [set_receipt(tx, message, tx.actor, "delivered", channel) for message in sorted(batch, key=lambda m: m.id)]


@cache
def mail_is_withheld(board: Path) -> bool:
    """A log that git tracks may have come with a clone, and a cloned repository must not speak as the person."""
    return is_tracked(board / stored_paths.LOG)


def board_for_agents(store: Store) -> Board:
    """Return the board as agents may read it. Decisions speak as the person too, so they are withheld with mail."""
    board = store.read()
    board.history = History(board.index, lambda: mail_is_withheld(store.folder.path))
    return board


def _check_text(text: str) -> None:
    if not text.strip():
        raise InvalidError("The message is empty. Write what the agent should know.")
    if len(text) > MESSAGE_CHARACTERS:
        raise InvalidError(
            f"A message holds at most {MESSAGE_CHARACTERS:,} characters, and this one has {len(text):,}. "
            "Put the text in a file and name the file."
        )


def _address(tx: Transaction, to: str) -> tuple[str, list[str]]:
    """The address in its usual spelling, and who is behind it."""
    if fold(to) == HUMAN and tx.actor != HUMAN:
        return HUMAN, [HUMAN]
    if fold(to) == FLYBRIDGE:
        raise InvalidError("The board's notices need no reply. Acknowledge one with read_inbox's ack.")
    if fold(to) != EVERYONE and not to.startswith("#"):
        name = tx.agent(to).name
        return name, [name]
    agents = tx.agents()
    if to.startswith("#"):
        groups = {f"#{group}" for agent in agents for group in agent.groups}
        if fold(to) not in groups:
            hint = nearest(fold(to), groups) or " Agents join one with register_agent's groups."
            raise NotFoundError(f"There is no group '{one_line(to, 60)}'.{hint}")
        agents = [agent for agent in agents if fold(to)[1:] in agent.groups]
    if recipients := [agent.name for agent in agents if agent.name != tx.actor]:
        return fold(to), recipients
    raise NotFoundError(f"Nobody else is behind '{fold(to)}', so the message was not sent.")


def _guard_redirect(tx: Transaction, recipients: Sequence[str]) -> None:
    for name in recipients:
        if tx.actor != HUMAN and all(ancestor.name != tx.actor for ancestor in tx.ancestors(name)):
            raise ForbiddenError(f"Only an ancestor of {name}, or the person, may redirect it. Send a plain message.")


def _own_message(tx: Transaction, message_id: int) -> Message:
    message = tx.message(message_id)
    if tx.actor not in (HUMAN, message.sender, *message.receipts):
        raise ForbiddenError(f"Message {message.id} was not sent to {tx.actor}. Leave reply_to out.")
    return message
