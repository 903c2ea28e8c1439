"""Keys that change what is shown, and nothing on the board."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import get_args

from flybridge.model.errors import NotFoundError
from flybridge.model.task import STATUSES
from flybridge.model.workflow import Workflow
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.drawing.details import event_page, task_page
from flybridge_tui.dashboard.drawing.help import help_page
from flybridge_tui.dashboard.intents import filter_keys
from flybridge_tui.dashboard.intents.control_keys import open_agent
from flybridge_tui.dashboard.keys import SECTIONS
from flybridge_tui.dashboard.panels.bars import Bar
from flybridge_tui.dashboard.screens.aside import aside
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.screens.reader import Reader
from flybridge_tui.dashboard.state.agent_rows import AgentFilter
from flybridge_tui.dashboard.state.timeline import MESSAGE, adjacent_commit
from flybridge_tui.dashboard.state.view import EventFilter, TaskFilter
from flybridge_tui.terminal.editor import open_in_editor

_MOST_WORKFLOWS = 200


async def open_details(controller: Controller) -> None:
    """Open the page of the selected event, agent or task."""
    selection = controller.screen.selection
    event = None
    if controller.screen.current is controller.screen.timeline:
        event = controller.screen.timeline.event
    if event and event.type != MESSAGE and (event.task_id is None or "repeats" in event.data):
        await controller.open(
            Reader(f"{event.actor} · {event.type}", lambda _, width: event_page(event, width), controller.picture)
        )
    elif selection.agent and (selection.by_agent or selection.task is None):
        await open_agent(controller, selection.agent)
    else:
        title = f"Task #{controller.card().id}"
        controller.look()
        await controller.open(Reader(title, task_page, controller.picture))


def go_back(controller: Controller) -> None:
    """Take one step back: leave replay, or else clear the marks, the agent filter, the zoom or the other filters."""
    view, agents = controller.view, controller.screen.agents
    in_agents = controller.screen.current is agents
    if view.commit is not None:
        controller.look(commit=None)
    elif in_agents and agents.marked:
        agents.set_marks([])
    elif controller.screen.current is controller.screen.tasks and controller.screen.tasks.marked:
        controller.screen.tasks.set_marks([])
    elif in_agents and agents.wanted != AgentFilter():
        filter_keys.narrow(controller, AgentFilter())
    elif controller.screen.zoomed:
        controller.screen.zoom()
    elif view.whole_tree:
        controller.look(whole_tree=False)
    else:
        agents.narrow(AgentFilter())
        hide_finished = view.tasks.hide_finished
        if hide_finished is not None:  # None means that the person never chose
            hide_finished = False
        controller.look(tasks=TaskFilter(view.tasks.workflow, hide_finished=hide_finished), events="milestones")


async def search(controller: Controller) -> None:
    """Open the search box for tasks, or for agents in the Agents panel. The panel narrows as the person types."""
    from flybridge_tui.dashboard.screens.search import Search  # its text area would slow the first frame

    if controller.screen.current is controller.screen.agents:
        await filter_keys.search(controller)
        return
    before, advice = controller.view.tasks.text, "Words of a subject, description or summary, #7, or @owner"
    controller.screen.go_to(controller.screen.tasks)
    dialog = Search("Search", before, advice, lambda text: controller.narrow(text=text), controller.picture)
    kept = await controller.open(dialog)
    if kept is None:  # the search was cancelled
        kept = before
    controller.narrow(text=kept)


async def choose_filter(controller: Controller) -> None:
    if controller.screen.current is controller.screen.agents:
        await filter_keys.choose_filter(controller)
        return
    if controller.screen.current is controller.screen.timeline:
        labels = {
            "all": "Everything",
            "selected": "The selected task or agent",
            "progress": "Milestones that agents logged",
        }
        kinds = [Choice(kind, labels.get(kind, kind.capitalize())) for kind in get_args(EventFilter)]
        if kind := await controller.pick("Show in the timeline", kinds):
            controller.look(events=kind.value)
        return
    cards = controller.picture.cards.by_id.values()
    statuses, owners = Counter(card.status for card in cards), Counter(card.owner for card in cards if card.owner)
    choices: list[Choice[dict[str, str | bool | None]]] = [
        Choice({"status": None, "owner": None, "hide_finished": False}, "All tasks", f"{len(cards):,}"),
        Choice({"status": "ready"}, "ready", f"{sum(card.ready for card in cards):,}"),
    ]
    for status in STATUSES:
        if statuses[status]:
            choices.append(Choice({"status": status}, status.replace("_", " "), f"{statuses[status]:,}"))
    for owner, count in owners.most_common():
        choices.append(Choice({"owner": owner}, f"@{owner}", f"{count:,}"))
    if choice := await controller.pick("Show tasks", choices):
        controller.narrow(**choice.value)


def toggle_finished(controller: Controller) -> None:
    if controller.screen.current is controller.screen.agents:
        controller.look(gone_agents=not controller.view.gone_agents)
    else:
        is_hidden = controller.view.tasks.hide_finished
        if is_hidden is None:
            is_hidden = bool(controller.picture.task_tree.finished)
        controller.narrow(hide_finished=not is_hidden)


def toggle_critical_path(controller: Controller) -> None:
    controller.look(critical_path=not controller.view.critical_path)
    if controller.view.critical_path:
        controller.say("◆ marks the longest chain of open tasks.")
    else:
        controller.say("")


async def choose_workflow(controller: Controller) -> None:
    def choice(workflow_id: int | None, name: str, mode: str) -> Choice[int | None]:
        sums = controller.picture.cards.sums(workflow_id)
        return Choice(workflow_id, name, f"{mode} {sums.finished:,}/{sums.tasks:,}")

    workflows = await asyncio.to_thread(lambda: controller.store.read().every(Workflow)[-_MOST_WORKFLOWS:])
    choices = [choice(None, "All workflows", "")]
    choices += [choice(workflow.id, workflow.name, workflow.mode) for workflow in reversed(workflows)]
    if chosen := await controller.pick("Workflow", choices):
        controller.narrow(workflow=chosen.value)


async def step_through_history(controller: Controller, direction: int) -> None:
    """Move the replay one step earlier or later. Stepping past the newest commit returns to the live board.

    A step back starts from the event under the timeline's cursor, if there is one.
    """
    commit, event = controller.view.commit, controller.screen.timeline.event
    if commit is None and direction > 0:
        return

    def find() -> int | None:
        board = controller.store.read()
        if event and direction < 0:
            event_commit = board.history.commit_of(event.seq)
            if event_commit != commit:
                return event_commit
        newest = adjacent_commit(board, board.head().number + 1, -1)
        found = newest and adjacent_commit(board, commit or newest, direction)
        if found == newest:
            return None  # the live board
        return found

    if (found := await asyncio.to_thread(find)) or direction > 0:
        controller.screen.timeline.following = True
        controller.look(commit=found)
    else:
        controller.say("History starts here.")


def open_file(controller: Controller) -> None:
    """Open the diff's current line in the person's editor, in the task's worktree if that still has the file."""
    panel, folder = controller.screen.diff, controller.store.folder
    if not ((progress := panel.current_file) and (row := panel.current)):
        raise NotFoundError("The diff shows no file to open.")
    path = progress.file.path
    file, task = folder.root / path, controller.picture.task
    if task and not controller.view.whole_tree:
        in_checkout = folder.checkout_of(task) / path
        if in_checkout.exists():  # a merged worktree is gone
            file = in_checkout
    line = row.line
    if not line and row.hunk >= 0:
        line = progress.file.hunks[row.hunk].lines[0]
    open_in_editor(file, line.number if line else 1, partial(aside, controller.app))


async def choose_command(controller: Controller, press: Callable[[Controller, str], Awaitable[None]]) -> None:
    keys = (key for title, section in SECTIONS.items() if title != "Move" for key in section if key.name != "commands")
    commands = [Choice(key.name, key.help, controller.keymap.label(key.name)) for key in keys]
    themes = Choice("", "Choose a theme")
    if (command := await controller.pick("Commands", [*commands, themes])) is themes:
        await _choose_theme(controller)
    elif command:
        await press(controller, command.value)


async def _choose_theme(controller: Controller) -> None:
    themes = [Choice(name, name) for name in sorted(controller.app.available_themes)]
    if theme := await controller.pick("Theme", themes):
        controller.app.theme = theme.value


async def show_help(controller: Controller) -> None:
    keymap, panel = controller.keymap, controller.screen.current
    await controller.open(
        Reader("Keys", lambda _, width: help_page(keymap, panel.TITLE, panel.HINTS, width), controller.picture)
    )


def pass_to_app(controller: Controller, key: str) -> None:
    """Hand the app a key that it handles itself, such as "quit". This is how the command palette reaches those keys."""
    controller.screen.post_message(Bar.Pressed(key))
