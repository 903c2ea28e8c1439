"""The main screen: five panels, together or as tabs, and the selection that links them."""

from collections.abc import Callable
from itertools import chain
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message

from flybridge_tui.dashboard.keys import HINTS_FOR_OBSERVED, KEYS, Keymap
from flybridge_tui.dashboard.panels import bars
from flybridge_tui.dashboard.panels.agents import AgentsPanel
from flybridge_tui.dashboard.panels.bars import Bar, Part
from flybridge_tui.dashboard.panels.complexity import ComplexityPanel
from flybridge_tui.dashboard.panels.diff import DiffPanel
from flybridge_tui.dashboard.panels.panel import Panel
from flybridge_tui.dashboard.panels.rows import Rows
from flybridge_tui.dashboard.panels.tasks import TasksPanel
from flybridge_tui.dashboard.panels.timeline import TimelinePanel
from flybridge_tui.dashboard.screens.main_screen import MainScreen
from flybridge_tui.dashboard.state.finished_tasks import is_over
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.view import Selection

WIDE, TALL = 140, 40  # from this size on, all five panels are shown
_ROOM_FOR_FILES = 120  # columns from which the Diff panel, as a tab, lists its files without being zoomed
_FOR_DECLARED_TASKS = ("approve", "reject", "run", "edit_task")
_KEYS_OF_A_REVIEW = 9  # they come first in the Diff panel's footer

Banner = Callable[[Picture], str]  # a line above the footer


class BoardScreen(MainScreen, inherit_bindings=False):
    # With priority, keys take effect in the order typed, however fast they come.
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key.default, f"app.press('{key.name}')", id=key.name, priority=True) for key in KEYS.values()),
        Binding("ctrl+p", "app.press('commands')", priority=True),  # as in every Textual app
    ]

    class Selected(Message):
        """The selection may have changed."""

    def __init__(self, project: str, banner: Banner | None, keymap: Keymap, first: Picture) -> None:
        super().__init__()
        self._project, self._banner, self._keymap = project, banner, keymap
        self.tasks, self.agents = TasksPanel(keymap), AgentsPanel(keymap)
        self.complexity = ComplexityPanel(keymap)
        self.timeline, self.diff = TimelinePanel(keymap), DiffPanel(keymap)
        self.panels: tuple[Panel, ...] = (self.tasks, self.agents, self.complexity, self.timeline, self.diff)
        self._halves = (Horizontal(*self.panels[:3], id="upper"), Horizontal(*self.panels[3:], id="lower"))
        self._header, self._tabs, self._footer = Bar(id="header"), Bar(id="tabs"), Bar(id="footer")
        self._notice = Bar(id="banner")
        self._notice.display = banner is not None
        self.current: Panel = self.tasks
        self._selecting_panel: Panel = self.tasks  # the panel in which the person last selected something
        self.zoomed = False
        self._covered_rows, self._diff_below_queue = 0, False  # see `cover`
        self.picture, self._first_picture = Picture(), first
        self._pending_selection: Selection | None = None
        self._elsewhere = 0

    def compose(self) -> ComposeResult:
        yield from (self._header, self._tabs, *self._halves, self._notice, self._footer)

    def on_mount(self) -> None:
        if self._is_small():
            self.go_to(self._first_panel())
        else:
            self.go_to(self.tasks)

    def _first_panel(self) -> Panel:
        """Return the first of Tasks, Agents and Timeline that has anything to show."""
        picture = self._first_picture
        filled = (
            (self.tasks, picture.cards.by_id),
            (self.agents, picture.agent_tree.nodes),
            (self.timeline, picture.events),
        )
        return next((panel for panel, content in filled if content), self.tasks)

    def _is_small(self) -> bool:
        return self.app.size.width < WIDE or self.app.size.height < TALL

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        is_other = event.widget is self.focused and event.widget is not self.current
        if isinstance(event.widget, Panel) and is_other and not self._covered_rows:
            self.go_to(event.widget)

    def on_rows_clicked(self, event: Rows.Clicked) -> None:
        if isinstance(event.rows, Panel):
            self.go_to(event.rows)
            if event.twice:
                self.post_message(Bar.Pressed("details"))

    def show(self, picture: Picture) -> None:
        first_tasks = not self.picture.task_tree.ids and picture.task_tree.ids
        self.picture = picture
        for panel in self.panels:
            panel.show(picture)
        if first_tasks and self._selecting_panel is self.tasks:
            self.tasks.follow(Selection(_first_task_to_select(picture)))
            self.link(self.tasks)
        if self._selecting_panel is self.tasks and self.selection.agent != self.agents.selection().agent:
            self.agents.follow(self.selection)  # the selected task has a new owner
        if self._pending_selection and self._pending_selection.task in picture.task_tree.rows:
            self.select(self._pending_selection)
        self.set_class(not picture.live, "replay")
        self._show_bars()

    @property
    def selection(self) -> Selection:
        """Return the selected task and agent.

        They are read from the cursors, so they are right before the next picture.
        """
        chooser = self.diff if self.points_at_a_line else self._selecting_panel
        return chooser.selection() or self.tasks.selection()

    @property
    def points_at_a_line(self) -> bool:
        """True while the cursor is in the diff of the whole tree, where each line may be another task's."""
        return self.current is self.diff and self.diff.selection() is not None and not self._covered_rows

    def link(self, panel: Panel) -> None:
        """Make the other panels follow the selection of `panel`, in which the person has moved."""
        if (selection := panel.selection()) is not None:
            self._selecting_panel = panel
            for other in self.panels:
                if other is not panel:
                    other.follow(selection)
        self.post_message(self.Selected())

    def select_when_shown(self, selection: Selection) -> None:
        """Select a task later, as soon as a picture has a row for it."""
        self._pending_selection = selection

    def select(self, selection: Selection) -> None:
        self._pending_selection = None
        for panel in self.panels:
            panel.follow(selection)
        if self._is_shown_in_tasks(selection):
            self.link(self.tasks)
        else:
            self.link(self.agents)

    def _is_shown_in_tasks(self, selection: Selection) -> bool:
        """True if the cursor in Tasks is on the task, or on the piece of work that hides it.

        A sub-agent's task that is hidden so is better shown by its agent.
        """
        shown = self.tasks.selection()
        if shown.task == selection.task:
            return True
        is_other_agent = selection.agent != shown.agent and self.picture.agent_tree.find(selection.agent)
        return selection.task in shown.parts and not is_other_agent

    def go_to(self, panel: Panel) -> None:
        self.current = panel
        self._arrange()
        self.set_focus(panel)
        self.link(panel)

    def zoom(self) -> None:
        self.zoomed = not self.zoomed
        self._arrange()

    def cover(self, rows: int, with_diff: bool) -> None:
        """Make room for the queue, which covers `rows` rows below the header.

        `with_diff` shows the diff in the rest.
        """
        if (rows, with_diff) != (self._covered_rows, self._diff_below_queue):
            self._covered_rows, self._diff_below_queue = rows, with_diff
            self._arrange()
            if not rows:
                self.set_focus(self.current)

    def show_elsewhere(self, count: int) -> None:
        """Show in the header how many queue items wait in other projects."""
        if count != self._elsewhere:
            self._elsewhere = count
            self._show_bars()

    def _arrange(self) -> None:
        rows, with_diff = self._covered_rows, self._diff_below_queue
        shown = self.diff if with_diff else self.current
        single = with_diff or self.zoomed or self._is_small()
        self.set_class(single, "single")
        self.diff.has_the_screen = not rows and (self.zoomed or (single and self.app.size.width >= _ROOM_FOR_FILES))
        self.diff.redraw()  # zooming a tab changes no size
        self._tabs.display = single and not rows
        gap = rows if single else 0  # a single panel moves down, to stay in sight below the queue
        self._header.styles.margin = (0, 0, gap, 0)
        for half, panels in zip(self._halves, (self.panels[:3], self.panels[3:]), strict=True):
            half.display = not single or (shown in panels and rows < self.app.size.height - 4)
            for panel in panels:
                panel.display = not single or panel is shown
        self._show_bars()

    def show_keys(self) -> None:
        """Bring the footer up to date, since the Diff panel's keys depend on its cursor."""
        self._show_bars()

    def _show_bars(self) -> None:
        picture, keymap = self.picture, self._keymap
        self._header.show(*bars.header(picture, self._project, keymap, self._elsewhere))
        self._tabs.show(
            bars.tabs([panel.TITLE for panel in self.panels], self.current.TITLE, keymap), bars.last_sent(picture)
        )
        words = self.current.hints()
        names = tuple(words)
        is_observed = isinstance(picture.subject, str) or bool(picture.task and picture.task.observed)
        if is_observed:
            names = tuple(name for name in names if name not in _FOR_DECLARED_TASKS)
            words |= HINTS_FOR_OBSERVED
        if is_observed and self.current in (self.tasks, self.complexity):
            names = (*names[:2], *HINTS_FOR_OBSERVED, *names[2:])
        elif is_observed and self.current is self.diff:
            names = (*names[:_KEYS_OF_A_REVIEW], *HINTS_FOR_OBSERVED, *names[_KEYS_OF_A_REVIEW:])
        if not picture.live:
            reading = (name for name in names if not KEYS[name].writes)
            names = tuple(dict.fromkeys(("earlier", "later", "back", *reading)))
        always: tuple[str, ...] = ("help", "quit")
        if self._covered_rows:  # the queue shows its own keys
            names, always = (), ()
        left = self.remark(picture.trouble) or bars.hints(names, keymap, spare=True, own_words=words)
        self._footer.show(left, bars.hints(always, keymap, spare=False))
        if self._banner:
            self._notice.show([Part([(self._banner(picture), "bold violet")])])


def _first_task_to_select(picture: Picture) -> int:
    """Return the id of the topmost task that runs, or else of the latest that waits for the person.

    Without either it is the topmost that is ready or open, or else the one that finished last.
    """
    cards = [picture.cards.by_id[task_id] for task_id in picture.task_tree.ids]
    running = (card for card in cards if card.status == "in_progress")
    latest_first = sorted(cards, key=lambda card: card.finished_at or 0, reverse=True)
    to_judge = (card for card in latest_first if card.status == "in_review" or card.awaits_merge or card.has_open_lines)
    ready = (card for card in cards if card.ready)
    still_open = (card for card in cards if not is_over(card))
    return next((card for card in chain(running, to_judge, ready, still_open) if not card.todo), latest_first[0]).id
