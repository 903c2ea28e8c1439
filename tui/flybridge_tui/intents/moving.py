"""Keys that move the focus and the cursor."""

from flybridge_tui.controller import Controller
from flybridge_tui.state.view import EVENTS_PER_PAGE


def tasks(controller: Controller) -> None:
    controller.screen.go_to(controller.screen.tasks)


def agents(controller: Controller) -> None:
    controller.screen.go_to(controller.screen.agents)


def complexity(controller: Controller) -> None:
    controller.screen.go_to(controller.screen.complexity)


def timeline(controller: Controller) -> None:
    controller.screen.go_to(controller.screen.timeline)


def diff(controller: Controller) -> None:
    controller.screen.go_to(controller.screen.diff)


def next_panel(controller: Controller, direction: int = 1) -> None:
    panels = controller.screen.panels
    controller.screen.go_to(panels[(panels.index(controller.screen.current) + direction) % len(panels)])


def previous_panel(controller: Controller) -> None:
    next_panel(controller, -1)


def zoom(controller: Controller) -> None:
    controller.screen.zoom()


def down(controller: Controller, steps: int = 1) -> None:
    panel = controller.screen.current
    panel.move(steps)
    controller.screen.link(panel)
    if panel is controller.screen.timeline and panel.cursor < panel.room:
        controller.look(
            event_count=controller.view.event_count + EVENTS_PER_PAGE * (controller.picture.view == controller.view)
        )


def up(controller: Controller) -> None:
    down(controller, -1)


def page_down(controller: Controller) -> None:
    down(controller, controller.screen.current.room)


def page_up(controller: Controller) -> None:
    down(controller, -controller.screen.current.room)


def top(controller: Controller) -> None:
    down(controller, -controller.screen.current.count())


def bottom(controller: Controller) -> None:
    down(controller, controller.screen.current.count())


def fold(controller: Controller) -> None:
    controller.look(folded=controller.view.folded ^ {controller.card().id})


def left(controller: Controller, direction: int = -1) -> None:
    screen = controller.screen
    if screen.current is screen.tasks and screen.tasks.count():
        _fold_or_climb(controller, direction)
    else:
        screen.current.sideways(direction)
    screen.link(screen.current)


def right(controller: Controller) -> None:
    left(controller, 1)


def _fold_or_climb(controller: Controller, direction: int) -> None:
    panel = controller.screen.tasks
    task_tree, task_id = panel.picture.task_tree, panel.key_at(panel.cursor)
    is_open = panel.cursor + 1 < panel.count() and task_tree.above.get(panel.key_at(panel.cursor + 1)) == task_id
    if direction > 0:
        controller.look(folded=controller.view.folded - {task_id})
    elif is_open:
        controller.look(folded=controller.view.folded | {task_id})
    elif task_id in task_tree.above:
        panel.move_to(task_tree.rows[task_tree.above[task_id]])


def side_by_side(controller: Controller) -> None:
    controller.screen.diff.toggle_sides()


def next_hunk(controller: Controller, direction: int = 1, *, by_file: bool = False) -> None:
    diff(controller)
    controller.screen.diff.jump(direction, by_file=by_file)


def previous_hunk(controller: Controller) -> None:
    next_hunk(controller, -1)


def next_file(controller: Controller) -> None:
    next_hunk(controller, by_file=True)


def previous_file(controller: Controller) -> None:
    next_hunk(controller, -1, by_file=True)
