"""Keys on a step of an agent's page."""

from functools import partial

from flybridge.model.errors import ConflictError
from flybridge.model.wording import one_line
from flybridge.steps import step_effects
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.screens.agent_page import AgentPage
from flybridge_tui.dashboard.screens.preview import ChangesView
from flybridge_tui.dashboard.state.agent_feed import AgentFeed


def connect(controller: Controller, page: AgentPage, feed: AgentFeed) -> None:
    """Give the page the functions that its keys run on the chosen step."""
    page.see = lambda step: controller.order.start(partial(_see, controller, page, feed, step))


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
    await controller.open(ChangesView(f"Step {step} of {agent.name}", changes.files, changes.note, page.undo_key))
