"""The key that opens the queue, and carrying out what the person decides there."""

from functools import partial
from typing import Protocol

from flybridge.board import budgets
from flybridge.board.agents import inferred_state
from flybridge.board.caller import Caller
from flybridge.board.queue import queue_items
from flybridge.board.queue.queue_items import Need
from flybridge.model.agent import Agent
from flybridge.model.waits import PROMPTS
from flybridge.review import confirmations
from flybridge_tui.dashboard.controller import BaseController, Controller
from flybridge_tui.dashboard.drawing.queue import all_quiet
from flybridge_tui.dashboard.intents import control_keys, plan_keys, prompt_keys, run_keys, sending, verdict_keys
from flybridge_tui.dashboard.key_order import KeyOrder
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.screens.queue import Decision, Needs
from flybridge_tui.dashboard.state.guard import REPEAT_SECONDS
from flybridge_tui.dashboard.state.queue import Item, ItemKey, items_of
from flybridge_tui.dashboard.state.queue_order import after_decision
from flybridge_tui.dashboard.state.view import Selection, TaskFilter


class Queue(Protocol):
    """What the queue dialog needs from a project or from the overview: the items, and the screen below the dialog."""

    def items(self) -> list[Item]: ...

    def is_whole(self) -> bool:
        """True if every board could be read, so that no item is missing."""

    def controller_of(self, item: Item) -> BaseController: ...

    def point_at(self, item: Item) -> None: ...

    def cover(self, rows: int, with_diff: bool) -> None: ...

    async def look_at(self, item: Item) -> None:
        """Show the diff of the item's task, with the queue closed."""


class _OwnQueue:
    """The queue of the one project that is on screen."""

    def __init__(self, controller: Controller) -> None:
        self._controller, self._screen = controller, controller.screen

    def items(self) -> list[Item]:
        return items_of(self._controller.picture)

    def is_whole(self) -> bool:
        return not self._controller.picture.trouble

    def controller_of(self, item: Item) -> BaseController:
        return self._controller

    def point_at(self, item: Item) -> None:
        point_at(self._controller, item.need)

    def cover(self, rows: int, with_diff: bool) -> None:
        self._screen.cover(rows, with_diff)

    async def look_at(self, item: Item) -> None:
        show_diff_of(self._controller, item.need)


async def next_need(controller: Controller, start: Need | None = None) -> None:
    """Open the queue at `start`, or else at the top.

    In Agents, the selected agent's first item goes before the top, unless that would pass over a blocked agent.
    """
    queue = _OwnQueue(controller)
    if start is None and controller.screen.current is controller.screen.agents:
        needs = controller.picture.needs
        foremost = [need for need in needs if need.blocks_agent] or needs
        start = next((need for need in foremost if need.agent == controller.selection.agent), None)
    if not (items := queue.items()):
        words = all_quiet(controller.picture)
        controller.say(f"{words[0].upper()}{words[1:]}.")
        return
    first = items[0]
    if start:
        first = next((item for item in items if (item.need.kind, item.need.id) == (start.kind, start.id)), first)
    await go_through(controller.order, queue, first)


async def go_through(order: KeyOrder, queue: Queue, selected: Item | None) -> None:
    """Open the queue, carry out the person's decision, and open it again.

    This ends when the queue is empty, or the person closes it, or presses a key on the board while an action runs.
    """
    guard, presses = order.guard, order.presses
    answers: dict[str, list[str]] = {}
    seen: set[ItemKey] = set()
    # After a host's prompt the queue stays open even when empty. The agent's next prompt often follows at once, and a
    # key that is meant for it must not reach the board.
    stays_open = False
    while (queue.items() or stays_open) and order.presses == presses:
        dialog = Needs(
            queue.items, queue.is_whole, selected, guard, order.keymap, answers, seen, queue.point_at, queue.cover
        )
        decision = await order.open(dialog)
        queue.cover(0, with_diff=False)
        if decision is None or decision.verb in ("look", "review"):
            guard.lift()
            if decision:
                await queue.look_at(decision.item)
            return
        guard.hold(REPEAT_SECONDS)
        controller, stays_open = queue.controller_of(decision.item), stays_open or decision.request is not None
        try:
            if decision.verb == "terminal":
                if await prompt_keys.go_to_terminal(controller, decision.need.agent or ""):
                    return
            elif request := decision.request:
                await prompt_keys.decide(controller, decision, request, answers.setdefault(request.id, []))
            else:
                await _carry_out(controller, decision)
        finally:
            guard.hold(REPEAT_SECONDS)
        selected = after_decision(decision.item, dialog.items, queue.items(), seen)


def show_diff_of(controller: Controller, need: Need) -> None:
    """Go to the diff of an item. For a turn that has ended, that is its whole piece of work, zoomed for a review."""
    screen = controller.screen
    point_at(controller, need)
    if need.source == "wait":
        if (node := controller.picture.agent_tree.find(need.agent)) and node.piece:
            point_at(controller, need._replace(task_id=node.piece))
        controller.look(whole_tree=False)
        screen.zoomed = True
    screen.go_to(screen.diff)


def point_at(controller: Controller, need: Need) -> None:
    """Select the item's task and agent in the panels, clearing any filter or fold that hides the task."""
    selection = Selection(need.task_id, need.agent)
    if controller.picture.card(need.task_id) and need.task_id not in controller.picture.task_tree.rows:
        controller.screen.select_when_shown(selection)
        controller.look(tasks=TaskFilter(), folded=frozenset())
    else:
        controller.screen.select(selection)


async def _carry_out(controller: BaseController, decision: Decision) -> None:
    """Do what the decision's verb stands for. Prompts that this dashboard holds go to `prompt_keys.decide` instead."""
    need, card = decision.need, controller.picture.card(decision.need.task_id)
    match decision.verb:
        case "answer" if waiting := controller.picture.host_wait(need):
            await _reply(controller, need, waiting.agent)
        case "answer" if need.source == "message":
            await _answer(controller, need, decision.option)
        case "message" if need.agent:
            await control_keys.converse(controller, need.agent, brief=True)
        case "approve" | "merge" if card:
            await verdict_keys.approve(controller, card)
        case "reject" | "discard" if card:
            await verdict_keys.reject(controller, card)
        case "release" if card:
            await plan_keys.release(controller, card)
        case "run":
            await run_keys.run(controller, card)
        case "raise":
            await _raise_budget(controller, need)
        case "restore":
            await _restore(controller, need)
        case "confirm" if alert := decision.item.picture.alerts.get(need.id):  # as it was on the screen
            await controller.perform(lambda person: confirmations.confirm(person, alert))
            controller.say("Confirmed.")
        case "dismiss" if need.kind not in PROMPTS or await _confirm_answered_in_host(controller, need):
            await controller.perform(lambda person: queue_items.dismiss(person, need))


async def _confirm_answered_in_host(controller: BaseController, need: Need) -> bool:
    """True if the host no longer shows the prompt, and the person confirms that they answered it there.

    Once its prompt is dismissed an agent counts as working, so a mistaken dismissal would hide a waiting agent.
    """
    name = need.agent or ""

    def is_showing(person: Caller) -> bool:
        return inferred_state.shows_a_prompt(board := person.store.read(), board.agent(name))

    if await controller.perform(is_showing):
        controller.warn(f"The host of {name} still shows a prompt. Answer it there.")
        return False
    effect = f"{name} then no longer counts as waiting. Nothing is sent to its host."
    return await controller.confirm("Was it answered in the host", effect)


async def _answer(controller: BaseController, need: Need, option: str) -> None:
    """Answer an agent's question or message with the option that was picked, or else ask for a text."""
    asker = need.agent or ""
    if option:
        await sending.send(controller, asker, option, reply_to=need.id, is_typed=False)
        return
    prompt = controller.prompt(f"Answer {asker}", "send", partial(sending.send, controller, asker, reply_to=need.id))
    prompt.context = need.text
    await controller.open(prompt)


async def _reply(controller: BaseController, need: Need, agent: Agent) -> None:
    """Ask for a message, and send it to an agent whose turn has ended.

    The item stays in the queue until the agent goes on, since the message may never reach it.
    """
    prompt = controller.prompt(f"Answer {agent.name}", "send", partial(sending.send, controller, agent.name))
    prompt.context = need.text
    sending.advise(controller, prompt, agent)
    await controller.open(prompt)


async def _restore(controller: BaseController, need: Need) -> None:
    def restore(person: Caller) -> str:
        from flybridge.wipes import restores  # with git and the weave, which the first frame does not wait for

        return restores.restore(person, need.id)

    controller.say(await controller.perform(restore))


async def _raise_budget(controller: BaseController, need: Need) -> None:
    if not (alert := controller.picture.alerts.get(need.id)):
        return
    limits = dict.fromkeys([budgets.suggested_limit(alert), alert.needed])
    where = "in flybridge.toml" if alert.workflow_id is None else "for this workflow"
    choices = [Choice(limit, f"Allow {limit}", where) for limit in limits]
    if choice := await controller.pick(f"Raise the {alert.budget} budget", choices, need.text):
        await controller.perform(lambda person: budgets.raise_budget(person, alert, choice.value))
        controller.say(f"The {alert.budget} budget allows {choice.value}.")
