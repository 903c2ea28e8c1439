"""The three lists of the overview, and its header."""

from collections.abc import Hashable, Sequence

from textual import events
from textual.content import Content

from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing import effort, projects, queue
from flybridge_tui.dashboard.drawing.line import Line, wrapped
from flybridge_tui.dashboard.keys import Keymap
from flybridge_tui.dashboard.panels import bars
from flybridge_tui.dashboard.panels.bars import Bar, Part
from flybridge_tui.dashboard.panels.rows import Rows
from flybridge_tui.dashboard.state.glance import Row, spent_by
from flybridge_tui.dashboard.state.queue import Item, pressing

NUMBERED = 9


class _List(Rows):
    _title = ""

    def retitle(self, *parts: str) -> None:
        if (title := " · ".join(filter(None, parts))) != self._title:
            self._title, self.border_title = title, Content(one_line(title))
        self.redraw()

    def retitle_with_count(self, title: str, count: int) -> None:
        if count:
            self.retitle(title, f"{count:,}")
        else:
            self.retitle(title)


class NeedsList(_List, can_focus=False):
    HAS_CURSOR = False
    items: Sequence[Item] = ()
    _quiet = ""

    def show(self, items: Sequence[Item], rows: Sequence[Row]) -> None:
        self.items, self._quiet, self._columns = items, projects.all_quiet(rows), queue.columns(items)
        self.retitle(queue.title(items))

    def count(self) -> int:
        return len(self.items)

    def row(self, index: int, width: int) -> Line:
        number = f"{index + 1} " if index < NUMBERED else "  "
        return [(number, "bold accent"), *queue.row(self.items[index], self._columns, width - 2)]

    def when_empty(self, width: int) -> list[Line]:
        if not self._quiet:
            return []
        return [[(f"{self._quiet[:1].upper()}{self._quiet[1:]}.", "muted")]]

    def on_click(self, event: events.Click) -> None:
        if not self._grip and (spot := event.get_content_offset(self)):
            self.post_message(Bar.Pressed(str(self.top + spot.y + 1)))


class ProjectList(_List):
    rows: Sequence[Row] = ()
    _has_moved = False

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[Row]) -> None:
        """Show these projects.

        The cursor stays at the top until the person moves it, since boards load in any order.
        """
        with self.keeping_place():
            self.rows = rows
        if not self._has_moved:
            self.cursor = self.top = 0
        self.retitle_with_count("Projects", len(rows))

    def move_to(self, index: int) -> None:
        self._has_moved = True
        super().move_to(index)

    def count(self) -> int:
        return len(self.rows)

    def row_key(self, index: int) -> Hashable:
        return self.rows[index].project.folder.path

    def above(self, width: int, height: int) -> list[Line]:
        self._table = projects.Table(self.rows, width)
        return [self._table.heading()] if self.rows else []

    def row(self, index: int, width: int) -> Line:
        return self._table.line(index)

    def when_empty(self, width: int) -> list[Line]:
        advice = "No project yet. Run `flybridge init` in one. A board that you have is listed once it is next used."
        return wrapped(advice, width, "muted")


class ProjectAgents(_List, can_focus=False):
    """The agents of the selected project and, as room allows, of the projects below it."""

    HAS_CURSOR = False
    _rows: Sequence[Row] = ()
    _drawn: Sequence[Line] = ()

    def show(self, rows: Sequence[Row]) -> None:
        if [row.project for row in rows[:1]] != [row.project for row in self._rows[:1]]:
            self.top = 0
        self._rows = [*rows[:1], *(row for row in rows[1:] if row.agents)]
        if rows:
            self.retitle(rows[0].project.name, projects.place(rows[0].project))
        else:
            self.retitle()

    def draw(self, width: int, height: int) -> list[Line]:
        lines: list[Line] = []
        for row in self._rows:
            if lines and len(lines) + 3 > height:
                break
            agents = projects.agent_lines(row, width - 2)
            if lines:
                lines += [[], projects.heading(row.project), *agents][: height - len(lines)]
            else:  # the selected project's are all kept, and can be scrolled
                lines += agents
        self._drawn = lines
        return super().draw(width, height)

    def count(self) -> int:
        return len(self._drawn)

    def row(self, index: int, width: int) -> Line:
        return self._drawn[index]


def header(rows: Sequence[Row], items: Sequence[Item], keymap: Keymap) -> tuple[list[Part], list[Part]]:
    agents = [agent for row in rows for agent in row.agents]
    unread = sum(bool(row.trouble) and not row.project.missing for row in rows)
    gone = sum(bool(row.project.missing) for row in rows)
    left = [
        Part([("All projects", "bold")]),
        Part([(counted(len(agents), "agent"), "muted")]),
        *(part._replace(key="") for part in bars.phases(agents)),
        Part(effort.spent_today(spent_by(rows)), spare=True),
    ]
    if gone:
        left.append(Part([(f"{gone} gone", "warn")]))
    if unread:
        left.append(Part([(f"{unread} not read", "bold bad")]))
    counts = bars.queue_counts([item.need for item in items], keymap)
    if pressing(items):
        return left, counts
    return left, [Part([(projects.all_quiet(rows), "faint")], spare=True), *counts]
