"""What each key in keys.py does."""

from collections.abc import Awaitable, Callable
from functools import partial

from flybridge.model.errors import ConflictError
from flybridge_tui.controller import Controller
from flybridge_tui.intents import (
    answering,
    attending,
    catching_up,
    judging,
    lines,
    looking,
    marking,
    moving,
    planning,
    rules,
    running,
    steering,
)
from flybridge_tui.keys import KEYS
from flybridge_tui.state.guard import REPEAT_SECONDS

_FOR_THE_MARKED = ("message", "redirect", "pause", "stop")
_FOR_THE_SELECTION = (
    "mark",
    "details",
    "terminal",
    "approve",
    "reject",
    "reopen",
    "commit",
    "undo",
    "edit_task",
    "run",
)


async def press(controller: Controller, key: str) -> None:
    if KEYS[key].writes and controller.view.commit is not None:
        raise ConflictError(f"Replay is read-only. Press {controller.keymap.label('back')} to return to live.")
    if KEYS[key].writes and key != "next_need" and not controller.guard.admits():
        return  # it was meant for the queue, which has just closed
    if key in _FOR_THE_SELECTION or (key in _FOR_THE_MARKED and not marking.marked(controller)):
        _check_aim(controller)
    controller.order.presses += 1
    if waiting := INTENTS[key](controller):
        await waiting


def _check_aim(controller: Controller) -> None:
    """Refuses a key that was pressed for an agent which has just left from under the cursor."""
    left = controller.screen.agents.departure
    if left and controller.screen.selection.by_agent and controller.guard.pressed_at < left.time + REPEAT_SECONDS:
        raise ConflictError(f"{left.name} has just left the list, so that key did nothing.")


INTENTS: dict[str, Callable[[Controller], Awaitable[None] | None]] = {
    "tasks": partial(moving.go_to_panel, name="tasks"),
    "agents": partial(moving.go_to_panel, name="agents"),
    "complexity": partial(moving.go_to_panel, name="complexity"),
    "timeline": partial(moving.go_to_panel, name="timeline"),
    "diff": partial(moving.go_to_panel, name="diff"),
    "next_panel": partial(moving.step_through_panels, direction=1),
    "previous_panel": partial(moving.step_through_panels, direction=-1),
    "down": partial(moving.move, steps=1),
    "up": partial(moving.move, steps=-1),
    "right": partial(moving.move_sideways, direction=1),
    "left": partial(moving.move_sideways, direction=-1),
    "page_down": partial(moving.turn_page, direction=1),
    "page_up": partial(moving.turn_page, direction=-1),
    "bottom": partial(moving.move_to_end, direction=1),
    "top": partial(moving.move_to_end, direction=-1),
    "zoom": moving.zoom,
    "fold": moving.fold,
    "side_by_side": moving.toggle_sides,
    "next_hunk": partial(moving.jump_in_diff, direction=1, by_file=False),
    "previous_hunk": partial(moving.jump_in_diff, direction=-1, by_file=False),
    "next_file": partial(moving.jump_in_diff, direction=1, by_file=True),
    "previous_file": partial(moving.jump_in_diff, direction=-1, by_file=True),
    "run": running.run,
    "message": steering.message,
    "message_many": steering.message_many,
    "redirect": steering.redirect,
    "rules": rules.show,
    "pause": steering.pause,
    "pause_all": steering.pause_all,
    "stop": steering.stop,
    "mark": marking.mark,
    "mark_all": marking.mark_all,
    "comment": steering.comment,
    "next_need": attending.next_need,
    "terminal": answering.terminal,
    "approve": judging.approve,
    "reject": judging.reject,
    "reopen": judging.reopen,
    "commit": lines.commit,
    "undo": lines.undo,
    "whole_tree": lines.toggle_whole_tree,
    "add_task": planning.add_task,
    "edit_task": planning.edit_task,
    "restore": planning.restore,
    "import_tasks": planning.import_tasks,
    "details": looking.open_details,
    "back": looking.go_back,
    "search": looking.search,
    "filter": looking.choose_filter,
    "finished": looking.toggle_finished,
    "critical_path": looking.toggle_critical_path,
    "catch_up": catching_up.catch_up,
    "workflow": looking.choose_workflow,
    "later": partial(looking.step_through_history, direction=1),
    "earlier": partial(looking.step_through_history, direction=-1),
    "open_file": looking.open_file,
    "commands": partial(looking.choose_command, press=press),
    "help": looking.show_help,
    **{key: partial(looking.pass_to_app, key=key) for key in ("projects", "theme", "quit")},
}
