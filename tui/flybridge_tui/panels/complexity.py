"""The selected task's complexity, and how the levels have turned out across the workflow."""

from itertools import pairwise

from flybridge.model.complexity import LEVELS, THRESHOLDS, Level, assess, level_of
from flybridge.model.task import Task
from flybridge.model.wording import counted, duration
from flybridge_tui.drawing import glyphs
from flybridge_tui.drawing.line import Line, bar, spread, wrapped
from flybridge_tui.panels.panel import Panel
from flybridge_tui.state.cards import Sums

_MEASURES = {"description_length": "text", "dependencies_count": "deps", "notes_length": "notes"}


class ComplexityPanel(Panel):
    TITLE = "Complexity"
    HINTS = ("message", "details", "edit_task", "workflow")
    HAS_CURSOR = False
    _page: tuple[Line, ...] = ()

    def count(self) -> int:
        return len(self._page)

    def row(self, index: int, width: int) -> Line:
        return self._page[index]

    def draw(self, width: int, height: int) -> list[Line]:
        task, width_inside = self.picture.task, min(width - 2, 64)
        own = self._of_task(task, width_inside) if task else [[("No task is selected.", "muted")]]
        spread_of_levels = self._of_workflow(width_inside) if self.picture.cards.by_id else []
        gap = max(1, min(height, 20) - len(own) - len(spread_of_levels))  # so the table stays put from task to task
        self._page = (*own, *[[] for _ in range(gap)], *spread_of_levels)
        return super().draw(width, height)

    def _of_task(self, task: Task, width: int) -> list[Line]:
        complexity = assess(task)
        level = [(f"#{task.id} ", "muted"), (_words(complexity.level), f"bold {glyphs.LEVELS[complexity.level]}")]
        lines = [level, *(_gauge(name, value, width) for name, value in complexity.metrics.items())]
        if task.started_at:
            facts = [duration(task.seconds(self.picture.now))]
            facts += [counted(task.changes.lines, "line")] if task.changes and not task.changes.unavailable else []
            facts += [counted(task.reworks, "rework")] if task.reworks else []
            lines += wrapped(", ".join(facts), width, lead=[("took  " if task.finished_at else "so far ", "muted")])
        return [*lines, [], *wrapped(" ".join(complexity.recommendations), width, "muted")]

    def _of_workflow(self, width: int) -> list[Line]:
        sums = {level: self.picture.cards.sums(self.picture.view.tasks.workflow, level) for level in LEVELS}
        most = max(1, *(own.tasks for own in sums.values()))
        head = spread([("predicted", "faint")], [("time lines redo", "faint")], width)
        return [head, *(_level_row(level, own, most, width) for level, own in sums.items())]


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
