"""Keys that mark agents, and what the steering keys do to the marked ones."""

from collections.abc import Callable, Collection

from flybridge.board.agents import group_actions
from flybridge.board.caller import Caller
from flybridge.model.agent import Agent
from flybridge.model.wording import counted, listing
from flybridge.runner.records import stops
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.drawing.team.agents import reach

Send = Callable[[Caller, list[str], str, Collection[int]], group_actions.Reached]


def mark(controller: Controller) -> None:
    screen = controller.screen
    if _turn_to_agents(controller):
        screen.agents.mark()
        screen.agents.move(1)
        screen.link(screen.agents)


def mark_all(controller: Controller) -> None:
    if _turn_to_agents(controller):
        controller.screen.agents.mark_all()


def _turn_to_agents(controller: Controller) -> bool:
    """Whether the panel was the current one. From elsewhere the person has not seen what the key would mark."""
    if controller.screen.current is controller.screen.agents:
        return True
    controller.screen.go_to(controller.screen.agents)
    controller.say("Agents are marked here. Press the key again.")
    return False


def marked(controller: Controller) -> list[str]:
    """In another panel, a key is meant for what is selected there."""
    return list(controller.screen.agents.marked) if controller.screen.current is controller.screen.agents else []


async def write(controller: Controller, names: list[str], send: Send, *, redirect: bool) -> None:
    results: list[group_actions.Reached] = []
    seen = controller.picture.questions
    asking = [agent.name for agent in _known(controller, names) if agent.asking]
    advice = f"This answers the question of {listing(asking, 3)}" if asking else "Each gets a message of its own"
    if await controller.ask(
        f"{'Redirect' if redirect else 'To'} {counted(len(names), 'marked agent')}",
        "redirect" if redirect else "send",
        lambda person, text: results.append(send(person, names, text, seen)),
        context=_roll(controller, names),
        advice="The next tool call of each is refused, with your words as the reason" if redirect else advice,
    ):
        _report(controller, "Redirected" if redirect else "Sent to", results[-1])


async def pause(controller: Controller, names: list[str]) -> None:
    """It resumes only when none of them is left to pause."""
    agents = _known(controller, names)
    pauses = any(not agent.control and agent.presence != "ended" for agent in agents)
    resumes = not pauses and any(agent.control for agent in agents)
    verb, done, action = (
        ("Resume", "Resumed", group_actions.resume) if resumes else ("Pause", "Paused", group_actions.pause)
    )
    text = _roll(controller, names)
    if resumes and (stopped := [agent.name for agent in agents if agent.control == "stopped"]):
        text = f"This lifts the stop of {listing(stopped)}.\n\n{text}"
    if await controller.confirm(f"{verb} {counted(len(names), 'agent')}", text):
        _report(controller, done, await controller.perform(lambda person: action(person, names)))


async def stop(controller: Controller, names: list[str]) -> None:
    effect = "Their tools are refused and their tasks are released."
    if started := [agent.name for agent in _known(controller, names) if agent.started]:
        effect += f" The processes of {listing(started)} are ended."
    if await controller.confirm(f"Stop {counted(len(names), 'agent')}", f"{effect}\n\n{_roll(controller, names)}"):
        _report(controller, "Stopped", await controller.perform(lambda person: stops.stop_each(person, names)))


def _known(controller: Controller, names: list[str]) -> list[Agent]:
    return [node.agent for node in map(controller.picture.agent_tree.find, names) if node]


def _roll(controller: Controller, names: list[str]) -> str:
    """Every name, by when the agent is reached."""
    groups: dict[str, list[str]] = {}
    for name in names:
        node = controller.picture.agent_tree.find(name)
        groups.setdefault(f"is {reach(node.agent)}" if node else "has left the list", []).append(name)
    return "\n".join(f"{listing(own, len(own))}{': each' * (len(own) > 1)} {words}." for words, own in groups.items())


def _report(controller: Controller, done: str, reached: group_actions.Reached) -> None:
    names = [agent.name for agent in reached.agents]
    count = f"{len(names)} of {len(names) + len(reached.refused)} agents" if reached.refused else None
    if names:
        controller.say(f"{done} {count or counted(len(names), 'agent')}: {listing(names, 4)}.")
    if reached.refused:
        told = [why if name in why else f"{name}: {why}" for name, why in reached.refused.items()]
        rest = list(reached.refused)[3:]
        controller.warn("\n".join([*told[:3], *[f"Also refused: {listing(rest, len(rest))}."] * bool(rest)]))
