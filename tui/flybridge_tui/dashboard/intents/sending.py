"""Sending what the person has typed, and telling them how it went."""

from collections.abc import Collection

from flybridge.board import messages
from flybridge.board.agents import group_actions, reach
from flybridge.board.caller import Caller
from flybridge.model.errors import ConflictError
from flybridge.model.message import Message
from flybridge.own_words.hand_over import hand_over
from flybridge_tui.dashboard.controller import BaseController


async def send(
    controller: BaseController,
    to: str,
    text: str,
    *,
    reply_to: int | None = None,
    redirect: bool = False,
    seen: Collection[int] = (),
    is_typed: bool = True,
) -> None:
    """Send the person's message to an agent or a group, and say how it goes there.

    Without `reply_to`, it counts as the answer to an open question only if that question's id is in `seen`. Pass
    `is_typed=False` for a text that came from the board, such as an agent's option: that is not the person's own.
    """

    def post(person: Caller) -> Message:
        _refuse_if_mail_withheld(person)
        sent = messages.send(person, to, text, reply_to=reply_to, redirect=redirect, seen=seen, is_typed=is_typed)
        return hand_over(person, sent)

    node = controller.picture.agent_tree.find(to)
    message = await controller.perform(post)
    if message.text != text:
        controller.warn(messages.WAS_MASKED)
    if node is None:
        controller.say(f"Sent to {to}.")
        return
    done = {"redirect": "Redirected", "answer": "Answered"}.get(message.kind, "Sent to")
    outcome = f"{done} {to}{reach.how_it_goes(message, node.agent)}"
    controller.say(outcome)
    if reach.has_way_in(node.agent) and any(receipt.obstacle for receipt in message.receipts.values()):
        controller.warn(outcome)  # the dialog had promised otherwise


def send_each(
    person: Caller, names: list[str], text: str, seen: Collection[int], *, redirect: bool
) -> group_actions.Reached:
    """Send each of these agents the text as a message of its own."""
    _refuse_if_mail_withheld(person)
    reached = group_actions.send(person, names, text, redirect=redirect, seen=seen)
    return reached._replace(sent=[hand_over(person, message) for message in reached.sent])


def _refuse_if_mail_withheld(person: Caller) -> None:
    if messages.mail_is_withheld(person.store.folder.path):
        raise ConflictError("Git tracks the board's log, so no mail is delivered. Run `flybridge doctor`.")
