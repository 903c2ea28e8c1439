"""Keys that mark agents or tasks, and messaging, pausing and stopping all the marked agents at once."""

from collections.abc import Callable, Mapping

from flybridge.board.agents import group_actions
from flybridge.model.agent import Agent
from flybridge.model.wording import counted, listing
from flybridge.runner.records import stops
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.drawing.team.agents import reach, reach_of_control
from flybridge_tui.dashboard.intents import sending


def mark(controller: Controller) -> None:
    screen = controller.screen
    if screen.current is screen.tasks:
        screen.tasks.set_marks(sorted({*screen.tasks.marked} ^ {controller.card().id}))
        screen.tasks.move(1)
        screen.link(screen.tasks)
    elif _require_agents_panel(controller):
        screen.agents.mark()
        screen.agents.move(1)
        screen.link(screen.agents)


def mark_all(controller: Controller) -> None:
    if _require_agents_panel(controller):
        controller.screen.agents.mark_all()


def _require_agents_panel(controller: Controller) -> bool:
    """True if Agents is the current panel. If not, go there and ask the person to press the key again.

    From another panel, the person has not seen which agents the key would mark.
    """
    if controller.screen.current is controller.screen.agents:
        return True
    controller.screen.go_to(controller.screen.agents)
    controller.say("Agents are marked here. Press the key again.")
    return False


def marked(controller: Controller) -> list[str]:
    """Return the names of the marked agents, or none while another panel is current and keys act on its selection."""
    if controller.screen.current is not controller.screen.agents:
        return []
    return list(controller.screen.agents.marked)


async def write(controller: Controller, names: list[str], *, redirect: bool) -> None:
    """Ask for a text, and send it to each of the named agents as a message or a redirect."""
    results: list[group_actions.Reached] = []
    seen = controller.picture.questions
    asking = [agent.name for agent in _listed_agents(controller, names) if agent.asking]
    if redirect:
        title, verb, done = "Redirect", "redirect", "Redirected"
        advice = "The next tool call of each is refused, with your words as the reason"
    else:
        title, verb, done = "To", "send", "Sent to"
        advice = "Each gets a message of its own"
        if asking:
            advice = f"This answers the question of {listing(asking, 3)}"

    async def send(text: str) -> None:
        results.append(await sending.send_each(controller, names, text, seen, redirect=redirect))

    prompt = controller.prompt(f"{title} {counted(len(names), 'marked agent')}", verb, send)
    prompt.context, prompt.advice = _names_by_reach(controller, names, reach), advice
    if await controller.open(prompt) is not None:
        _report(controller, done, results[-1])


async def pause(controller: Controller, names: list[str]) -> None:
    """Pause the named agents after a confirmation, or resume them if none is left to pause."""
    agents = _listed_agents(controller, names)
    pauses = any(not agent.control and agent.presence != "ended" for agent in agents)
    resumes = not pauses and any(agent.control for agent in agents)
    if resumes:
        verb, done, action = "Resume", "Resumed", group_actions.resume
    else:
        verb, done, action = "Pause", "Paused", group_actions.pause
    text = _names_by_reach(controller, names, reach_of_control)
    if resumes and (stopped := [agent.name for agent in agents if agent.control == "stopped"]):
        text = f"This lifts the stop of {listing(stopped)}.\n\n{text}"
    if await controller.confirm(f"{verb} {counted(len(names), 'agent')}", text):
        _report(controller, done, await controller.perform(lambda person: action(person, names)))


async def stop(controller: Controller, names: list[str]) -> None:
    effect = "Their tools are refused and their tasks are released."
    if started := [agent.name for agent in _listed_agents(controller, names) if agent.started]:
        effect += f" The processes of {listing(started)} are ended."
    if await controller.confirm(
        f"Stop {counted(len(names), 'agent')}", f"{effect}\n\n{_names_by_reach(controller, names, reach_of_control)}"
    ):
        _report(controller, "Stopped", await controller.perform(lambda person: stops.stop_each(person, names)))


def _listed_agents(controller: Controller, names: list[str]) -> list[Agent]:
    """Return the named agents that are still in the Agents panel's tree."""
    return [node.agent for node in map(controller.picture.agent_tree.find, names) if node]


def _names_by_reach(controller: Controller, names: list[str], words_for: Callable[[Agent], str]) -> str:
    """Return lines that name all these agents, grouped by the words that say when something will reach them."""
    groups: dict[str, list[str]] = {}
    for name in names:
        node = controller.picture.agent_tree.find(name)
        state = f"is {words_for(node.agent)}" if node else "has left the list"
        groups.setdefault(state, []).append(name)
    lines = []
    for state, members in groups.items():
        if len(members) > 1:
            lines.append(f"{listing(members, len(members))}: each {state}.")
        else:
            lines.append(f"{listing(members, 1)} {state}.")
    return "\n".join(lines)


def _report(controller: Controller, done: str, reached: group_actions.Reached) -> None:
    """Say which agents an action reached, and warn of the agents for which it was refused."""
    names = [agent.name for agent in reached.agents]
    count = counted(len(names), "agent")
    if reached.refused:
        count = f"{len(names)} of {len(names) + len(reached.refused)} agents"
    if names:
        controller.say(f"{done} {count}: {listing(names, 4)}.")
    if reached.refused:
        controller.warn(_refusals_in_words(reached.refused))


def _refusals_in_words(refused: Mapping[str, str]) -> str:
    """Return the reasons for the first three refusals, one a line, and then only the names of the other agents."""
    lines = []
    for name, why in list(refused.items())[:3]:
        if name in why:
            lines.append(why)
        else:
            lines.append(f"{name}: {why}")
    if rest := list(refused)[3:]:
        lines.append(f"Also refused: {listing(rest, len(rest))}.")
    return "\n".join(lines)
