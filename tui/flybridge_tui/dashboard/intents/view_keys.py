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


async def open_details(controller: Controller) -> None:
    selection = controller.screen.selection
    event = controller.screen.timeline.event if controller.screen.current is controller.screen.timeline else None
    if event and event.task_id is None and event.type != MESSAGE:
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
    view, agents = controller.view, controller.screen.agents
    in_agents = controller.screen.current is agents
    if view.commit is not None:
        controller.look(commit=None)
    elif in_agents and agents.marked:
        agents.set_marks([])
    elif in_agents and agents.wanted != AgentFilter():
        filter_keys.narrow(controller, AgentFilter())
    elif controller.screen.zoomed:
        controller.screen.zoom()
    elif view.whole_tree:
        controller.look(whole_tree=False)
    else:
        agents.narrow(AgentFilter())
        as_opened = None if view.tasks.hide_finished is None else False
        controller.look(tasks=TaskFilter(view.tasks.workflow, hide_finished=as_opened), events="all")


async def search(controller: Controller) -> None:
    """The tree narrows as the person types."""
    from flybridge_tui.dashboard.screens.search import Search  # its text area would slow the first frame

    if controller.screen.current is controller.screen.agents:
        await filter_keys.search(controller)
        return
    before, advice = controller.view.tasks.text, "Words of a subject, description or summary, #7, or @owner"
    controller.screen.go_to(controller.screen.tasks)
    dialog = Search("Search", before, advice, lambda text: controller.narrow(text=text), controller.picture)
    kept = await controller.open(dialog)
    controller.narrow(text=before if kept is None else kept)


async def choose_filter(controller: Controller) -> None:
    if controller.screen.current is controller.screen.agents:
        await filter_keys.choose_filter(controller)
        return
    if controller.screen.current is controller.screen.timeline:
        labels = {"all": "Everything", "selected": "The selected task or agent"}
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
        hide = controller.view.tasks.hide_finished
        controller.narrow(hide_finished=not (controller.picture.task_tree.finished if hide is None else hide))


def toggle_critical_path(controller: Controller) -> None:
    controller.look(critical_path=not controller.view.critical_path)
    controller.say("◆ marks the longest chain of open tasks." if controller.view.critical_path else "")


async def choose_workflow(controller: Controller) -> None:
    def choice(workflow: Workflow | None) -> Choice[int | None]:
        key = workflow.id if workflow else None
        sums = controller.picture.cards.sums(key)
        progress = f"{workflow.mode if workflow else ''} {sums.finished:,}/{sums.tasks:,}"
        return Choice(key, workflow.name if workflow else "All workflows", progress)

    workflows = await asyncio.to_thread(lambda: controller.store.read().every(Workflow)[:-201:-1])
    if chosen := await controller.pick("Workflow", [choice(None), *map(choice, workflows)]):
        controller.narrow(workflow=chosen.value)


async def step_through_history(controller: Controller, direction: int) -> None:
    """From the event under the timeline's cursor, if there is one."""
    commit, event = controller.view.commit, controller.screen.timeline.event
    if commit is None and direction > 0:
        return

    def find() -> int | None:
        board = controller.store.read()
        if event and direction < 0 and (own := board.history.commit_of(event.seq)) != commit:
            return own
        newest = adjacent_commit(board, board.head().number + 1, -1)
        found = newest and adjacent_commit(board, commit or newest, direction)
        return None if found == newest else found

    if (found := await asyncio.to_thread(find)) or direction > 0:
        controller.screen.timeline.following = True
        controller.look(commit=found)
    else:
        controller.say("History starts here.")


def open_file(controller: Controller) -> None:
    panel, task = controller.screen.diff, None if controller.view.whole_tree else controller.picture.task
    if not (panel.diff_rows and (row := panel.current)):
        raise NotFoundError("The diff shows no file to open.")
    path = panel.diff_rows.diff.files[row.file].path
    own = (controller.store.folder.checkout_of(task) if task else controller.store.folder.root) / path
    file = own if own.exists() else controller.store.folder.root / path  # a merged worktree is gone
    open_in_editor(file, row.new or row.old or 1, partial(aside, controller.app))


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
    await controller.open(Reader("Keys", lambda _, width: help_page(controller.keymap, width), controller.picture))


def pass_to_app(controller: Controller, key: str) -> None:
    """For a key that does the same in every mode, when it comes from the command palette."""
    controller.screen.post_message(Bar.Pressed(key))
