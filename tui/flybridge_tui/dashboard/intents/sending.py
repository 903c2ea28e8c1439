"""Sending what the person has typed, and telling them how it went."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from flybridge.board import messages, own_messages
from flybridge.board.agents import group_actions, reach
from flybridge.board.caller import Caller
from flybridge.board.own_messages import Sent
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError, FlybridgeError
from flybridge.model.message import Message
from flybridge.own_words.hand_over import hand_over, obstacle_now
from flybridge_tui.dashboard.controller import BaseController
from flybridge_tui.dashboard.drawing.team.agents import advice_on_writing

if TYPE_CHECKING:
    from flybridge_tui.dashboard.screens.prompt import Prompt


async def send(
    controller: BaseController,
    to: str,
    text: str,
    *,
    reply_to: int | None = None,
    redirect: bool = False,
    seen: Collection[int] = (),
    is_typed: bool = True,
    waits: bool = False,
) -> None:
    """Send the person's message to an agent or a group, and say how it goes there.

    Without `reply_to`, it counts as the answer to an open question only if that question's id is in `seen`. Pass
    `is_typed=False` for a text that came from the board, such as an agent's option: that is not the person's own. With
    `waits`, a session that has ended gets the message when it is resumed.
    """

    def post(person: Caller) -> Message:
        _refuse_if_mail_withheld(person)
        return messages.send(
            person, to, text, reply_to=reply_to, redirect=redirect, seen=seen, is_typed=is_typed, waits=waits
        )

    node = controller.picture.agent_tree.find(to)
    message = await controller.perform(post)
    if message.text != text:
        controller.warn(messages.WAS_MASKED)
    if node is None:
        controller.say(f"Sent to {to}.")
    elif own_messages.goes_as_prompt(message):
        _hand_over_meanwhile(controller, message)
    else:
        done = {"redirect": "Redirected", "answer": "Answered"}.get(message.kind, "Sent to")
        controller.say(f"{done} {to}{reach.how_it_goes(Sent(message, node.agent))}")


async def send_each(
    controller: BaseController, names: list[str], text: str, seen: Collection[int], *, redirect: bool
) -> group_actions.Reached:
    """Send each of these agents the text as a message of its own."""

    def post(person: Caller) -> group_actions.Reached:
        _refuse_if_mail_withheld(person)
        return group_actions.send(person, names, text, redirect=redirect, seen=seen)

    reached = await controller.perform(post)
    for message in filter(own_messages.goes_as_prompt, reached.sent):
        _hand_over_meanwhile(controller, message)
    return reached


def _hand_over_meanwhile(controller: BaseController, message: Message) -> None:
    """Give a reserved message to its host while the dashboard takes further keys, since typing may take seconds."""

    async def hand_over_and_tell() -> None:
        try:
            sent = await asyncio.to_thread(hand_over, Caller.person(controller.store), message)
        except FlybridgeError as failure:
            controller.warn(str(failure))
            return
        outcome = f"Sent to {sent.agent.name}{reach.how_it_goes(sent)}"
        controller.say(outcome)
        if sent.obstacle and (reach.has_way_in(sent.agent) or not sent.agent.live):
            controller.warn(outcome)

    controller.say(f"Sending to {message.to}…")
    controller.app.run_worker(hand_over_and_tell(), group="sending")


def advise(controller: BaseController, prompt: "Prompt", agent: Agent) -> None:
    """Tell the person in the dialog how a message would reach the agent."""
    prompt.advice = advice_on_writing(agent)
    watch_the_way(controller, prompt, agent)


def watch_the_way(controller: BaseController, prompt: "Prompt", agent: Agent) -> None:
    """Have the dialog warn the person for as long as a message would not reach the idle agent as their own."""

    def look() -> str:
        with suppress(FlybridgeError):  # sending reports it
            if obstacle := obstacle_now(Caller.person(controller.store), agent.name):
                return f"It cannot go as your own message now: {obstacle}."
        return ""

    if reach.has_way_in(agent):
        prompt.look_for_caution = look


def _refuse_if_mail_withheld(person: Caller) -> None:
    if messages.mail_is_withheld(person.store.folder.path):
        raise ConflictError("Git tracks the board's log, so no mail is delivered. Run `flybridge doctor`.")
