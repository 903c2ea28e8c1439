"""Keys that reach an agent: messages, redirects, pauses and stops."""

import re

from flybridge.actions.agents import steering
from flybridge.actions.caller import Caller
from flybridge.actions.mail import messages
from flybridge.model.agent import EVERYONE, HUMAN, Agent
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.message import Message
from flybridge.model.wording import counted, listing
from flybridge_tui.desk import Desk
from flybridge_tui.drawing.agents import reach
from flybridge_tui.screens.picker import Choice

_TASK = re.compile(r"(?<!\S)#(\d{1,15})\b")


async def _agent(desk: Desk, verb: str) -> Agent | None:
    """The selected agent or the selected task's owner. With neither, the person is asked: a guess could be wrong."""
    crew = desk.picture.crew
    if (member := crew.find(desk.screen.selection.agent)) and member.agent.presence != "ended":
        return member.agent
    present = [member.agent for member in crew.members if member.agent.presence != "ended"]
    if not present:
        raise NotFoundError("No agent is at work. `flybridge init` connects your hosts.")
    choice = await desk.pick(f"{verb} which agent", [Choice(agent, agent.name, agent.state) for agent in present])
    return choice.value if choice else None


def send(person: Caller, to: str, text: str, *, reply_to: int | None = None, redirect: bool = False) -> Message:
    """The first task that the text names is what the message is about."""
    board = person.store.read()
    tasks = (board.find_task(int(number)) for number in _TASK.findall(text))
    about = next((task.id for task in tasks if task and task.removed_in is None), None)
    if messages.mail_is_withheld(person.store.folder.path):
        raise ConflictError("Git tracks the board's log, so no mail is delivered. Run `flybridge doctor`.")
    return messages.send(person, to, text, reply_to=reply_to, task=about, redirect=redirect)


async def converse(desk: Desk, party: str, *, brief: bool) -> None:
    from flybridge_tui.screens.conversation import Conversation  # its text area would slow the first frame

    async def post(text: str, reply_to: int | None) -> None:
        if not desk.picture.live:
            raise ConflictError("Replay is read-only.")
        await desk.perform(lambda person: send(person, party, text, reply_to=reply_to))

    desk.look(party=party)
    dialog = Conversation(party, post, desk.picture, desk.drafts, brief=brief)
    if member := desk.picture.crew.find(party):
        asks = ", and this answers its question" if member.agent.asking else ""
        dialog.advice = f"{party} is {reach(member.agent).removeprefix('has ')}{asks}"
    sent = await desk.open(dialog)
    shown = {message.id for message in desk.picture.conversation if message.to == HUMAN}
    read = [need.id for need in desk.picture.needs if need.kind == "message" and need.id in shown]
    desk.look(party=None)
    if sent:
        desk.say(f"Sent to {party}.")
    if read and desk.picture.live and not brief:
        await desk.perform(lambda person: messages.acknowledge(person, read))


async def message(desk: Desk) -> None:
    if agent := await _agent(desk, "Message"):
        await converse(desk, agent.name, brief=True)


async def message_many(desk: Desk) -> None:
    agents = [member.agent for member in desk.picture.crew.live]
    groups: dict[str, list[str]] = {EVERYONE: [agent.name for agent in agents]}
    for agent in agents:
        for group in agent.groups:
            groups.setdefault(f"#{group}", []).append(agent.name)
    choices = [Choice(address, address, listing(names, 4)) for address, names in groups.items()]
    if choice := choices[0] if len(choices) == 1 else await desk.pick("Message", choices):
        await converse(desk, choice.value, brief=False)


async def redirect(desk: Desk) -> None:
    if (agent := await _agent(desk, "Redirect")) and await desk.ask(
        f"Redirect {agent.name}",
        "redirect",
        lambda person, text: send(person, agent.name, text, redirect=True),
        advice="Its next tool call is refused, with your words as the reason",
    ):
        desk.say(f"Redirected {agent.name}. It is {reach(agent)}.")


async def pause(desk: Desk) -> None:
    if agent := await _agent(desk, "Pause"):
        await desk.perform(lambda person: (steering.resume if agent.control else steering.pause)(person, agent.name))
        desk.say(f"Resumed {agent.name}." if agent.control else f"Paused {agent.name}. It is {reach(agent)}.")


async def pause_all(desk: Desk) -> None:
    """It resumes only when nobody is left to pause, and never lifts a stop."""
    controls = {member.agent.name: member.agent.control for member in desk.picture.crew.members if member.agent.live}
    if None in controls.values():
        paused = await desk.perform(lambda person: steering.pause(person, EVERYONE))
        desk.say(f"Paused {counted(len(paused), 'agent')}.")
        return
    names = [member.agent.name for member in desk.picture.crew.members if member.agent.control == "paused"]
    if names:
        await desk.perform(lambda person: person.commit(lambda tx: [steering.resume(tx, name) for name in names]))
    desk.say(f"Resumed {counted(len(names), 'agent')}." if names else "No agent is there to pause.")


async def stop(desk: Desk) -> None:
    effect = f"Its tools are refused and its task is released. {desk.keymap.label('pause')} lets it go on."
    if (agent := await _agent(desk, "Stop")) and await desk.confirm(f"Stop {agent.name}", effect):
        await desk.perform(lambda person: steering.stop(person, agent.name))
        desk.say(f"Stopped {agent.name}. It is {reach(agent)}.")


async def comment(desk: Desk) -> None:
    sheet, row, card = desk.screen.diff.sheet, desk.screen.diff.current, desk.card()
    if not sheet or not row or sheet.task_id != card.id:
        raise NotFoundError("The diff has no line to comment on.")
    if not ((owner := desk.picture.crew.find(card.owner)) and owner.agent.presence != "ended"):
        raise ConflictError(f"The owner of #{card.id} is gone, so nobody would read a comment.")
    line = f":{row.new}" if row.new else f", removed line {row.old}" if row.old else ""
    place, hunk = f"{sheet.diff.files[row.file].path}{line}", sheet.excerpt(row)
    if await desk.ask(
        f"Comment to {card.owner} on {place}",
        "send",
        lambda person, text: send(person, card.owner, f"On {place} in #{card.id}: {text}\n\n{hunk}".strip()),
        context=row.text.strip() if row.kind != "file" else "",
        advice="The path, the line and its hunk go with it",
    ):
        desk.say(f"Sent to {card.owner}.")
