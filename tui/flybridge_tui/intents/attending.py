"""The key that goes through what needs the person."""

from flybridge.actions.agents import budgets
from flybridge.actions.mail import attention
from flybridge.actions.mail.attention import Need
from flybridge_tui.controller import Controller
from flybridge_tui.intents import judging, planning, steering
from flybridge_tui.screens.needs import Decision, Needs
from flybridge_tui.screens.picker import Choice
from flybridge_tui.state.view import Selection, TaskFilter


async def next_need(controller: Controller) -> None:
    """The queue opens again after each decision, until it is empty or the person leaves it."""
    place = 0
    if not controller.picture.needs:
        controller.say("What needs you is unknown." if controller.picture.trouble else "Nothing needs you.")
    while controller.picture.needs:
        dialog = Needs(controller.picture, place, lambda need: _point_at(controller, need))
        decision = await controller.open(dialog)
        place = dialog.place
        if decision is None:
            return
        if decision.verb == "look":
            controller.screen.go_to(controller.screen.diff)
            return
        await _carry_out(controller, decision)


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
        case "answer":
            await _answer(controller, need, decision.option)
        case "message" if need.agent:
            await steering.converse(controller, need.agent, brief=True)
        case "approve" | "merge" if card:
            await judging.approve(controller, card)
        case "reject" | "discard" if card:
            await judging.reject(controller, card)
        case "release" if card:
            await planning.release(controller, card)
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


async def _raise_budget(controller: Controller, need: Need) -> None:
    if not (alert := controller.picture.alerts.get(need.id)):
        return
    limits = dict.fromkeys([budgets.suggested_limit(alert), alert.needed])
    where = "in flybridge.toml" if alert.workflow_id is None else "for this workflow"
    choices = [Choice(limit, f"Allow {limit}", where) for limit in limits]
    if choice := await controller.pick(f"Raise the {alert.budget} budget", choices, need.text):
        await controller.perform(lambda person: budgets.raise_budget(person, alert, choice.value))
        controller.say(f"The {alert.budget} budget allows {choice.value}.")
