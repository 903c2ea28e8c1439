"""The overview's screen: the queue of all projects, the list of projects, and the agents of the selected project."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from flybridge.model.wording import one_line
from flybridge_tui.dashboard.keys import IN_OVERVIEW, KEYS, Keymap
from flybridge_tui.dashboard.panels import bars, overview
from flybridge_tui.dashboard.panels.bars import Bar, Part
from flybridge_tui.dashboard.panels.diff import DiffPanel
from flybridge_tui.dashboard.panels.overview import NUMBERED, NeedsList, ProjectAgents, ProjectList
from flybridge_tui.dashboard.panels.rows import Rows
from flybridge_tui.dashboard.screens.main_screen import MainScreen
from flybridge_tui.dashboard.state.glance import Row
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.queue import Item
from flybridge_tui.dashboard.state.review.diff_rows import DiffRows

_BORDERS, _BARS = 2, 2
_LEAST_AGENTS = 3


class OverviewScreen(MainScreen, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(KEYS[name].default, f"app.press('{name}')", id=name, priority=True) for name in IN_OVERVIEW),
        *(Binding(str(number), f"app.press('{number}')", priority=True) for number in range(1, NUMBERED + 1)),
        Binding("d,delete", "app.press('forget')", priority=True),
    ]

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._keymap = keymap
        self._header, self._footer = Bar(id="header"), Bar(id="footer")
        self.needs, self.projects, self.agents = NeedsList(), ProjectList(), ProjectAgents()
        self.diff = DiffPanel(keymap)
        self.diff.can_focus = self.diff.display = False
        self.came_from = ""  # the project that `back` returns to
        self._trouble = ""
        self._covered_rows, self._diff_below_queue = 0, False  # see `cover`
        self._diff_rows: DiffRows | None = None

    def compose(self) -> ComposeResult:
        yield from (self._header, self.needs, self.projects, self.agents, self.diff, self._footer)

    def on_resize(self) -> None:
        self._arrange()

    def on_rows_clicked(self, event: Rows.Clicked) -> None:
        self.move(0)
        if event.rows is self.projects and event.twice:
            self.post_message(Bar.Pressed("details"))

    def show(self, rows: list[Row], items: list[Item], trouble: str) -> None:
        self._trouble = trouble
        self.needs.show(items, rows)
        self.projects.show(rows)
        self.agents.show(self.projects.rows[self.projects.cursor :])
        self._arrange()

    def show_diff(self, picture: Picture, diff_rows: DiffRows | None) -> None:
        self.diff.show(picture)
        if diff_rows is not self._diff_rows:
            self._diff_rows = diff_rows
            if diff_rows:
                self.diff.show_diff_rows(diff_rows)
            else:
                self.diff.clear()

    def move(self, steps: int) -> None:
        self.projects.move(steps)
        self.agents.show(self.projects.rows[self.projects.cursor :])
        self._show_bars()

    def point_at(self, board: Path | None) -> None:
        """Put the cursor on the project with that board folder, if it is listed."""
        if (place := self.projects.index_of(board)) is not None:
            self.move(place - self.projects.cursor)

    def cover(self, rows: int, with_diff: bool) -> None:
        """Make room for the queue, which covers `rows` rows below the header.

        `with_diff` shows the diff in the rest.
        """
        self._covered_rows, self._diff_below_queue = rows, with_diff
        self._arrange()

    def _arrange(self) -> None:
        covered, with_diff = self._covered_rows, self._diff_below_queue
        room = self.app.size.height - _BARS - covered
        needs = 0
        if not covered:
            needs = _BORDERS + max(1, min(len(self.needs.items), NUMBERED, room // 3))
        projects = _BORDERS + 1 + max(len(self.projects.rows), 3)
        has_agents = room - needs - projects >= _BORDERS + _LEAST_AGENTS and bool(self.projects.rows)
        self._header.styles.margin = (0, 0, covered, 0)
        self.needs.styles.height = needs
        self.projects.styles.height = projects if has_agents else "1fr"
        self.needs.display, self.diff.display = not covered, with_diff and room > _BORDERS
        self.projects.display = not with_diff and room > _BORDERS + 1
        self.agents.display = has_agents and not with_diff
        if self.projects.display:
            self.set_focus(self.projects)
        self._show_bars()

    def _show_bars(self) -> None:
        keymap, row = self._keymap, self.projects.current
        self._header.show(*overview.header(self.projects.rows, self.needs.items, keymap))
        trouble = self._trouble
        if not trouble and row and not self.agents.display:
            trouble = row.trouble
        remark = self.remark(trouble)
        if self._covered_rows:  # the queue shows its own keys
            self._footer.show(remark, [])
        else:
            self._footer.show(remark or self._key_hints(), bars.hints(("help", "quit"), keymap, spare=False))

    def _key_hints(self) -> list[Part]:
        """Return the footer's hints for the keys that apply at the moment."""
        keymap, row = self._keymap, self.projects.current
        hints = []
        if waiting := min(len(self.needs.items), NUMBERED):
            digits = f"1-{waiting}" if waiting > 1 else "1"
            hints.append(("next_need", digits, "answer"))
        if row and row.project.missing:
            is_d_taken = any("d" in keymap.keys[name] for name in IN_OVERVIEW)
            key = "delete" if is_d_taken else "d"
            hints.append(("forget", key, "take off the list"))
        if row and row.glance:
            hints.append(("details", keymap.label("details"), "open"))
        if self.came_from:
            hints.append(("back", keymap.label("back"), f"back to {one_line(self.came_from, 30)}"))
        return [
            Part([(label, "bold accent"), (f" {words}", "muted")], name, spare=True) for name, label, words in hints
        ]
