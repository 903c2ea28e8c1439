"""What the selected work was predicted to take and has really taken, beside the other tasks or agents."""

from itertools import pairwise

from flybridge.model import amounts
from flybridge.model.complexity import LEVELS, THRESHOLDS, Level, assess, level_of
from flybridge.model.evidence import Changes
from flybridge.model.task import Task
from flybridge.model.wording import counted, duration
from flybridge_tui.dashboard.drawing import effort, glyphs
from flybridge_tui.dashboard.drawing.line import Line, bar, fit, spread, wrapped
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
        is_declared = bool(picture.task and not picture.task.observed)
        others = [] if is_declared else self._of_agents(width_inside)
        if not others and picture.cards.sums(None).tasks:
            others = self._of_workflow(width_inside)
        gap = max(1, min(height, 20) - len(own) - len(others))  # so the table stays put from task to task
        self._page = (*own, *[[] for _ in range(gap)], *others)
        return super().draw(width, height)

    def _of_selection(self, width: int) -> list[Line]:
        task, subject = self.picture.task, self.picture.subject
        if isinstance(subject, str):
            return [[(subject, "bold"), (", its own work", "muted")], *self._taken(None, width)]
        if task is None:
            return [[("No task is selected.", "muted")]]
        number = (f"#{task.id} ", "muted")
        if task.todo:
            words = f"What it takes is measured with #{task.parent_task_id}."
            return [[number, ("To-do", "bold")], *wrapped(words, width, "muted")]
        if task.observed:
            return [[number, ("Observed", "bold"), (", so not predicted", "muted")], *self._taken(task, width)]
        complexity = assess(task)
        lines = [[number, (_words(complexity.level), f"bold {glyphs.LEVELS[complexity.level]}")]]
        lines += [_gauge(name, value, width) for name, value in complexity.metrics.items()]
        lines += self._taken(task, width) if task.started_at else []
        return [*lines, [], *wrapped(" ".join(complexity.recommendations), width, "muted")]

    def _taken(self, task: Task | None, width: int) -> list[Line]:
        """Of a task with its subtasks, or else of the selected agent."""
        changes, spent = self._changes(), self.picture.effort
        rows: list[tuple[str, Line]] = []
        if task:
            reworks = f", {counted(task.reworks, 'rework')}" if task.reworks else ""
            rows.append(
                ("took" if task.finished_at else "so far", _plain(duration(task.seconds(self.picture.now)) + reworks))
            )
        files = len({file.path for file in changes.files}) if changes else 0
        size = (
            f"{'≥' * bool(changes.missing)}{counted(files, 'file')}, {counted(changes.lines, 'line')}"
            if changes
            else ""
        )
        rows.append(("changed", _plain(size)))
        if spent:
            cached = spent.tokens.cache_read if spent.tokens else 0
            reread = [(f" + {amounts.short(cached)} cached", "muted")] if cached else []
            rows += [
                ("calls", _plain(amounts.calls(spent, noun=False))),
                ("tokens", [*_plain(effort.tokens(spent)), *reread]),
                ("cost", _plain(effort.cost(spent))),
                ("context", self._context_fill(width - 8)),
            ]
        else:
            reported = f"{amounts.short(task.tokens)} reported" if task and task.tokens else ""
            rows += [("calls", []), ("tokens", _plain(reported))]
        return [[(f"{label:8}", "muted"), *(value or _UNKNOWN)] for label, value in rows]

    def _changes(self) -> Changes | None:
        if not self._diff_rows or self._diff_rows.subject != self.picture.subject:
            return None
        return None if self._diff_rows.diff.changes.unavailable else self._diff_rows.diff.changes

    def _context_fill(self, width: int) -> Line:
        spent = self.picture.effort
        if not (spent and spent.context and spent.window and spent.context <= spent.window):
            return _plain(amounts.short(spent.context)) if spent and spent.context else []
        [(share, role)] = effort.context(spent)
        gauge = bar(spent.context / spent.window, min(10, width - 14), "warn" if role == "warn" else "accent")
        return [*gauge, (f" {share}", ""), (f" of {amounts.short(spent.window)}", "muted")]

    def _of_agents(self, width: int) -> list[Line]:
        """Those who have spent the most, each without its sub-agents."""
        agents = (node.agent for node in self.picture.agent_tree.nodes)
        spenders = [(one.effort.tokens.fresh, one) for one in agents if one.effort and one.effort.tokens]
        if not spenders:
            return []
        spenders.sort(key=lambda spender: -spender[0])
        name_cells = min(24, width // 3 + 2)
        lines = [spread([("by agent", "faint")], [("tokens    cost", "faint")], width)]
        for count, agent in spenders[:_MOST_SPENDERS]:
            name = fit(
                [(agent.name, "bold" if agent.name == self.picture.view.selection.agent else "muted")], name_cells
            )
            share = bar(count / (spenders[0][0] or 1), max(1, width - name_cells - 16), "accent")
            figures = f"{effort.tokens(agent.effort):>6}{effort.cost(agent.effort) or '?':>8}"
            lines.append(spread([*name, (" ", ""), *share], [(figures, "muted")], width))
        return lines

    def _of_workflow(self, width: int) -> list[Line]:
        sums = {level: self.picture.cards.sums(self.picture.view.tasks.workflow, level) for level in LEVELS}
        most = max(1, *(own.tasks for own in sums.values()))
        head = spread([("predicted", "faint")], [("time lines redo", "faint")], width)
        return [head, *(_level_row(level, own, most, width) for level, own in sums.items())]


def _plain(text: str) -> Line:
    return [(text, "")] if text else []


def _words(level: Level) -> str:
    return level.replace("_", " ").capitalize()


def _gauge(measure: str, value: int, width: int) -> Line:
    """One stretch of the bar for each level, so that the thresholds fall on its gaps."""
    bounds = (0, *THRESHOLDS[measure])
    following = next((bound for bound in bounds if bound > value), None)
    figures = f"{value:,}" + (f"/{following:,}" if following else "")
    cells, role = max(1, (width - 6 - 12) // 3 - 1), glyphs.LEVELS[level_of(measure, value)]
    line = [(f"{_MEASURES[measure]:6}", "muted")]
    for low, high in pairwise(bounds):
        line += [*bar(max(0, value - low) / (high - low), cells, role), (" ", "")]
    return spread(line, [(figures, "")], width)


def _level_row(level: Level, sums: Sums, most: int, width: int) -> Line:
    """The means are of the completed tasks."""
    actual = f"{'–':>4}{'–':>6}{'–':>5}"
    if done := sums.measured:
        time = duration(sums.seconds / done).replace(" min", "m").replace(" ", "")
        actual = f"{time:>4}{sums.lines // done:>6}{sums.reworks / done:>5.0%}"
    count = f" {sums.tasks:>{len(str(most))}}"
    share = bar(sums.tasks / most, max(1, width - 10 - len(count) - len(actual) - 1), glyphs.LEVELS[level])
    return spread([(f"{_words(level):10}", "muted"), *share, (count, "")], [(actual, "muted")], width)
