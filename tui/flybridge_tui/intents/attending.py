"""The key that goes through what needs the person."""

from flybridge.actions.agents import budgets
from flybridge.actions.mail import attention
from flybridge.actions.mail.attention import Need
from flybridge_tui.desk import Desk
from flybridge_tui.intents import judging, planning, steering
from flybridge_tui.screens.needs import Decision, Needs
from flybridge_tui.screens.picker import Choice
from flybridge_tui.state.view import Selection, TaskFilter


async def next_need(desk: Desk) -> None:
    """The queue opens again after each decision, until it is empty or the person leaves it."""
    place = 0
    if not desk.picture.needs:
        desk.say("Nothing needs you.")
    while desk.picture.needs:
        dialog = Needs(desk.picture, place, lambda need: _point_at(desk, need))
        decision = await desk.open(dialog)
        place = dialog.queue.cursor
        if decision is None:
            return
        if decision.verb == "look":
            desk.screen.go_to(desk.screen.diff)
            return
        await _carry_out(desk, decision)


def _point_at(desk: Desk, need: Need) -> None:
    selection = Selection(need.task_id, need.agent)
    if desk.picture.card(need.task_id) and need.task_id not in desk.picture.forest.rows:
        desk.screen.select_when_shown(selection)
        desk.look(tasks=TaskFilter(), folded=frozenset())
    else:
        desk.screen.select(selection)


async def _carry_out(desk: Desk, decision: Decision) -> None:
    need, card = decision.need, desk.picture.card(decision.need.task_id)
    match decision.verb:
        case "answer":
            await _answer(desk, need, decision.option)
        case "message" if need.agent:
            await steering.converse(desk, need.agent, brief=True)
        case "approve" | "merge" if card:
            await judging.approve(desk, card)
        case "reject" | "discard" if card:
            await judging.reject(desk, card)
        case "release" if card:
            await planning.release(desk, card)
        case "raise":
            await _raise_budget(desk, need)
        case "dismiss":
            await desk.perform(lambda person: attention.dismiss(person, need))


async def _answer(desk: Desk, need: Need, option: str) -> None:
    asker = need.agent or ""
    if option:
        await desk.perform(lambda person: steering.send(person, asker, option, reply_to=need.id))
    elif not await desk.ask(
        f"Answer {asker}",
        "send",
        lambda person, text: steering.send(person, asker, text, reply_to=need.id),
        context=need.text,
    ):
        return
    desk.say(f"Answered {asker}.")


async def _raise_budget(desk: Desk, need: Need) -> None:
    if not (alert := desk.picture.alerts.get(need.id)):
        return
    limits = dict.fromkeys([budgets.suggested_limit(alert), alert.needed])
    where = "in flybridge.toml" if alert.workflow_id is None else "for this workflow"
    choices = [Choice(limit, f"Allow {limit}", where) for limit in limits]
    if choice := await desk.pick(f"Raise the {alert.budget} budget", choices, need.text):
        await desk.perform(lambda person: budgets.raise_budget(person, alert, choice.value))
        desk.say(f"The {alert.budget} budget allows {choice.value}.")
