"""The key that goes through what needs the person."""

from functools import partial

from flybridge.actions.agents import budgets
from flybridge.actions.caller import Caller
from flybridge.actions.mail import attention
from flybridge.actions.mail.attention import Need
from flybridge.model.agent import Agent
from flybridge_tui.controller import Controller
from flybridge_tui.drawing.team.agents import advice_on_writing, reach
from flybridge_tui.intents import answering, judging, planning, running, steering
from flybridge_tui.panels.bars import all_quiet
from flybridge_tui.screens.needs import Decision, Needs
from flybridge_tui.screens.picker import Choice
from flybridge_tui.state.guard import REPEAT_SECONDS
from flybridge_tui.state.view import Selection, TaskFilter


async def next_need(controller: Controller) -> None:
    """The queue opens again after each decision, until it is empty or the person leaves it or turns to other things."""
    guard, presses = controller.guard, controller.presses
    answers: dict[str, list[str]] = {}
    if not (in_hand := next(iter(controller.picture.needs), None)):
        controller.say(f"{(words := all_quiet(controller.picture))[0].upper()}{words[1:]}.")
    stays = False  # an agent's next prompt often follows at once, and its key must not reach the board
    while (controller.picture.needs or stays) and controller.presses == presses:
        point = partial(_point_at, controller)
        dialog = Needs(controller.picture, in_hand, guard, answers, point, controller.screen.cover)
        decision = await controller.open(dialog)
        controller.screen.cover(0, with_diff=False)
        if decision is None or decision.verb == "look":
            guard.lift()
            if decision:
                controller.screen.go_to(controller.screen.diff)
            return
        guard.hold(REPEAT_SECONDS)
        stays = stays or decision.request is not None
        try:
            if decision.verb == "terminal":
                if await answering.go_to_terminal(controller, decision.need.agent or ""):
                    return
            elif request := decision.request:
                await answering.decide(controller, decision, request, answers.setdefault(request.id, []))
            else:
                await _carry_out(controller, decision)
        finally:
            guard.hold(REPEAT_SECONDS)
        in_hand = _successor(decision.need, dialog.picture.needs, controller.picture.needs)


def _successor(decided: Need, before: list[Need], now: list[Need]) -> Need | None:
    """Itself, its merge, or a neighbour that the person saw listed. Never one that has arrived since."""
    listed, present = [need[:2] for need in before], {need[:2]: need for need in now}
    place = listed.index(decided[:2]) if decided[:2] in listed else 0
    merge = [("merge", decided.id)] if decided.kind == "review" else []
    order = (decided[:2], *merge, *listed[place:], *reversed(listed[:place]))
    return next((need for key in order for known, need in present.items() if known == key), None)


def _point_at(controller: Controller, need: Need) -> None:
    selection = Selection(need.task_id, need.agent)
    if controller.picture.card(need.task_id) and need.task_id not in controller.picture.task_tree.rows:
        controller.screen.select_when_shown(selection)
        controller.look(tasks=TaskFilter(), folded=frozenset())
    else:
        controller.screen.select(selection)


async def _carry_out(controller: Controller, decision: Decision) -> None:
    need, card = decision.need, controller.picture.card(decision.need.task_id)
    match decision.verb:
        case "answer" if waiting := controller.picture.host_wait(need):
            await _reply(controller, need, waiting.agent)
        case "answer" if need.kind in ("question", "message"):
            await _answer(controller, need, decision.option)
        case "message" if need.agent:
            await steering.converse(controller, need.agent, brief=True)
        case "approve" | "merge" if card:
            await judging.approve(controller, card)
        case "reject" | "discard" if card:
            await judging.reject(controller, card)
        case "release" if card:
            await planning.release(controller, card)
        case "run":
            await running.run(controller, card)
        case "raise":
            await _raise_budget(controller, need)
        case "dismiss":
            await controller.perform(lambda person: attention.dismiss(person, need))


async def _answer(controller: Controller, need: Need, option: str) -> None:
    asker = need.agent or ""
    if option:
        await controller.perform(lambda person: steering.send(person, asker, option, reply_to=need.id))
    elif not await controller.ask(
        f"Answer {asker}",
        "send",
        lambda person, text: steering.send(person, asker, text, reply_to=need.id),
        context=need.text,
    ):
        return
    controller.say(f"Answered {asker}.")


async def _reply(controller: Controller, need: Need, agent: Agent) -> None:
    """The item stands until the agent goes on, since the answer may not get to it."""

    def send(person: Caller, text: str) -> None:
        steering.send(person, agent.name, text)

    if await controller.ask(f"Answer {agent.name}", "send", send, context=need.text, advice=advice_on_writing(agent)):
        controller.say(f"Sent to {agent.name}. It is {reach(agent)}.")


async def _raise_budget(controller: Controller, need: Need) -> None:
    if not (alert := controller.picture.alerts.get(need.id)):
        return
    limits = dict.fromkeys([budgets.suggested_limit(alert), alert.needed])
    where = "in flybridge.toml" if alert.workflow_id is None else "for this workflow"
    choices = [Choice(limit, f"Allow {limit}", where) for limit in limits]
    if choice := await controller.pick(f"Raise the {alert.budget} budget", choices, need.text):
        await controller.perform(lambda person: budgets.raise_budget(person, alert, choice.value))
        controller.say(f"The {alert.budget} budget allows {choice.value}.")
