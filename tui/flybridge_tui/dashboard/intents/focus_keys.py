"""Keys that move the focus and the cursor."""

from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.state.view import EVENTS_PER_PAGE


def go_to_panel(controller: Controller, name: str) -> None:
    controller.screen.go_to(next(panel for panel in controller.screen.panels if panel.id == name))


def step_through_panels(controller: Controller, direction: int) -> None:
    panels = controller.screen.panels
    controller.screen.go_to(panels[(panels.index(controller.screen.current) + direction) % len(panels)])


def zoom(controller: Controller) -> None:
    controller.screen.zoom()


def move(controller: Controller, steps: int) -> None:
    """Move the cursor of the current panel. Near the top of the timeline, load another page of earlier events."""
    panel = controller.screen.current
    panel.move(steps)
    controller.screen.link(panel)
    if panel is controller.screen.timeline and panel.cursor < panel.room:
        event_count = controller.view.event_count
        if controller.picture.view == controller.view:  # otherwise the last request is still being read
            event_count += EVENTS_PER_PAGE
        controller.look(event_count=event_count)


def turn_page(controller: Controller, direction: int) -> None:
    move(controller, direction * controller.screen.current.room)


def move_to_end(controller: Controller, direction: int) -> None:
    move(controller, direction * controller.screen.current.count())


def fold(controller: Controller) -> None:
    if controller.screen.current is controller.screen.agents:
        controller.screen.agents.fold()
    else:
        controller.look(folded=controller.view.folded ^ {controller.card().id})


def move_sideways(controller: Controller, direction: int) -> None:
    screen = controller.screen
    if screen.current is screen.tasks and screen.tasks.count():
        _fold_or_climb(controller, direction)
    else:
        screen.current.sideways(direction)
    screen.link(screen.current)


def _fold_or_climb(controller: Controller, direction: int) -> None:
    """Unfold the selected task (right). Fold it, or go to its parent row if nothing is unfolded below it (left)."""
    panel = controller.screen.tasks
    task_tree, task_id = panel.picture.task_tree, panel.row_key(panel.cursor)
    is_folded = task_id in task_tree.hidden
    is_open = not is_folded and task_id in task_tree.above.values()
    if (direction > 0 and is_folded) or (direction < 0 and is_open):
        controller.look(folded=controller.view.folded ^ {task_id})
    elif direction < 0 and task_id in task_tree.above:
        panel.move_to(task_tree.rows[task_tree.above[task_id]])


def toggle_sides(controller: Controller) -> None:
    controller.screen.diff.toggle_sides()


def jump_in_diff(controller: Controller, direction: int, *, by_file: bool) -> None:
    screen = controller.screen
    if screen.current is not screen.diff:
        screen.go_to(screen.diff)
    screen.diff.jump(direction, by_file=by_file)
    screen.link(screen.diff)
