"""Keys on a step of an agent's page."""

from functools import partial

from flybridge.changes.undo import undo_plan
from flybridge.changes.work import Uncertain, UncertainError
from flybridge.model.errors import ConflictError
from flybridge.model.wording import one_line
from flybridge.steps import rewind, step_effects
from flybridge.steps.rewind import Rewind
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.intents import line_keys
from flybridge_tui.dashboard.screens.agent_page import AgentPage
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.screens.preview import ChangesView, Preview
from flybridge_tui.dashboard.state.agent_feed import AgentFeed


def connect(controller: Controller, page: AgentPage, feed: AgentFeed) -> None:
    """Give the page the functions that its keys run on the chosen step."""
    page.see = lambda step: controller.order.start(partial(_see, controller, page, feed, step))
    page.take_back = lambda step: controller.order.start(partial(_take_back, controller, page, feed, step))
    page.undo_key = controller.keymap.label("undo")


async def _see(controller: Controller, page: AgentPage, feed: AgentFeed, step: int) -> None:
    """Show what a step changed."""
    if not controller.picture.live:
        raise ConflictError("Replay does not have an agent's own changes.")
    agent = feed.work.agent
    changes = await controller.perform(lambda person: step_effects.changes_of(person.store, agent, step))
    if not page.is_active:
        return
    if not changes.files:
        page.hint([(one_line(f"Step {step}: {changes.note or 'It left the files as they were.'}", 400), "muted")])
        return
    if await controller.open(ChangesView(f"Step {step} of {agent.name}", changes.files, changes.note, page.undo_key)):
        await _take_back(controller, page, feed, step)


async def _take_back(controller: Controller, page: AgentPage, feed: AgentFeed, step: int) -> None:
    """Offer to take back this step, or it and all after it, or to redo. Preview the choice, and carry it out."""
    if not controller.picture.live:
        raise ConflictError("Replay is read-only.")
    agent = feed.work.agent
    choices: list[Choice[Rewind | None]] = [
        Choice(Rewind(agent, step), f"Only step {step}"),
        Choice(Rewind(agent, step, and_later=True), f"Step {step} and all after it"),
    ]
    if undo := undo_plan.last_undo(controller.store, agent):
        choices.append(Choice(None, "Redo", undo.data["of"]))
    if not (choice := await controller.pick(f"Take back from {agent.name}", choices)):
        return
    plan: undo_plan.Plan | None
    if choice.value:
        plan, verb = await _plan(controller, choice.value), "Take back"
    else:
        plan, verb = await controller.perform(lambda person: undo_plan.plan_redo(person.store, agent)), "Put back"
    if plan is None:
        return
    if await controller.open(Preview(f"{verb} {plan.label}? {plan.extent}", plan.preview, plan.consequences)):
        await controller.perform(partial(undo_plan.carry_out, plan=plan))
        report = f"Put back: {plan.extent}."
        if choice.value:
            report = f"Taken back: {plan.extent}. {page.undo_key} offers to redo it."
        page.hint([(report, "good")])


async def _plan(controller: Controller, steps: Rewind) -> undo_plan.Plan | None:
    """Plan a rewind, and ask about the lines that are not sure. Return None if the person cancels."""
    choices: dict[str, Uncertain] = {}
    while True:
        try:
            return await controller.perform(lambda person: rewind.plan_rewind(person.store, steps, choices))
        except UncertainError as error:
            lines_in_doubt = partial(rewind.lines_in_doubt, controller.store, steps)
            if (settled := await line_keys.ask_about_doubts(controller, error.doubts, lines_in_doubt)) is None:
                return None
            choices.update(settled)
