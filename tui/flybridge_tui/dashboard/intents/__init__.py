"""What each key in keys.py does. `INTENTS` maps a key's name to its function."""

from collections.abc import Awaitable, Callable
from functools import partial

from flybridge.model.errors import ConflictError
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.intents import (
    control_keys,
    digest_keys,
    finding_keys,
    focus_keys,
    line_keys,
    mark_keys,
    plan_keys,
    prompt_keys,
    queue_keys,
    rule_keys,
    run_keys,
    verdict_keys,
    view_keys,
)
from flybridge_tui.dashboard.intents.review import comment_keys, drop_keys, reading_keys, routing
from flybridge_tui.dashboard.keys import KEYS
from flybridge_tui.dashboard.state.guard import REPEAT_SECONDS

_ACT_ON_MARKED_AGENTS = ("message", "redirect", "pause", "stop")
_ACT_ON_SELECTION = (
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
    """Run the function of the named key, unless replay forbids it or the key was meant for something that has gone."""
    if KEYS[key].writes and controller.view.commit is not None:
        raise ConflictError(f"Replay is read-only. Press {controller.keymap.label('back')} to return to live.")
    if KEYS[key].writes and key != "next_need" and not controller.guard.admits():
        return  # it was meant for the queue, which has just closed
    screen = controller.screen
    if screen.current is screen.diff and (in_diff := routing.intent_for(controller, key)):
        await _run(controller, in_diff)
        return
    if key in _ACT_ON_SELECTION or (key in _ACT_ON_MARKED_AGENTS and not mark_keys.marked(controller)):
        _refuse_if_agent_just_left(controller)
    await _run(controller, INTENTS[key])


async def _run(controller: Controller, intent: Callable[[Controller], Awaitable[None] | None]) -> None:
    controller.order.presses += 1
    if waiting := intent(controller):
        await waiting
    if controller.screen.current is controller.screen.diff:
        controller.screen.show_keys()


def _refuse_if_agent_just_left(controller: Controller) -> None:
    """Raise if the agent under the cursor left the list just before the key was pressed.

    The key would otherwise act on the agent that took its place.
    """
    left = controller.screen.agents.departure
    if left and controller.screen.selection.by_agent and controller.guard.pressed_at < left.time + REPEAT_SECONDS:
        raise ConflictError(f"{left.name} has just left the list, so that key did nothing.")


INTENTS: dict[str, Callable[[Controller], Awaitable[None] | None]] = {
    "tasks": partial(focus_keys.go_to_panel, name="tasks"),
    "agents": partial(focus_keys.go_to_panel, name="agents"),
    "complexity": partial(focus_keys.go_to_panel, name="complexity"),
    "timeline": partial(focus_keys.go_to_panel, name="timeline"),
    "diff": partial(focus_keys.go_to_panel, name="diff"),
    "next_panel": partial(focus_keys.step_through_panels, direction=1),
    "previous_panel": partial(focus_keys.step_through_panels, direction=-1),
    "down": partial(focus_keys.move, steps=1),
    "up": partial(focus_keys.move, steps=-1),
    "right": partial(focus_keys.move_sideways, direction=1),
    "left": partial(focus_keys.move_sideways, direction=-1),
    "page_down": partial(focus_keys.turn_page, direction=1),
    "page_up": partial(focus_keys.turn_page, direction=-1),
    "bottom": partial(focus_keys.move_to_end, direction=1),
    "top": partial(focus_keys.move_to_end, direction=-1),
    "zoom": focus_keys.zoom,
    "fold": focus_keys.fold,
    "side_by_side": focus_keys.toggle_sides,
    "next_hunk": partial(focus_keys.jump_in_diff, direction=1, by_file=False),
    "previous_hunk": partial(focus_keys.jump_in_diff, direction=-1, by_file=False),
    "next_file": partial(focus_keys.jump_in_diff, direction=1, by_file=True),
    "previous_file": partial(focus_keys.jump_in_diff, direction=-1, by_file=True),
    "run": run_keys.run,
    "message": control_keys.message,
    "message_many": control_keys.message_many,
    "redirect": control_keys.redirect,
    "rules": rule_keys.show,
    "pause": control_keys.pause,
    "pause_all": control_keys.pause_all,
    "stop": control_keys.stop,
    "mark": mark_keys.mark,
    "mark_all": mark_keys.mark_all,
    "comment": comment_keys.comment,
    "drop": drop_keys.drop,
    "previous_match": partial(reading_keys.go_to_match, direction=-1),
    "next_need": queue_keys.next_need,
    "terminal": prompt_keys.terminal,
    "approve": verdict_keys.approve,
    "reject": finding_keys.send_back,
    "reopen": verdict_keys.reopen,
    "commit": line_keys.commit,
    "undo": line_keys.undo,
    "whole_tree": line_keys.toggle_whole_tree,
    "add_task": plan_keys.add_task,
    "edit_task": plan_keys.edit_task,
    "restore": plan_keys.restore,
    "import_tasks": plan_keys.import_tasks,
    "details": view_keys.open_details,
    "back": view_keys.go_back,
    "search": view_keys.search,
    "filter": view_keys.choose_filter,
    "finished": view_keys.toggle_finished,
    "critical_path": view_keys.toggle_critical_path,
    "catch_up": digest_keys.catch_up,
    "workflow": view_keys.choose_workflow,
    "later": partial(view_keys.step_through_history, direction=1),
    "earlier": partial(view_keys.step_through_history, direction=-1),
    "open_file": view_keys.open_file,
    "commands": partial(view_keys.choose_command, press=press),
    "help": view_keys.show_help,
    **{key: partial(view_keys.pass_to_app, key=key) for key in ("projects", "theme", "quit")},
}
