"""The Agents panel: the agents that need the person, above the tree of who spawned whom."""

from collections.abc import Hashable
from typing import NamedTuple

from textual.message import Message

from flybridge.model.wording import counted
from flybridge_tui.dashboard.drawing.glyphs import need_you
from flybridge_tui.dashboard.drawing.line import Line, as_many_as_fit, fit, width_of, wrapped
from flybridge_tui.dashboard.drawing.team import agents, outline
from flybridge_tui.dashboard.keys import Keymap
from flybridge_tui.dashboard.panels.panel import Panel
from flybridge_tui.dashboard.state.agent_rows import AgentFilter, AgentRow, AgentRows, lay_out
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.view import Selection

_MOST_MESSAGES = 4
_TALL = 26  # from this height on, the selected agent's details are shown in full however large the team is


class Departure(NamedTuple):
    """The agent under the cursor has left the list, so the cursor is on another."""

    name: str
    time: float  # by the clock that stamps each key


class AgentsPanel(Panel):
    """The Agents panel. It keeps its own filter, folds and marks, and updates them before the next key is read."""

    TITLE = "Agents"
    HINTS = (
        *("message", "redirect", "pause", "stop", "mark", "search", "filter"),
        *("details", "fold", "mark_all", "terminal", "message_many", "pause_all"),
    )

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(keymap)
        self.wanted = AgentFilter()
        # An agent that has left stays marked. Otherwise a key meant for it would act on the agent under the cursor.
        self.marked: list[str] = []
        self.departure: Departure | None = None
        self._folded: set[str] = set()
        self._folded_before: set[str] = set()  # the folds to restore when the filter is cleared
        self._layout = AgentRows([])
        self._columns: tuple[int, outline.Columns] | None = None  # cached, with the width that they were made for

    # The rows

    @property
    def _current(self) -> AgentRow | None:
        if not self._layout.rows:
            return None
        return self._layout.rows[self.cursor]

    def count(self) -> int:
        return len(self._layout.rows)

    def pinned(self) -> int:
        return self._layout.pinned

    def row_key(self, index: int) -> tuple[str, bool]:
        row = self._layout.rows[index]
        return row.name, row.pinned

    def index_of(self, key: Hashable) -> int | None:
        """Return the index of the row with this key. Given a bare name, return that agent's first row."""
        name, pinned = key if isinstance(key, tuple) else (key, True)
        name = self._present_name(str(name))
        own = [index for index, row in enumerate(self._layout.rows) if row.name == name]
        if not own:
            return None
        return own[0] if pinned else own[-1]

    def _present_name(self, name: str) -> str:
        """Return an agent's current name, so that it stays selected, marked or folded after it renames itself."""
        if self.picture.agent_tree.find(name):
            return name
        return next((node.agent.name for node in self.picture.agent_tree.nodes if name in node.agent.aliases), name)

    def show(self, picture: Picture) -> None:
        before, pinned, self.picture = self._current, self.pinned(), picture
        was_in_sight = self.cursor < pinned or self.top <= self.cursor < self.top + self.room
        self.marked = list(dict.fromkeys(map(self._present_name, self.marked)))
        self._folded = set(map(self._present_name, self._folded))
        kept = self._present_name(before.name) if before else None
        self._lay_out(kept)
        if before and (now := self._current):
            if now.name != kept:
                self.departure = Departure(before.name, Message().time)
            elif self.has_focus and was_in_sight and (now.pinned != before.pinned or self.pinned() > pinned):
                self.move_to(self.cursor)  # so it stays in sight
        self.redraw()

    def _lay_out(self, kept: str | None) -> None:
        """Lay the rows out again. The agent `kept` gets a row whatever the filter and the folds say."""
        with self.keeping_place():
            self._layout = lay_out(self.picture, self.wanted, self._folded, kept)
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
        """Move the cursor to the selected agent. If it is filtered out or folded away, it gets a row meanwhile."""
        if selection.agent is None:
            return
        name = self._present_name(selection.agent)
        if self.index_of(name) is None and self.picture.agent_tree.find(name):
            self._lay_out(name)
        if (index := self.index_of(name)) is not None:
            self.departure = None
            if self._current and self._current.name == name:
                index = self.cursor  # it may be on the heading of a pinned agent's sub-agents
            self.move_to(index)

    def narrow(self, wanted: AgentFilter) -> None:
        """Apply a filter, and unfold what it finds.

        The cursor goes to the first match, unless its own agent matches.
        """
        if wanted == self.wanted:
            return
        if self.wanted == AgentFilter():
            self._folded_before = self._folded
        before, self.wanted = self._current, wanted
        kept = None
        if wanted == AgentFilter():
            self._folded = self._folded_before
            if before:
                kept = before.name
        else:
            self._folded = set()
        self._lay_out(kept)
        if before and before.name in self._layout.passing:
            self.move_to(self.cursor)
        else:
            self.move_to(next((index for index, row in enumerate(self._layout.rows) if row.passes), 0))

    def fold(self) -> None:
        if (row := self._current) and (row.name in self._folded or self._shows_children(row)):
            self._folded ^= {row.name}
            self._lay_out(row.name)
            self.move_to(self.cursor)

    def sideways(self, direction: int) -> None:
        """Unfold the agent on a move right.

        On a move left fold it or, if there is nothing to fold, go to its parent.
        """
        if not (row := self._current):
            return
        is_folded = row.name in self._folded
        if direction > 0:
            if is_folded:
                self.fold()
        elif self._shows_children(row) and not is_folded:
            self.fold()
        elif (parent := self.index_of((row.node.agent.parent, False))) is not None:
            self.move(parent - self.cursor)

    def _shows_children(self, row: AgentRow) -> bool:
        return any(other.node.agent.parent == row.name and not other.pinned for other in self._layout.rows)

    def mark(self) -> None:
        if not (row := self._current):
            return
        if row.name in self.marked:
            self.set_marks([name for name in self.marked if name != row.name])
        else:
            self.set_marks([*self.marked, row.name])

    def mark_all(self) -> None:
        """Mark every agent that has a row and passes the filter. If all of those are marked, unmark them."""
        shown = dict.fromkeys(row.name for row in self._layout.rows if row.passes)
        others = [name for name in self.marked if name not in shown]
        if shown.keys() <= set(self.marked):
            self.set_marks(others)
        else:
            self.set_marks([*others, *shown])

    def set_marks(self, names: list[str]) -> None:
        self.marked = names
        self.redraw()

    # Drawing

    def shows_cursor(self) -> bool:
        return self.has_focus or bool(self._current and self.picture.view.selection.agent == self._current.name)

    def facts(self) -> list[str]:
        wanted, facts = self.wanted, []
        if wanted != AgentFilter():
            facts.append(f"{len(self._layout.passing)} found")
        if wanted.text:
            facts.append(f"“{wanted.text}”")
        if wanted.needs_you:
            facts.append("need you")
        elif wanted.state:
            facts.append(wanted.state)
        if wanted.group:
            facts.append(f"#{wanted.group}")
        elif wanted.host:
            facts.append(wanted.host)
        if stale := self.picture.agent_tree.folded:
            facts.append(f"{counted(stale, 'stale one')} folded away")
        return facts

    def above(self, width: int, height: int) -> list[Line]:
        layout, back, lines = self._layout, self.keymap.label("back"), []
        if self.wanted != AgentFilter():
            parts = [[(f"{layout.hidden} hidden", "muted")]]
            if layout.hidden_needs:
                parts.append([(f"{layout.hidden_needs} of them {need_you(layout.hidden_needs)}", "bold warn")])
            if not self.marked:
                parts.append([(back, "accent"), (" shows all", "muted")])
            lines.append(as_many_as_fit(parts, width))
        if self.marked:
            parts = [[(f"✔ {len(self.marked)} marked", "bold accent")]]
            if unseen := set(self.marked) - {row.name for row in layout.rows}:
                parts.append([(f"{len(unseen)} not shown", "warn")])
            parts.append([(back, "accent"), (" unmarks", "muted")])
            lines.append(as_many_as_fit(parts, width))
        return lines

    def divider(self, width: int) -> Line:
        words = []
        if more := self._layout.unpinned_needs:
            words = [(f"+{more} more {need_you(more)} ", "bold warn")]
        return [*words, ("┄" * (width - width_of(words)), "faint")]

    def row(self, index: int, width: int) -> Line:
        row = self._layout.rows[index]
        mark = []
        if row.name in self.marked:
            mark = fit([("✔", "bold accent")], 2)
        elif self.marked:
            mark = fit([], 2)
        width -= width_of(mark)
        if not self._columns or self._columns[0] != width:
            self._columns = width, outline.columns(self._layout.rows, width)
        return [*mark, *outline.line(row, self._columns[1], self.picture, width)]

    def below(self, width: int, height: int) -> list[Line]:
        """Return the details of the selected agent and of the team. The larger the team, the fewer lines they get."""
        if not (row := self._current):
            return []
        agent, nodes = row.node.agent, self.picture.agent_tree.nodes
        is_observed = any(node.agent.asked or node.agent.effort for node in nodes)
        own = [[("─" * width, "faint")], agents.profile(agent)]
        if is_observed:
            own += [agents.asked(agent), agents.measures(agent, width)]
        team = [agents.message_traffic(self.picture, width), agents.budget_use(self.picture, width)]
        free = height
        if self.pinned():
            free -= self.pinned() + 1  # with the divider
        spare = free - len(nodes) - len(own) - len(team)
        count = _MOST_MESSAGES
        if height < _TALL:
            count = max(1, min(spare - 1, _MOST_MESSAGES))
        messages = agents.latest_messages(self.picture, agent, count, width) or [[("no messages", "faint")]]
        messages += [[]] * count
        lines = [*own, *messages[:count], *team]
        if spare <= 0 and height < _TALL:
            lines = [*(own + messages)[:3], team[-1]]
        return lines[: max(0, min(free - 5, free * 2 // 3))]

    def when_empty(self, width: int) -> list[Line]:
        if self.picture.agent_tree.nodes:
            return [[], *wrapped("No agent passes the filter.", width, "muted")]
        advice = "An agent of a connected host appears here at its first step."
        return [[], [("No agents at work.", "bold")], [], *wrapped(advice, width, "muted")]
