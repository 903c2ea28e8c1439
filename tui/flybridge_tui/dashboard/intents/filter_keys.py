"""Searching and filtering the Agents panel."""

from collections import Counter

from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.state.agent_rows import AgentFilter, needs_by_agent


def narrow(controller: Controller, wanted: AgentFilter) -> None:
    """Apply a filter to the Agents panel, and let the other panels follow its new selection."""
    controller.screen.agents.narrow(wanted)
    controller.screen.link(controller.screen.agents)


async def search(controller: Controller) -> None:
    """Open the search box for agents. The panel narrows as the person types, and cancelling restores it."""
    from flybridge_tui.dashboard.screens.search import Search  # its text area would slow the first frame

    before, advice = controller.screen.agents.wanted, "Words of its name, its task or what it was asked, or #7"

    def find(text: str) -> None:
        narrow(controller, before._replace(text=text))

    kept = await controller.open(Search("Search agents", before.text, advice, find, controller.picture))
    if kept is None:
        narrow(controller, before)
    else:
        find(kept)


async def choose_filter(controller: Controller) -> None:
    """Let the person pick a filter for the Agents panel. It replaces the previous filter, but keeps the search text."""
    agents = [node.agent for node in controller.picture.agent_tree.nodes]
    states, hosts = Counter(agent.state for agent in agents), Counter(agent.host for agent in agents if agent.host)
    groups = Counter(group for agent in agents for group in agent.groups)
    choices = [
        Choice(AgentFilter(), "All agents", str(len(agents))),
        Choice(AgentFilter(needs_you=True), "needs you", str(len(needs_by_agent(controller.picture)))),
        *(Choice(AgentFilter(state=state), state, str(count)) for state, count in states.most_common()),
        *(Choice(AgentFilter(group=group), f"#{group}", str(count)) for group, count in groups.most_common()),
        *(Choice(AgentFilter(host=host), f"host {host}", str(count)) for host, count in hosts.most_common()),
    ]
    if choice := await controller.pick("Show agents", choices):
        narrow(controller, choice.value._replace(text=controller.screen.agents.wanted.text))
