"""Sending and acknowledging messages. `delivery.py` hands them over."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from flybridge import stored_paths
from flybridge.board import budgets, decisions, own_messages
from flybridge.board.caller import transactional
from flybridge.board.notices import notify, post, set_receipt
from flybridge.masking import masked
from flybridge.model.agent import EVERYONE, FLYBRIDGE, HUMAN, Agent, fold
from flybridge.model.errors import ForbiddenError, InvalidError, NotFoundError
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.message import UNREAD, Kind, Message
from flybridge.model.task import Task, TaskReference
from flybridge.model.wording import nearest, one_line
from flybridge.repo.tracked import is_tracked
from flybridge.store.board import Board
from flybridge.store.index.history import History
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

WAS_MASKED = "A secret in your message was masked. Give the agent a key through its environment or an ignored file."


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
    is_typed: bool = False,
    waits: bool = False,
) -> Message:
    """Send a message to an agent, a `#group`, `all` or the person, and return it.

    A plain message from the person to an agent with an open question answers that question. If `seen` is given, only
    the questions with those ids can be answered in this way.

    An answer is also logged as a decision, unless `decides` is false. So is any message that `supersedes` a decision.

    `is_typed` says that the person has typed the text into this process. The message is then reserved if its agent is
    idle, and the caller must pass it to `own_words.hand_over`.

    With `waits`, a message for an agent that has ended is kept until that agent is resumed.
    """
    _check_text(text)
    address, recipients = _resolve_address(tx, to)
    direct = recipients == [address]
    if redirect:
        _guard_redirect(tx, recipients)
    if tx.actor == HUMAN and direct and reply_to is None and not redirect:
        reply_to = next((one.id for one in open_questions(tx, address) if seen is None or one.id in seen), None)
    earlier = None if reply_to is None else _own_message(tx, reply_to)
    kind: Kind = "redirect" if redirect else "message"
    if not redirect and tx.actor == HUMAN and earlier and earlier.kind == "question":
        kind = "answer"
    task_id = thread = None
    if earlier:
        task_id, thread = earlier.task_id, earlier.thread or earlier.id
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
        waits=waits,
        kind=kind,
        reply_to=reply_to,
        thread=thread,
        task_id=task_id,
        workflow_id=workflow.id if workflow else None,
    )
    if supersedes is not None or (kind == "answer" and decides):
        question = earlier if kind == "answer" else None
        _keep_as_decision(tx, message, question, supersedes)
    if earlier and tx.actor in earlier.receipts:
        acknowledge(tx, [earlier.id])
    if tx.actor == HUMAN and direct and kind != "answer":
        _tell_parent(tx, tx.agent(address), kind)
    if is_typed and direct and not mail_is_withheld(tx.folder.path):
        return own_messages.reserve_if_idle(tx, message)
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
    """Return the first task that the text mentions as `#7`. A number that is no task, such as a colour, is ignored."""
    tasks = (board.get(Task, int(number)) for number in re.findall(r"(?<!\S)#([0-9]{1,15})\b", text))
    return next((task for task in tasks if task and task.removed_in is None), None)


def _tell_parent(tx: Transaction, agent: Agent, kind: Kind) -> None:
    """Tell a sub-agent's parent that the person wrote to the sub-agent.

    The parent would otherwise take the change of course for the sub-agent's mistake.
    """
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
    """Put a question to the person, and return its message.

    An agent asks again when its wait times out. Until it has read the answer, the same question returns the same
    message.
    """
    _check_text(question)
    question = masked(question)  # as an earlier one was stored
    task_id = None
    if task is not None:
        task_id = tx.task(task).id
    elif running := tx.tasks("in_progress", owner=tx.actor, limit=1):
        task_id = running[0].id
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
    return post(
        tx,
        tx.actor,
        HUMAN,
        [HUMAN],
        question,
        kind="question",
        options=tuple(options),
        task_id=task_id,
        supersedes=supersedes,
    )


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


@cache
def mail_is_withheld(board: Path) -> bool:
    """True if git tracks the board's log, in which case agents get no messages.

    Such a log may have come with a clone, and a cloned repository must not speak as the person.
    """
    return is_tracked(board / stored_paths.LOG)


def board_for_agents(store: Store) -> Board:
    """Return the board as agents may read it.

    Decisions can speak as the person too, so they are hidden whenever messages are withheld.
    """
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


def _resolve_address(tx: Transaction, to: str) -> tuple[str, list[str]]:
    """Return the address in its standard spelling, and the names of its recipients."""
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
