"""Keys that move the focus and the cursor."""

from flybridge_tui.desk import Desk
from flybridge_tui.state.view import EVENTS_PER_PAGE


def tasks(desk: Desk) -> None:
    desk.screen.go_to(desk.screen.tasks)


def agents(desk: Desk) -> None:
    desk.screen.go_to(desk.screen.agents)


def complexity(desk: Desk) -> None:
    desk.screen.go_to(desk.screen.complexity)


def timeline(desk: Desk) -> None:
    desk.screen.go_to(desk.screen.timeline)


def diff(desk: Desk) -> None:
    desk.screen.go_to(desk.screen.diff)


def next_panel(desk: Desk, direction: int = 1) -> None:
    panels = desk.screen.panels
    desk.screen.go_to(panels[(panels.index(desk.screen.current) + direction) % len(panels)])


def previous_panel(desk: Desk) -> None:
    next_panel(desk, -1)


def zoom(desk: Desk) -> None:
    desk.screen.zoom()


def down(desk: Desk, steps: int = 1) -> None:
    panel = desk.screen.current
    panel.move(steps)
    desk.screen.link(panel)
    if panel is desk.screen.timeline and panel.cursor < panel.room:
        desk.look(event_count=desk.view.event_count + EVENTS_PER_PAGE * (desk.picture.view == desk.view))


def up(desk: Desk) -> None:
    down(desk, -1)


def page_down(desk: Desk) -> None:
    down(desk, desk.screen.current.room)


def page_up(desk: Desk) -> None:
    down(desk, -desk.screen.current.room)


def top(desk: Desk) -> None:
    down(desk, -desk.screen.current.count())


def bottom(desk: Desk) -> None:
    down(desk, desk.screen.current.count())


def fold(desk: Desk) -> None:
    desk.look(folded=desk.view.folded ^ {desk.card().id})


def left(desk: Desk, direction: int = -1) -> None:
    screen = desk.screen
    if screen.current is screen.tasks and screen.tasks.count():
        _fold_or_climb(desk, direction)
    else:
        screen.current.sideways(direction)
    screen.link(screen.current)


def right(desk: Desk) -> None:
    left(desk, 1)


def _fold_or_climb(desk: Desk, direction: int) -> None:
    panel = desk.screen.tasks
    forest, task_id = panel.picture.forest, panel.key_at(panel.cursor)
    is_open = panel.cursor + 1 < panel.count() and forest.above.get(panel.key_at(panel.cursor + 1)) == task_id
    if direction > 0:
        desk.look(folded=desk.view.folded - {task_id})
    elif is_open:
        desk.look(folded=desk.view.folded | {task_id})
    elif task_id in forest.above:
        panel.move_to(forest.rows[forest.above[task_id]])


def side_by_side(desk: Desk) -> None:
    desk.screen.diff.toggle_sides()


def next_hunk(desk: Desk, direction: int = 1, *, by_file: bool = False) -> None:
    diff(desk)
    desk.screen.diff.jump(direction, by_file=by_file)


def previous_hunk(desk: Desk) -> None:
    next_hunk(desk, -1)


def next_file(desk: Desk) -> None:
    next_hunk(desk, by_file=True)


def previous_file(desk: Desk) -> None:
    next_hunk(desk, -1, by_file=True)
