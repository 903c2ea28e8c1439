"""How large and how risky the selected work is, and what it has taken, beside the other tasks or agents."""

from itertools import pairwise, zip_longest

from flybridge.model import amounts
from flybridge.model.change_size import FileToRead, Rework, reading_order
from flybridge.model.complexity import LEVELS, THRESHOLDS, Level, assess, level_of
from flybridge.model.evidence import Changes
from flybridge.model.evidence_words import FLAG_LABELS
from flybridge.model.task import Task
from flybridge.model.wording import counted, duration, one_line
from flybridge.model.work_evidence import Evidence
from flybridge_tui.dashboard.drawing import change_size, effort, evidence, glyphs
from flybridge_tui.dashboard.drawing.line import Line, bar, fit, spread, styled, wrapped
from flybridge_tui.dashboard.panels.panel import Panel
from flybridge_tui.dashboard.state.cards import Sums
from flybridge_tui.dashboard.state.review.diff_rows import DiffRows
from flybridge_tui.dashboard.state.view import WHOLE_TREE

_MEASURES = {"description_length": "text", "dependencies_count": "deps", "notes_length": "notes"}
_UNKNOWN: Line = [("unknown", "faint")]
_MOST_SPENDERS = 6
_LABEL_CELLS = 8
_FACTS_CELLS, _GAP_CELLS, _MOST_LIST_CELLS = 33, 3, 80  # a wide panel has the files beside the facts
_FEWEST_LIST_LINES = 6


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
        task = picture.task
        if isinstance(picture.subject, str):
            own = self._of_observed(None, width - 2, height)
        elif task and task.observed and not task.todo:
            own = self._of_observed(task, width - 2, height)
        else:
            own = self._of_declared(width_inside)
        others = []
        if not task or task.observed:
            others = self._of_agents(width_inside)
        if not others and picture.cards.sums(None).tasks:
            others = self._of_workflow(width_inside)
        gap = max(1, min(height, 20) - len(own) - len(others))  # so the table stays put from task to task
        self._page = (*own, *[[] for _ in range(gap)], *others)
        return super().draw(width, height)

    def _of_declared(self, width: int) -> list[Line]:
        if (task := self.picture.task) is None:
            return [[("No task is selected.", "muted")]]
        number = (f"#{task.id} ", "muted")
        if task.todo:
            words = f"What it takes is measured with #{task.parent_task_id}."
            return [[number, ("To-do", "bold")], *wrapped(words, width, "muted")]
        complexity = assess(task)
        lines = [[number, (_words(complexity.level), f"bold {glyphs.LEVELS[complexity.level]}")]]
        lines += [_gauge(name, value, width) for name, value in complexity.metrics.items()]
        if task.started_at:
            lines += _labelled([self._time(task), ("changed", self._extent()), *self._spending(task, width)])
        return [*lines, [], *wrapped(" ".join(complexity.recommendations), width, "muted")]

    def _of_observed(self, task: Task | None, width: int, height: int) -> list[Line]:
        """Return the size, the risks and the cost of observed work or, given None, of the selected agent's own."""
        loaded, changes = self._loaded(), self._changes()
        title = [(one_line(f"{self.picture.subject}"), "bold"), (" ", "")]
        known = loaded.evidence if loaded else None
        spending = self._spending(task, min(width, _FACTS_CELLS))
        if task:
            title, known = [(f"#{task.id} ", "muted")], task.evidence
            spending.insert(0, self._time(task))
        files = self._files_to_read(known)
        rework = loaded.rework if loaded else None
        rows = [("changed", self._extent())]
        if changes and changes.files:
            title += change_size.size(files)
            rows += change_size.parts(files, min(width, _FACTS_CELLS) - _LABEL_CELLS)
            rows.append(("rework", change_size.rework(files, rework) if rework else []))
        facts = [title, *_standing(known), *_labelled(rows)]
        spent = _labelled(spending)
        if width >= 2 * _FACTS_CELLS:
            list_width = min(width - _FACTS_CELLS - _GAP_CELLS, _MOST_LIST_CELLS)
            listed = change_size.file_list(files, rework or Rework(), list_width, height)
            pairs = zip_longest([*facts, [], *spent], listed)
            return [[*fit(left or [], _FACTS_CELLS + _GAP_CELLS), *(right or [])] for left, right in pairs]
        room = max(_FEWEST_LIST_LINES, height - len(facts) - len(spent) - 2)
        if listed := change_size.file_list(files, rework or Rework(), width, room):
            facts += [[], *listed]
        return [*facts, [], *spent]

    def _files_to_read(self, known: Evidence | None) -> list[FileToRead]:
        """Return the files with the diff's marks. Secrets come from the evidence, which knows if they still stand."""
        loaded, changes = self._loaded(), self._changes()
        if not (loaded and changes):
            return reading_order((), known.flags if known else ())
        flags = [flag for file in loaded.files for flag in file.flags if flag.kind != "secret"]
        if known:
            flags += known.alarms
        return reading_order(changes.files, flags)

    def _time(self, task: Task) -> tuple[str, Line]:
        time = duration(task.seconds(self.picture.now))
        if task.reworks:
            time += f", {counted(task.reworks, 'rework')}"
        label = "took" if task.finished_at else "so far"
        return label, styled(time)

    def _extent(self) -> Line:
        if not (changes := self._changes()):
            return []
        files = len({file.path for file in changes.files})
        size = f"{counted(files, 'file')}, {counted(changes.lines, 'line')}"
        if changes.missing:
            size = f"≥{size}"
        return styled(size)

    def _spending(self, task: Task | None, width: int) -> list[tuple[str, Line]]:
        """Return the calls, tokens and cost of a task with its subtasks or, given None, of the agent."""
        spent = self.picture.effort
        if spent:
            tokens = styled(effort.tokens(spent))
            if spent.tokens and spent.tokens.cache_read:
                tokens.append((f" + {amounts.short(spent.tokens.cache_read)} cached", "muted"))
            return [
                ("calls", styled(amounts.calls(spent, noun=False))),
                ("tokens", tokens),
                ("cost", styled(effort.cost(spent))),
                ("context", self._context_fill(width - _LABEL_CELLS)),
            ]
        reported = ""
        if task and task.tokens:
            reported = f"{amounts.short(task.tokens)} reported"
        return [("calls", []), ("tokens", styled(reported))]

    def _loaded(self) -> DiffRows | None:
        if self._diff_rows and self._diff_rows.subject == self.picture.subject:
            return self._diff_rows
        return None

    def _changes(self) -> Changes | None:
        if (loaded := self._loaded()) and not loaded.diff.changes.unavailable:
            return loaded.diff.changes
        return None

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


def _labelled(rows: list[tuple[str, Line]]) -> list[Line]:
    return [[(f"{label:{_LABEL_CELLS}}", "muted"), *(value or _UNKNOWN)] for label, value in rows]


def _standing(known: Evidence | None) -> list[Line]:
    """Return the state of the tests, and the flags that belong to no file."""
    if known is None:
        return []
    kinds = dict.fromkeys(flag.kind for flag in known.flags if not flag.file)
    return [evidence.state(known), *([(f"⚑ {FLAG_LABELS[kind]}", "bad")] for kind in kinds)]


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
