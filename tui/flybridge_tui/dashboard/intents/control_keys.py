"""Keys that reach an agent: messages, redirects, pauses and stops."""

import os
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from flybridge.board import messages
from flybridge.board.agents import agent_controls, group_actions
from flybridge.board.caller import Caller
from flybridge.model.agent import EVERYONE, HUMAN, PHASES, Agent
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.message import Message
from flybridge.model.wording import counted, listing
from flybridge.runner.records import stops
from flybridge_tui.dashboard.controller import BaseController, Controller
from flybridge_tui.dashboard.drawing.team.agents import advice_on_writing, reach
from flybridge_tui.dashboard.intents import mark_keys, rule_keys
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.state.view import WHOLE_TREE, Selection, TaskFilter

if TYPE_CHECKING:
    from flybridge_tui.dashboard.screens.conversation import Correspondence


async def chosen_agent(controller: Controller, verb: str) -> Agent | None:
    """The selected agent or the selected task's owner. With neither, the person is asked: a guess could be wrong."""
    agent_tree = controller.picture.agent_tree
    if (node := agent_tree.find(controller.screen.selection.agent)) and node.agent.presence != "ended":
        return node.agent
    present = [node.agent for node in agent_tree.nodes if node.agent.presence != "ended"]
    if not present:
        raise NotFoundError("No agent is at work.")
    choice = await controller.pick(
        f"{verb} which agent", [Choice(agent, agent.name, PHASES[agent.phase][1]) for agent in present]
    )
    return choice.value if choice else None


def send(
    person: Caller,
    to: str,
    text: str,
    *,
    reply_to: int | None = None,
    redirect: bool = False,
    seen: Collection[int] = (),
) -> Message:
    """Without `reply_to`, it can answer only a question that the person has `seen`."""
    _check_mail(person)
    return messages.send(person, to, text, reply_to=reply_to, redirect=redirect, seen=seen)


def _send_each(
    person: Caller, names: list[str], text: str, seen: Collection[int], *, redirect: bool
) -> group_actions.Reached:
    _check_mail(person)
    return group_actions.send(person, names, text, redirect=redirect, seen=seen)


def _check_mail(person: Caller) -> None:
    if messages.mail_is_withheld(person.store.folder.path):
        raise ConflictError("Git tracks the board's log, so no mail is delivered. Run `flybridge doctor`.")


async def converse(controller: BaseController, party: str, *, brief: bool) -> None:
    from flybridge_tui.dashboard.screens.conversation import Conversation  # its text area would slow the first frame

    dialog = Conversation(party, partial(_post, controller, party), controller.picture, controller.drafts, brief=brief)
    if node := controller.picture.agent_tree.find(party):
        dialog.advice = advice_on_writing(node.agent)
    if await _correspond(controller, party, dialog, reads=not brief):
        controller.say(f"Sent to {party}.")


async def open_agent(controller: Controller, name: str) -> None:
    from flybridge_tui.dashboard.screens.agent_page import AgentPage
    from flybridge_tui.dashboard.state.agent_feed import AgentFeed

    node = controller.picture.agent_tree.find(name)
    agent = node.agent if node else controller.store.read().find_agent(name)
    if agent is None:  # a group, or an actor that is no agent
        return await converse(controller, name, brief=False)
    feed, post = AgentFeed(controller.store, agent), partial(_post, controller, agent.name)
    page = AgentPage(feed, post, controller.picture, controller.drafts, f"{controller.store.folder.root}{os.sep}")
    await _correspond(controller, agent.name, page, reads=True)
    if page.to_diff:
        screen, name = controller.screen, feed.work.agent.name
        selection = Selection(feed.work.tasks[0].id, name)
        screen.select(selection)
        if controller.picture.agent_tree.find(name):
            screen.link(screen.agents)  # its task's diff would hold its sub-agents' work too
        elif selection.task not in controller.picture.task_tree.rows:
            screen.select_when_shown(selection)
            controller.look(tasks=TaskFilter(), folded=frozenset())
        screen.go_to(screen.diff)
    return None


async def _post(controller: BaseController, party: str, text: str, reply_to: int | None, seen: Collection[int]) -> None:
    if not controller.picture.live:
        raise ConflictError("Replay is read-only.")
    sent = await controller.perform(lambda person: send(person, party, text, reply_to=reply_to, seen=seen))
    if sent.text != text:
        controller.warn(messages.WAS_MASKED)


async def _correspond(controller: BaseController, party: str, dialog: "Correspondence", *, reads: bool) -> str | None:
    """With `reads`, what the party had written to the person counts as read afterwards."""
    dialog.keep = partial(rule_keys.keep, controller)
    controller.look(party=party)
    sent = await controller.open(dialog)
    shown = {message.id for message in controller.picture.conversation if message.to == HUMAN}
    read = [need.id for need in controller.picture.needs if need.kind == "message" and need.id in shown]
    controller.look(party=None)
    if read and controller.picture.live and reads:
        await controller.perform(lambda person: messages.acknowledge(person, read))
    return sent


async def message(controller: Controller) -> None:
    if names := mark_keys.marked(controller):
        await mark_keys.write(controller, names, partial(_send_each, redirect=False), redirect=False)
    elif agent := await chosen_agent(controller, "Message"):
        await converse(controller, agent.name, brief=True)


async def message_many(controller: Controller) -> None:
    agents = [node.agent for node in controller.picture.agent_tree.live]
    groups: dict[str, list[str]] = {EVERYONE: [agent.name for agent in agents]}
    for agent in agents:
        for group in agent.groups:
            groups.setdefault(f"#{group}", []).append(agent.name)
    choices = [Choice(address, address, listing(names, 4)) for address, names in groups.items()]
    if choice := choices[0] if len(choices) == 1 else await controller.pick("Message", choices):
        await converse(controller, choice.value, brief=False)


async def redirect(controller: Controller) -> None:
    if names := mark_keys.marked(controller):
        await mark_keys.write(controller, names, partial(_send_each, redirect=True), redirect=True)
    elif (agent := await chosen_agent(controller, "Redirect")) and await controller.ask(
        f"Redirect {agent.name}",
        "redirect",
        lambda person, text: send(person, agent.name, text, redirect=True),
        advice="Its next tool call is refused, with your words as the reason",
    ):
        controller.say(f"Redirected {agent.name}. It is {reach(agent)}.")


async def pause(controller: Controller) -> None:
    if names := mark_keys.marked(controller):
        await mark_keys.pause(controller, names)
    elif agent := await chosen_agent(controller, "Pause"):
        await controller.perform(
            lambda person: (agent_controls.resume if agent.control else agent_controls.pause)(person, agent.name)
        )
        controller.say(f"Resumed {agent.name}." if agent.control else f"Paused {agent.name}. It is {reach(agent)}.")


async def pause_all(controller: Controller) -> None:
    """Pause every agent and every run. It resumes only when nothing is left to pause, and never lifts a stop."""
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
    how, key = ("processes are ended", "run") if agent.started else ("tools are refused", "pause")
    effect = f"Its {how} and its task is released. {controller.keymap.label(key)} lets it go on."
    if await controller.confirm(f"Stop {agent.name}", effect):
        stopped = await controller.perform(lambda person: stops.stop(person, agent.name))
        controller.say(f"Stopped {agent.name}. " + ("It has ended." if stopped.ended else f"It is {reach(agent)}."))


async def comment(controller: Controller) -> None:
    diff_rows, row = controller.screen.diff.diff_rows, controller.screen.diff.current
    selection = controller.screen.selection
    if not diff_rows or not row or diff_rows.subject not in (selection.task, selection.agent, WHOLE_TREE):
        raise NotFoundError("The diff has no line to comment on.")
    if diff_rows.subject == WHOLE_TREE:
        if " or " in (by := controller.screen.diff.author_of(row)) or "#" not in by:
            raise NotFoundError("No one agent is known to have written this line, so nobody would read a comment.")
        name = who = by.rpartition(" #")[0]
        where = ""
    elif isinstance(diff_rows.subject, str):
        name, who, where = diff_rows.subject, diff_rows.subject, ""
    else:
        name, who, where = controller.card().owner, f"The owner of #{diff_rows.subject}", f" in #{diff_rows.subject}"
    if not ((owner := controller.picture.agent_tree.find(name)) and owner.agent.presence != "ended"):
        raise ConflictError(f"{who} is gone, so nobody would read a comment.")
    line = f":{row.new}" if row.new else f", removed line {row.old}" if row.old else ""
    place, hunk = f"{diff_rows.diff.files[row.file].path}{line}", diff_rows.excerpt(row)
    if await controller.ask(
        f"Comment to {name} on {place}",
        "send",
        lambda person, text: send(person, name, f"On {place}{where}: {text}\n\n{hunk}".strip()),
        context=row.text.strip() if row.kind != "file" else "",
        advice="The path, the line and its hunk go with it",
    ):
        controller.say(f"Sent to {name}.")
