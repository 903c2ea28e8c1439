"""The agent topology: who spawned whom, below those that need the person."""

from collections.abc import Hashable
from typing import NamedTuple

from textual.message import Message

from flybridge.model.wording import counted
from flybridge_tui.dashboard.drawing.line import Line, as_many_as_fit, fit, width_of, wrapped
from flybridge_tui.dashboard.drawing.team import agents, outline
from flybridge_tui.dashboard.keys import Keymap
from flybridge_tui.dashboard.panels.panel import Panel
from flybridge_tui.dashboard.state.agent_rows import AgentFilter, AgentRow, AgentRows, lay_out
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.view import Selection

_MOST_MESSAGES = 4
_TALL = 26  # lines, from which a large team leaves room for all about the selected agent


class Departure(NamedTuple):
    """An agent left from under the cursor, which is now on another."""

    name: str
    time: float  # by the clock that stamps each key


class AgentsPanel(Panel):
    """It keeps its own filter, folds and marks, so a key typed ahead finds the rows that the last one left."""

    TITLE = "Agents"
    HINTS = (
        *("message", "redirect", "pause", "stop", "mark", "search", "filter"),
        *("details", "fold", "mark_all", "terminal", "message_many", "pause_all"),
    )

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(keymap)
        self.wanted = AgentFilter()
        self.marked: list[str] = []  # one that has left stays marked, or its key would fall to the cursor's agent
        self.departure: Departure | None = None
        self._folded: set[str] = set()
        self._folded_before: set[str] = set()  # the filter, which has folds of its own
        self._layout = AgentRows([])
        self._columns: tuple[int, outline.Columns] | None = None  # with the width that they are for

    # The rows

    @property
    def _current(self) -> AgentRow | None:
        return self._layout.rows[self.cursor] if self._layout.rows else None

    def count(self) -> int:
        return len(self._layout.rows)

    def pinned(self) -> int:
        return self._layout.pinned

    def row_key(self, index: int) -> tuple[str, bool]:
        row = self._layout.rows[index]
        return row.name, row.pinned

    def index_of(self, key: Hashable) -> int | None:
        """By a row's key, or the first row of a name."""
        name, pinned = key if isinstance(key, tuple) else (key, True)
        name = self._present_name(str(name))
        own = [index for index, row in enumerate(self._layout.rows) if row.name == name]
        return own[0 if pinned else -1] if own else None

    def _present_name(self, name: str) -> str:
        """An agent that picks a name of its own is still the one that was selected, marked or folded."""
        if self.picture.agent_tree.find(name):
            return name
        return next((node.agent.name for node in self.picture.agent_tree.nodes if name in node.agent.aliases), name)

    def show(self, picture: Picture) -> None:
        before, pinned, self.picture = self._current, self.pinned(), picture
        was_in_sight = self.cursor < pinned or self.top <= self.cursor < self.top + self.room
        self.marked = list(dict.fromkeys(map(self._present_name, self.marked)))
        self._folded = set(map(self._present_name, self._folded))
        kept = self._present_name(before.name) if before else None
        self._lay_out(kept, is_pinned=bool(before and before.pinned))
        if before and (now := self._current):
            if now.name != kept:
                self.departure = Departure(before.name, Message().time)
            elif self.has_focus and was_in_sight and (now.pinned != before.pinned or self.pinned() > pinned):
                self.move_to(self.cursor)  # so it stays in sight
        self.redraw()

    def _lay_out(self, kept: str | None, *, is_pinned: bool = False) -> None:
        with self.keeping_place():
            self._layout = lay_out(self.picture, self.wanted, self._folded, kept, kept_is_pinned=is_pinned)
        self._columns = None

    # What the person does

    def move(self, steps: int) -> None:
        self.departure = None
        super().move(steps)

    def selection(self) -> Selection:
        if not (row := self._current):
            return Selection()
        return Selection(row.node.task or row.node.last_task, row.name, by_agent=True)

    def follow(self, selection: Selection) -> None:
        """An agent that is filtered out or folded away gets a row while it is selected."""
        if selection.agent is None:
            return
        name = self._present_name(selection.agent)
        if self.index_of(name) is None and self.picture.agent_tree.find(name):
            self._lay_out(name)
        if (index := self.index_of(name)) is not None:
            self.departure = None
            self.move_to(self.cursor if self._current and self._current.name == name else index)

    def narrow(self, wanted: AgentFilter) -> None:
        """What is found is unfolded, and the cursor goes to the first unless its own agent passes."""
        if wanted == self.wanted:
            return
        if self.wanted == AgentFilter():
            self._folded_before = self._folded
        before, self.wanted, is_whole = self._current, wanted, wanted == AgentFilter()
        self._folded = self._folded_before if is_whole else set()
        self._lay_out(before.name if before and is_whole else None, is_pinned=bool(before and before.pinned))
        stays = before and before.name in self._layout.passing
        first = next((index for index, row in enumerate(self._layout.rows) if row.passes), 0)
        self.move_to(self.cursor if stays else first)

    def fold(self) -> None:
        if (row := self._current) and (row.name in self._folded or self._is_open(row)):
            self._folded ^= {row.name}
            self._lay_out(row.name, is_pinned=row.pinned)
            self.move_to(self.cursor)

    def sideways(self, direction: int) -> None:
        """Right unfolds. Left folds, or else goes to the parent."""
        if not (row := self._current):
            return
        if row.name in self._folded if direction > 0 else self._is_open(row) and row.name not in self._folded:
            self.fold()
        elif direction < 0 and (parent := self.index_of((row.node.agent.parent, False))) is not None:
            self.move(parent - self.cursor)

    def _is_open(self, row: AgentRow) -> bool:
        return any(other.node.agent.parent == row.name and not other.pinned for other in self._layout.rows)

    def mark(self) -> None:
        if row := self._current:
            others = [name for name in self.marked if name != row.name]
            self.set_marks(others if row.name in self.marked else [*others, row.name])

    def mark_all(self) -> None:
        """Those that have a row and pass the filter. If all of them are marked, they are unmarked."""
        shown = dict.fromkeys(row.name for row in self._layout.rows if row.passes)
        others = [name for name in self.marked if name not in shown]
        self.set_marks(others if shown.keys() <= set(self.marked) else [*others, *shown])

    def set_marks(self, names: list[str]) -> None:
        self.marked = names
        self.redraw()

    # Drawing

    def shows_cursor(self) -> bool:
        return self.has_focus or bool(self._current and self.picture.view.selection.agent == self._current.name)

    def facts(self) -> list[str]:
        wanted, layout, stale = self.wanted, self._layout, self.picture.agent_tree.folded
        return [
            f"{len(layout.passing)} found" if wanted != AgentFilter() else "",
            f"“{wanted.text}”" if wanted.text else "",
            "need you" if wanted.needs_you else wanted.state or "",
            f"#{wanted.group}" if wanted.group else wanted.host or "",
            f"{counted(stale, 'stale one')} folded away" if stale else "",
        ]

    def above(self, width: int, height: int) -> list[Line]:
        layout, back, lines = self._layout, self.keymap.label("back"), []
        if self.wanted != AgentFilter():
            waiting = f"{layout.hidden_needs} of them need{'s' * (layout.hidden_needs == 1)} you"
            parts = [
                [(f"{layout.hidden} hidden", "muted")],
                [(waiting, "bold warn")] if layout.hidden_needs else [],
                [] if self.marked else [(back, "accent"), (" shows all", "muted")],
            ]
            lines.append(as_many_as_fit(parts, width))
        if self.marked:
            unseen = len(set(self.marked) - {row.name for row in layout.rows})
            parts = [
                [(f"✔ {len(self.marked)} marked", "bold accent")],
                [(f"{unseen} not shown", "warn")] if unseen else [],
                [(back, "accent"), (" unmarks", "muted")],
            ]
            lines.append(as_many_as_fit(parts, width))
        return lines

    def divider(self, width: int) -> Line:
        more = self._layout.unpinned_needs
        words = [(f"+{more} more need{'s' * (more == 1)} you ", "bold warn")] if more else []
        return [*words, ("┄" * (width - width_of(words)), "faint")]

    def row(self, index: int, width: int) -> Line:
        row = self._layout.rows[index]
        mark = fit([("✔", "bold accent")] if row.name in self.marked else [], 2) if self.marked else []
        width -= width_of(mark)
        if not self._columns or self._columns[0] != width:
            self._columns = width, outline.columns(self._layout.rows, width)
        return [*mark, *outline.line(row, self._columns[1], self.picture, width)]

    def below(self, width: int, height: int) -> list[Line]:
        """About the selected agent, and the team. A large team leaves it fewer lines."""
        if not (row := self._current):
            return []
        agent, nodes = row.node.agent, self.picture.agent_tree.nodes
        is_observed = any(node.agent.asked or node.agent.effort for node in nodes)
        own = [[("─" * width, "faint")], agents.profile(agent)]
        own += [agents.asked(agent), agents.measures(agent, width)] if is_observed else []
        team = [agents.message_traffic(self.picture, width), agents.budget_use(self.picture, width)]
        free = height - self.pinned() - bool(self.pinned())
        spare = free - len(nodes) - len(own) - len(team)
        words = _MOST_MESSAGES if height >= _TALL else max(1, min(spare - 1, _MOST_MESSAGES))
        said = (agents.latest_messages(self.picture, agent, words, width) or [[("no messages", "faint")]]) + [
            []
        ] * words
        lines = [*own, *said[:words], *team] if spare > 0 or height >= _TALL else [*[*own, *said][:3], team[-1]]
        return lines[: max(0, min(free - 5, free * 2 // 3))]

    def when_empty(self, width: int) -> list[Line]:
        if self.picture.agent_tree.nodes:
            return [[], *wrapped("No agent passes the filter.", width, "muted")]
        advice = "An agent of a connected host appears here at its first step."
        return [[], [("No agents at work.", "bold")], [], *wrapped(advice, width, "muted")]
