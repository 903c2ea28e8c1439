"""The agent topology: a chart from the top down while that fits, and an outline for a larger team."""

from rich.cells import cell_len

from flybridge.model.wording import counted
from flybridge_tui.drawing.line import Line, clip, fit, joined, spread, tinted, width_of, wrapped
from flybridge_tui.drawing.team import agents, chart
from flybridge_tui.panels.panel import Panel
from flybridge_tui.state.agent_tree import AgentNode
from flybridge_tui.state.view import Selection

_NODE_LINES = 3
_NARROWEST = 9  # cells of a node
_WORK_CELLS = 22  # in the outline, what an agent does comes before what it has spent


class AgentsPanel(Panel):
    TITLE = "Agents"
    HINTS = ("message", "redirect", "pause", "stop", "details", "terminal", "message_many", "pause_all")
    _chart: chart.Chart | None = None
    _name_cells = 0
    _spending_cells = 0

    @property
    def _agents(self) -> list[AgentNode]:
        return self.picture.agent_tree.nodes

    def count(self) -> int:
        return len(self._agents)

    def row_key(self, index: int) -> str:
        return self._agents[index].agent.name

    def index_of(self, key: object) -> int | None:
        """An agent that picks a name of its own is still the one that was selected."""
        known_as = [(node.agent.name, *node.agent.aliases) for node in self._agents]
        return next((index for index, names in enumerate(known_as) if key in names), None)

    def selection(self) -> Selection:
        if not self._agents:
            return Selection()
        node = self._agents[self.cursor]
        return Selection(node.task or node.last_task, node.agent.name, by_agent=True)

    def follow(self, selection: Selection) -> None:
        if (index := self.index_of(selection.agent)) is not None:
            self.move_to(index)

    def sideways(self, direction: int) -> None:
        """To the neighbour on the same level."""
        order = range(self.cursor + direction, self.count() if direction > 0 else -1, direction)
        level = (index for index in order if self._agents[index].depth == self._agents[self.cursor].depth)
        self.move_to(next(level, self.cursor))

    def shows_cursor(self) -> bool:
        return self.has_focus or self.picture.view.selection.agent == self.row_key(self.cursor)

    def facts(self) -> list[str]:
        folded = self.picture.agent_tree.folded
        return [f"{counted(folded, 'stale one')} folded away" if folded else ""]

    def body(self, width: int) -> list[Line]:
        depths = [node.depth for node in self._agents]
        fits = (max(depths) + 1) * (_NODE_LINES + 1) - 1 <= self.room
        narrowest = max(_NARROWEST, *(width_of(agents.name(node)) + 1 for node in self._agents))
        self._chart = chart.plan(depths, width, narrowest) if fits else None
        if self._chart:
            return self._chart.draw([self._label(index, self._chart.cells) for index in range(self.count())])
        widest = max(2 * node.depth + cell_len(node.agent.name) for node in self._agents)
        self._name_cells = min(widest + 6, width // 2)
        self._spending_cells = max(width_of(agents.spending(node.agent)) for node in self._agents)
        if width - self._name_cells - self._spending_cells < _WORK_CELLS:
            self._spending_cells = 0
        return super().body(width)

    def index_at(self, x: int, y: int) -> int | None:
        return self._chart.node_at(x, y // (_NODE_LINES + 1)) if self._chart else super().index_at(x, y)

    def row(self, index: int, width: int) -> Line:
        node = self._agents[index]
        trunk = "".join("  " if last else "│ " for last in node.last[:-1])
        guide = trunk + "".join("└─" if last else "├─" for last in node.last[-1:])
        spent = fit(agents.spending(node.agent), self._spending_cells)
        work = joined([agents.task(node), agents.doing(node, width - self._name_cells - width_of(spent) - 10)], " ")
        left = [*fit([(guide, "faint"), *agents.name(node)], self._name_cells), *work]
        groups = agents.groups(node.agent)
        roomy = width_of(left) + width_of(groups) + width_of(spent) + 6 <= width
        since = "".join(text for text, _ in agents.last_seen(node, self.picture.now))
        return spread(
            left,
            [*joined([groups if roomy else [], spent if self._spending_cells else []], " "), (f"{since:>4}", "faint")],
            width,
        )

    def below(self, width: int, height: int) -> list[Line]:
        if not self._agents:
            return []
        agent, words = self._agents[self.cursor].agent, 1 if height < 26 else 4
        said = agents.latest_messages(self.picture, agent, words, width)
        is_observed = any(node.agent.asked or node.agent.effort for node in self._agents)
        return [
            [("─" * width, "faint")],
            agents.profile(agent),
            *([agents.asked(agent), agents.measures(agent, width)] if is_observed else []),
            *((said or [[("no messages", "faint")]]) + [[]] * words)[:words],
            agents.message_traffic(self.picture, width),
            agents.budget_use(self.picture, width),
        ][: height // 2]

    def when_empty(self, width: int) -> list[Line]:
        advice = "An agent of a connected host appears here at its first step."
        return [[], [("No agents at work.", "bold")], [], *wrapped(advice, width, "muted")]

    def _label(self, index: int, cells: int) -> list[Line]:
        node = self._agents[index]
        name = clip(agents.name(node), cells - 1)
        if index == self.cursor and self.shows_cursor():
            name = tinted([("▌", "accent"), *name], "cursor" if self.has_focus else "linked")
        brief = joined([agents.task(node), agents.last_seen(node, self.picture.now)], " ")
        spent = agents.spending(node.agent)
        with_spending = joined([agents.task(node), spent], " ") if spent else []
        wordings = (joined([brief, spent, agents.groups(node.agent)], " "), with_spending, spent, spent[:1])
        facts = next((line for line in wordings if line and width_of(line) < cells), brief)
        return [name, agents.doing(node, cells), facts]
