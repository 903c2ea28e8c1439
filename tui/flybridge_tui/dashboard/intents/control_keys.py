"""Keys that reach an agent: messages, redirects, pauses and stops."""

import os
from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from flybridge.board import messages
from flybridge.board.agents import agent_controls, reach
from flybridge.model.agent import EVERYONE, HUMAN, PHASES, Agent
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.wording import counted, listing
from flybridge.runner.records import stops
from flybridge_tui.dashboard.controller import BaseController, Controller
from flybridge_tui.dashboard.drawing.line import styled
from flybridge_tui.dashboard.intents import mark_keys, rule_keys, sending
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.state.view import Selection, TaskFilter

if TYPE_CHECKING:
    from flybridge_tui.dashboard.screens.conversation import Correspondence

T = TypeVar("T")


async def chosen_agent(controller: Controller, verb: str) -> Agent | None:
    """Return the selected agent, or the owner of the selected task.

    If there is none or it has ended, ask the person to pick one, since a guess could be wrong. Return None if they
    cancel.
    """
    agent_tree = controller.picture.agent_tree
    if (node := agent_tree.find(controller.screen.selection.agent)) and node.agent.presence != "ended":
        return node.agent
    present = [node.agent for node in agent_tree.nodes if node.agent.presence != "ended"]
    if not present:
        raise NotFoundError("No agent is at work.")
    choice = await controller.pick(
        f"{verb} which agent", [Choice(agent, agent.name, PHASES[agent.phase][1]) for agent in present]
    )
    if choice is None:
        return None
    return choice.value


async def converse(controller: BaseController, party: str, *, brief: bool) -> None:
    """Open the conversation with an agent or a group. A `brief` one closes after one message."""
    from flybridge_tui.dashboard.screens.conversation import Conversation  # its text area would slow the first frame

    dialog = Conversation(party, partial(_post, controller, party), controller.picture, controller.drafts, brief=brief)
    if node := controller.picture.agent_tree.find(party):
        sending.advise(controller, dialog, node.agent)
    await _open_correspondence(controller, party, dialog, marks_read=not brief)


async def open_agent(
    controller: Controller, name: str, *, step: int | None = None, asked: str = "", note: str = ""
) -> None:
    """Open the agent's page, and go on to the agent's diff if the person asks for it there.

    With `step`, the cursor is on that step, to which the prompt `asked` led. A `note` is shown until the next key.
    """
    from flybridge_tui.dashboard.intents import step_keys
    from flybridge_tui.dashboard.screens.agent_page import AgentPage
    from flybridge_tui.dashboard.state.agent_feed import AgentFeed

    node = controller.picture.agent_tree.find(name)
    agent = node.agent if node else controller.store.read().find_agent(name)
    if agent is None:  # the name is a group's, or that of an actor who is not an agent
        return await converse(controller, name, brief=False)
    feed, post = AgentFeed(controller.store, agent, step), partial(_post, controller, agent.name)
    page = AgentPage(feed, post, controller.picture, controller.drafts, f"{controller.store.folder.root}{os.sep}")
    page.asked_at_opening, page.opening_note = asked, styled(note, "accent")
    step_keys.connect(controller, page, feed)
    sending.watch_the_way(controller, page, agent)
    await _open_correspondence(controller, agent.name, page, marks_read=True)
    if page.to_diff:
        screen, name = controller.screen, feed.work.agent.name
        selection = Selection(feed.work.tasks[0].id, name)
        screen.select(selection)
        if controller.picture.agent_tree.find(name):
            screen.link(screen.agents)  # show the agent's diff: its task's includes its sub-agents' work
        elif selection.task not in controller.picture.task_tree.rows:
            screen.select_when_shown(selection)
            controller.look(tasks=TaskFilter(), folded=frozenset())
        screen.go_to(screen.diff)
    return None


async def _post(controller: BaseController, party: str, text: str, reply_to: int | None, seen: Collection[int]) -> None:
    """Send a message from a conversation dialog."""
    if not controller.picture.live:
        raise ConflictError("Replay is read-only.")
    await sending.send(controller, party, text, reply_to=reply_to, seen=seen)


async def _open_correspondence(
    controller: BaseController, party: str, dialog: "Correspondence", *, marks_read: bool
) -> None:
    """Open a conversation or an agent's page.

    With `marks_read`, the party's messages to the person are marked as read when the dialog closes.
    """
    dialog.keep = partial(rule_keys.keep, controller)
    controller.look(party=party)
    await controller.open(dialog)
    shown = {message.id for message in controller.picture.conversation if message.to == HUMAN}
    read = [need.id for need in controller.picture.needs if need.kind == "message" and need.id in shown]
    controller.look(party=None)
    if read and controller.picture.live and marks_read:
        await controller.perform(lambda person: messages.acknowledge(person, read))


async def message(controller: Controller) -> None:
    if names := mark_keys.marked(controller):
        await mark_keys.write(controller, names, redirect=False)
    elif agent := await chosen_agent(controller, "Message"):
        await converse(controller, agent.name, brief=True)


async def pick_unless_single(controller: BaseController, title: str, choices: Sequence[Choice[T]]) -> Choice[T] | None:
    """Return the only choice without asking, or let the person pick among several. Return None if they cancel."""
    if len(choices) == 1:
        return choices[0]
    return await controller.pick(title, choices)


async def message_many(controller: Controller) -> None:
    """Open the conversation with everyone, or with a group that the person picks."""
    agents = [node.agent for node in controller.picture.agent_tree.live]
    groups: dict[str, list[str]] = {EVERYONE: [agent.name for agent in agents]}
    for agent in agents:
        for group in agent.groups:
            groups.setdefault(f"#{group}", []).append(agent.name)
    choices = [Choice(address, address, listing(names, 4)) for address, names in groups.items()]
    if choice := await pick_unless_single(controller, "Message", choices):
        await converse(controller, choice.value, brief=False)


async def redirect(controller: Controller) -> None:
    if names := mark_keys.marked(controller):
        await mark_keys.write(controller, names, redirect=True)
        return
    if not (agent := await chosen_agent(controller, "Redirect")):
        return
    send = partial(sending.send, controller, agent.name, redirect=True)
    prompt = controller.prompt(f"Redirect {agent.name}", "redirect", send)
    prompt.advice = "Its next tool call is refused, with your words as the reason"
    if agent.presence == "idle" or not reach.controls_hold(agent):
        sending.advise(controller, prompt, agent)
    await controller.open(prompt)


async def pause(controller: Controller) -> None:
    """Pause the marked agents or the chosen one, or resume them if they are already paused or stopped."""
    if names := mark_keys.marked(controller):
        await mark_keys.pause(controller, names)
        return
    if not (agent := await chosen_agent(controller, "Pause")):
        return
    if agent.control:
        await controller.perform(lambda person: agent_controls.resume(person, agent.name))
        controller.say(f"Resumed {agent.name}.")
    else:
        await controller.perform(lambda person: agent_controls.pause(person, agent.name))
        controller.say(f"Paused {agent.name}. {reach.effect_of_control(agent)}")


async def pause_all(controller: Controller) -> None:
    """Pause every agent and the scheduler. If all are paused already, resume them, but leave stopped agents stopped."""
    controls = {node.agent.name: node.agent.control for node in controller.picture.agent_tree.nodes if node.agent.live}
    board = controller.store.read()
    was_paused = board.all_paused()
    has_runs_to_hold = not was_paused and (
        board.shift(controller.store.log.machine) or "paused" not in controls.values()
    )
    if None in controls.values() or has_runs_to_hold:
        paused = await controller.perform(lambda person: agent_controls.pause(person, EVERYONE))
        controller.say(f"Paused {counted(len(paused), 'agent')}. No task is started or merged meanwhile.")
    elif resumed := await controller.perform(agent_controls.resume_paused):
        controller.say(f"Resumed {counted(len(resumed), 'agent')}.")
    else:
        controller.say("Tasks can be started and merged again.")


async def stop(controller: Controller) -> None:
    if names := mark_keys.marked(controller):
        await mark_keys.stop(controller, names)
        return
    if not (agent := await chosen_agent(controller, "Stop")):
        return
    if agent.started:
        how, key = "processes are ended", "run"
    else:
        how, key = "tools are refused", "pause"
    effect = f"Its {how} and its task is released. {controller.keymap.label(key)} lets it go on."
    if not reach.controls_hold(agent):
        effect = f"Its task is released. {reach.effect_of_control(agent)}"
    if not await controller.confirm(f"Stop {agent.name}", effect):
        return
    stopped = await controller.perform(lambda person: stops.stop(person, agent.name))
    if stopped.ended:
        controller.say(f"Stopped {agent.name}. It has ended.")
    else:
        controller.say(f"Stopped {agent.name}. {reach.effect_of_control(agent)}")
