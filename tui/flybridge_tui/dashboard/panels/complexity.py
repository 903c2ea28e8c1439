"""What the selected work was predicted to take and has really taken, beside the other tasks or agents."""

from itertools import pairwise

from flybridge.model import amounts
from flybridge.model.complexity import LEVELS, THRESHOLDS, Level, assess, level_of
from flybridge.model.evidence import Changes
from flybridge.model.task import Task
from flybridge.model.wording import counted, duration
from flybridge_tui.dashboard.drawing import effort, glyphs
from flybridge_tui.dashboard.drawing.line import Line, bar, fit, spread, styled, wrapped
from flybridge_tui.dashboard.panels.panel import Panel
from flybridge_tui.dashboard.state.cards import Sums
from flybridge_tui.dashboard.state.diff_rows import DiffRows
from flybridge_tui.dashboard.state.view import WHOLE_TREE

_MEASURES = {"description_length": "text", "dependencies_count": "deps", "notes_length": "notes"}
_UNKNOWN: Line = [("unknown", "faint")]
_MOST_SPENDERS = 6


class ComplexityPanel(Panel):
    TITLE = "Complexity"
    HINTS = ("message", "details", "edit_task", "workflow")
    HAS_CURSOR = False
    _page: tuple[Line, ...] = ()
    _diff_rows: DiffRows | None = None

    def count(self) -> int:
        return len(self._page)

    def row(self, index: int, width: int) -> Line:
        return self._page[index]

    def show_diff_rows(self, diff_rows: DiffRows) -> None:
        if diff_rows.subject != WHOLE_TREE:
            self._diff_rows = diff_rows
            self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        picture, width_inside = self.picture, min(width - 2, 64)
        own = self._of_selection(width_inside)
        others = []
        if not picture.task or picture.task.observed:
            others = self._of_agents(width_inside)
        if not others and picture.cards.sums(None).tasks:
            others = self._of_workflow(width_inside)
        gap = max(1, min(height, 20) - len(own) - len(others))  # so the table stays put from task to task
        self._page = (*own, *[[] for _ in range(gap)], *others)
        return super().draw(width, height)

    def _of_selection(self, width: int) -> list[Line]:
        task, subject = self.picture.task, self.picture.subject
        if isinstance(subject, str):
            return [[(subject, "bold"), (", its own work", "muted")], *self._measurements(None, width)]
        if task is None:
            return [[("No task is selected.", "muted")]]
        number = (f"#{task.id} ", "muted")
        if task.todo:
            words = f"What it takes is measured with #{task.parent_task_id}."
            return [[number, ("To-do", "bold")], *wrapped(words, width, "muted")]
        if task.observed:
            return [[number, ("Observed", "bold"), (", so not predicted", "muted")], *self._measurements(task, width)]
        complexity = assess(task)
        lines = [[number, (_words(complexity.level), f"bold {glyphs.LEVELS[complexity.level]}")]]
        lines += [_gauge(name, value, width) for name, value in complexity.metrics.items()]
        if task.started_at:
            lines += self._measurements(task, width)
        return [*lines, [], *wrapped(" ".join(complexity.recommendations), width, "muted")]

    def _measurements(self, task: Task | None, width: int) -> list[Line]:
        """Return the time, changes, tokens and cost of a task with its subtasks or, given None, of the agent."""
        changes, spent = self._changes(), self.picture.effort
        rows: list[tuple[str, Line]] = []
        if task:
            time = duration(task.seconds(self.picture.now))
            if task.reworks:
                time += f", {counted(task.reworks, 'rework')}"
            label = "took" if task.finished_at else "so far"
            rows.append((label, styled(time)))
        size = ""
        if changes:
            files = len({file.path for file in changes.files})
            size = f"{counted(files, 'file')}, {counted(changes.lines, 'line')}"
            if changes.missing:
                size = f"≥{size}"
        rows.append(("changed", styled(size)))
        if spent:
            tokens = styled(effort.tokens(spent))
            if spent.tokens and spent.tokens.cache_read:
                tokens.append((f" + {amounts.short(spent.tokens.cache_read)} cached", "muted"))
            rows += [
                ("calls", styled(amounts.calls(spent, noun=False))),
                ("tokens", tokens),
                ("cost", styled(effort.cost(spent))),
                ("context", self._context_fill(width - 8)),
            ]
        else:
            reported = ""
            if task and task.tokens:
                reported = f"{amounts.short(task.tokens)} reported"
            rows += [("calls", []), ("tokens", styled(reported))]
        return [[(f"{label:8}", "muted"), *(value or _UNKNOWN)] for label, value in rows]

    def _changes(self) -> Changes | None:
        if not self._diff_rows or self._diff_rows.subject != self.picture.subject:
            return None
        changes = self._diff_rows.diff.changes
        return None if changes.unavailable else changes

    def _context_fill(self, width: int) -> Line:
        spent = self.picture.effort
        if not spent or not spent.context:
            return []
        if not spent.window or spent.context > spent.window:
            return styled(amounts.short(spent.context))
        [(share, role)] = effort.context(spent)
        if role != "warn":
            role = "accent"
        gauge = bar(spent.context / spent.window, min(10, width - 14), role)
        return [*gauge, (f" {share}", ""), (f" of {amounts.short(spent.window)}", "muted")]

    def _of_agents(self, width: int) -> list[Line]:
        """Return a table of the agents that have used the most tokens, each counted without its sub-agents."""
        agents = (node.agent for node in self.picture.agent_tree.nodes)
        spenders = [(one.effort.tokens.fresh, one) for one in agents if one.effort and one.effort.tokens]
        if not spenders:
            return []
        spenders.sort(key=lambda spender: -spender[0])
        name_cells = min(24, width // 3 + 2)
        lines = [spread([("by agent", "faint")], [("tokens    cost", "faint")], width)]
        for count, agent in spenders[:_MOST_SPENDERS]:
            role = "bold" if agent.name == self.picture.view.selection.agent else "muted"
            name = fit([(agent.name, role)], name_cells)
            share = bar(count / (spenders[0][0] or 1), max(1, width - name_cells - 16), "accent")
            figures = f"{effort.tokens(agent.effort):>6}{effort.cost(agent.effort) or '?':>8}"
            lines.append(spread([*name, (" ", ""), *share], [(figures, "muted")], width))
        return lines

    def _of_workflow(self, width: int) -> list[Line]:
        sums = {level: self.picture.cards.sums(self.picture.view.tasks.workflow, level) for level in LEVELS}
        most = max(1, *(own.tasks for own in sums.values()))
        head = spread([("predicted", "faint")], [("time lines redo", "faint")], width)
        return [head, *(_level_row(level, own, most, width) for level, own in sums.items())]


def _words(level: Level) -> str:
    return level.replace("_", " ").capitalize()


def _gauge(measure: str, value: int, width: int) -> Line:
    """Return a bar for one measure of complexity. It has a segment for each level, so its gaps are the thresholds."""
    bounds = (0, *THRESHOLDS[measure])
    following = next((bound for bound in bounds if bound > value), None)
    figures = f"{value:,}"
    if following:
        figures += f"/{following:,}"
    cells, role = max(1, (width - 6 - 12) // 3 - 1), glyphs.LEVELS[level_of(measure, value)]
    line = [(f"{_MEASURES[measure]:6}", "muted")]
    for low, high in pairwise(bounds):
        line += [*bar(max(0, value - low) / (high - low), cells, role), (" ", "")]
    return spread(line, [(figures, "")], width)


def _level_row(level: Level, sums: Sums, most: int, width: int) -> Line:
    """Return a level's row: how many tasks it has, and the mean time, lines and reworks of the completed ones."""
    actual = f"{'–':>4}{'–':>6}{'–':>5}"
    if done := sums.measured:
        time = duration(sums.seconds / done).replace(" min", "m").replace(" ", "")
        actual = f"{time:>4}{sums.lines // done:>6}{sums.reworks / done:>5.0%}"
    count = f" {sums.tasks:>{len(str(most))}}"
    share = bar(sums.tasks / most, max(1, width - 10 - len(count) - len(actual) - 1), glyphs.LEVELS[level])
    return spread([(f"{_words(level):10}", "muted"), *share, (count, "")], [(actual, "muted")], width)
