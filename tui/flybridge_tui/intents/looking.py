"""Keys that change what is shown, and nothing on the board."""

import asyncio
import os
import shlex
import subprocess
from collections import Counter
from pathlib import Path
from typing import get_args

from textual.app import SuspendNotSupported

from flybridge.model.errors import InvalidError, NotFoundError
from flybridge.model.task import STATUSES
from flybridge.model.workflow import Workflow
from flybridge_tui.desk import Desk
from flybridge_tui.drawing.details import event_page, task_page
from flybridge_tui.drawing.help import help_page
from flybridge_tui.intents.steering import converse
from flybridge_tui.screens.dialog import Reader
from flybridge_tui.screens.picker import Choice
from flybridge_tui.state.story import MESSAGE, neighbour
from flybridge_tui.state.view import EventFilter, TaskFilter

_TAKE_A_LINE = ("vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "hx", "kak")  # as +N


async def details(desk: Desk) -> None:
    selection = desk.screen.selection
    event = desk.screen.timeline.event if desk.screen.current is desk.screen.timeline else None
    if event and event.task_id is None and event.type != MESSAGE:
        await desk.open(
            Reader(f"{event.actor} · {event.type}", lambda _, width: event_page(event, width), desk.picture)
        )
    elif selection.agent and (selection.by_agent or selection.task is None):
        await converse(desk, selection.agent, brief=False)
    else:
        title = f"Task #{desk.card().id}"
        desk.look()
        await desk.open(Reader(title, task_page, desk.picture))


def back(desk: Desk) -> None:
    view = desk.view
    if view.commit is not None:
        desk.look(commit=None)
    elif desk.screen.zoomed:
        desk.screen.zoom()
    else:
        desk.look(tasks=TaskFilter(view.tasks.workflow), events="all")


async def search(desk: Desk) -> None:
    """The tree narrows as the person types."""
    before = desk.drafts["Search"] = desk.view.tasks.text
    desk.screen.go_to(desk.screen.tasks)
    prompt = desk.prompt("Search", "keep", lambda _: asyncio.sleep(0))
    prompt.advice = "Words of a subject, description or summary, #7, or @owner"
    prompt.on_typing = lambda text: desk.filter(text=text.strip())
    prompt.takes_nothing = True
    kept = await desk.open(prompt)
    desk.filter(text=before if kept is None else kept)


async def filter(desk: Desk) -> None:
    if desk.screen.current is desk.screen.timeline:
        labels = {"all": "Everything", "selected": "The selected task or agent"}
        kinds = [Choice(kind, labels.get(kind, kind.capitalize())) for kind in get_args(EventFilter)]
        if kind := await desk.pick("Show in the timeline", kinds):
            desk.look(events=kind.value)
        return
    cards = desk.picture.cards.by_id.values()
    statuses, owners = Counter(card.status for card in cards), Counter(card.owner for card in cards if card.owner)
    choices: list[Choice[dict[str, str | None]]] = [
        Choice({"status": None, "owner": None}, "All tasks", f"{len(cards):,}"),
        Choice({"status": "ready"}, "ready", f"{sum(card.ready for card in cards):,}"),
    ]
    for status in STATUSES:
        if statuses[status]:
            choices.append(Choice({"status": status}, status.replace("_", " "), f"{statuses[status]:,}"))
    for owner, count in owners.most_common():
        choices.append(Choice({"owner": owner}, f"@{owner}", f"{count:,}"))
    if choice := await desk.pick("Show tasks", choices):
        desk.filter(**choice.value)


def finished(desk: Desk) -> None:
    if desk.screen.current is desk.screen.agents:
        desk.look(gone_agents=not desk.view.gone_agents)
    else:
        desk.filter(hide_finished=not desk.view.tasks.hide_finished)


def critical_path(desk: Desk) -> None:
    desk.look(critical_path=not desk.view.critical_path)
    desk.say("◆ marks the longest chain of open tasks." if desk.view.critical_path else "")


async def workflow(desk: Desk) -> None:
    def choice(workflow: Workflow | None) -> Choice[int | None]:
        key = workflow.id if workflow else None
        sums = desk.picture.cards.sums(key)
        progress = f"{workflow.mode if workflow else ''} {sums.finished:,}/{sums.tasks:,}"
        return Choice(key, workflow.name if workflow else "All workflows", progress)

    workflows = await asyncio.to_thread(lambda: desk.store.read().every(Workflow)[:-201:-1])
    if chosen := await desk.pick("Workflow", [choice(None), *map(choice, workflows)]):
        desk.filter(workflow=chosen.value)


async def earlier(desk: Desk, direction: int = -1) -> None:
    """From the event under the timeline's cursor, if there is one."""
    commit, event = desk.view.commit, desk.screen.timeline.event
    if commit is None and direction > 0:
        return

    def find() -> int | None:
        board = desk.store.read()
        if event and direction < 0 and (own := board.history.commit_of(event.seq)) != commit:
            return own
        newest = neighbour(board.history, board.index.head().number + 1, -1)
        found = newest and neighbour(board.history, commit or newest, direction)
        return None if found == newest else found

    if (found := await asyncio.to_thread(find)) or direction > 0:
        desk.screen.timeline.following = True
        desk.look(commit=found)
    else:
        desk.say("History starts here.")


async def later(desk: Desk) -> None:
    await earlier(desk, 1)


def open_file(desk: Desk) -> None:
    panel, task = desk.screen.diff, desk.picture.task
    if not (task and panel.sheet and (row := panel.current)):
        raise NotFoundError("The diff shows no file to open.")
    if not (editor := os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise InvalidError("Set $EDITOR to open files from here.")
    path = panel.sheet.diff.files[row.file].path
    own = desk.store.folder.checkout_of(task) / path
    file = own if own.exists() else desk.store.folder.root / path  # a merged worktree is gone
    try:
        command = shlex.split(editor, posix=os.name == "posix")
        line = [f"+{row.new or row.old or 1}"] if Path(command[0]).stem in _TAKE_A_LINE else []
        with desk.app.suspend():
            failure = _run([*command, *line, str(file)])
    except (ValueError, IndexError, SuspendNotSupported) as error:
        failure = str(error)
    if failure:
        raise InvalidError(f"{editor} could not be started: {failure}")


def _run(command: list[str]) -> str:
    """Why it did not start. An exception would leave the dashboard suspended."""
    try:
        subprocess.run(command, check=False)
    except OSError as error:
        return str(error.strerror)
    return ""


def theme(desk: Desk) -> None:
    desk.app.theme = "light" if desk.app.current_theme.dark else "dark"


def commands(desk: Desk) -> None:
    desk.app.action_command_palette()


async def help(desk: Desk) -> None:
    await desk.open(Reader("Keys", lambda _, width: help_page(desk.keymap, width), desk.picture))


def quit(desk: Desk) -> None:
    desk.app.exit()
