"""The overview's table of projects, and the agents of one."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from flybridge.board.projects import Project
from flybridge.model.agent import PHASES, Agent
from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing import effort
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, age
from flybridge_tui.dashboard.drawing.line import Line, bar, clip, fit, joined, spread, width_of, wrapped
from flybridge_tui.dashboard.drawing.queue import all_quiet as quiet_in
from flybridge_tui.dashboard.drawing.team import agents
from flybridge_tui.dashboard.state.agent_tree import AgentNode
from flybridge_tui.dashboard.state.glance import Glance, Row
from flybridge_tui.dashboard.state.picture import Picture

_GAP = 2
_ROOMY = 110
_FIRST = ("waiting", "failed", "working")


def all_quiet(rows: Sequence[Row]) -> str:
    """What an empty queue means: the least that any one project can say."""
    present = [row for row in rows if not row.project.missing]
    if unread := [row for row in present if row.trouble or not row.glance]:
        return f"needs unknown in {unread[0].project.name if len(unread) == 1 else f'{len(unread)} projects'}"
    words = {quiet_in(row.picture) for row in present if row.agents}
    doubts = sorted(words - {"nothing needs you", "queue empty"})
    return doubts[0] if doubts else "nothing needs you" if words == {"nothing needs you"} else "queue empty"


def place(project: Project) -> str:
    path, home = project.folder.root if project.folder.is_the_projects_own else project.folder.path, Path.home()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)


class Table:
    """Columns as wide as their cells. The last takes what is left, and the name gives way before a figure does."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self._rows, self._width = rows, width
        is_roomy = width >= _ROOMY
        columns: dict[str, Callable[[Glance], Line]] = {
            "needs": _needs,
            "agents": lambda glance: _agents(glance, 20 if is_roomy else 8),
            "done": lambda glance: _progress(glance, 10 if is_roomy else 0),
            "cost": _cost,
            "last": lambda glance: [(age(glance.now - glance.stirred_at), "faint")] if glance.stirred_at else [],
        }
        self._titles = list(columns)
        self._cells = [[cell(row.glance) if row.glance else [] for cell in columns.values()] for row in rows]
        self._widths = [
            max(len(title), *(width_of(own[i]) for own in self._cells), 0) + _GAP for i, title in enumerate(columns)
        ]
        longest = max([7, *(width_of([(one_line(row.project.name), "")]) for row in rows)])
        self._name = max(8, min(longest, 32 if is_roomy else 18, width - sum(self._widths) - _GAP))

    def heading(self) -> Line:
        titles: list[Line] = [[(title, "faint")] for title in self._titles]
        return self._laid_out([("project", "faint")], titles, [("since you looked", "faint")])

    def line(self, index: int) -> Line:
        row = self._rows[index]
        name = [(one_line(row.project.name), "bold" if row.agents or row.picture.needs else "muted")]
        if not (glance := row.glance):
            cause = (one_line(row.trouble, 400), "muted" if row.project.missing else "bad")
            return [*fit(name, self._name), (" " * _GAP, ""), cause if row.trouble else ("reading…", "faint")]
        trouble = row.trouble or glance.desk_trouble or "prompts unseen: run init again" * bool(glance.hosts_behind)
        rest = [(one_line(trouble), "warn")] if trouble else _news(glance, in_words=self._width >= _ROOMY)
        return self._laid_out(name, self._cells[index], rest)

    def _laid_out(self, name: Line, cells: list[Line], rest: Line) -> Line:
        line = [*fit(name, self._name), (" " * _GAP, "")]
        line += [span for cell, width in zip(cells, self._widths, strict=True) for span in fit(cell, width)]
        return [*line, *rest] if self._width - width_of(line) >= 16 else line


def _needs(glance: Glance) -> Line:
    return [(f"! {len(glance.needs):,}", "bold warn")] if glance.needs else []


def _agents(glance: Glance, most: int) -> Line:
    """A glyph for each, those that wait first. Of many, a count for each glyph."""
    live = sorted((node.agent for node in glance.agent_tree.live), key=_rank)
    glyphs = [AGENTS[agent.phase] for agent in live]
    if len(live) > most:
        counts = Counter(agent.phase for agent in live)
        glyphs = clip(
            joined(([AGENTS[phase], (str(count), "muted")] for phase, count in counts.items()), " "), most + 4
        )
    return [(f"{len(live):2} ", ""), *glyphs] if live else []


def _rank(agent: Agent) -> tuple[int, int]:
    return _FIRST.index(agent.state) if agent.state in _FIRST else len(_FIRST), list(PHASES).index(agent.phase)


def _progress(glance: Glance, cells: int) -> Line:
    if not (tally := glance.tally).total:
        return []
    share = [*bar(tally.finished / tally.total, cells, "good"), (" ", "")] if cells else []
    failed = [(f" ✘{count:,}", "bad")] if (count := tally.count("failed")) else []
    return [*share, (f"{tally.finished:,}/{tally.total:,}", ""), *failed]


def _cost(glance: Glance) -> Line:
    if dollars := effort.cost(glance.team_effort):
        return [(dollars, "muted")]
    return [("unknown", "faint")] if glance.agent_tree.nodes else []


def _news(glance: Glance, *, in_words: bool) -> Line:
    if not (news := glance.news):
        return [("not opened yet", "faint")]
    kinds = (
        ("✔", "good", news.finished, "finished"),
        ("✘", "bad", news.failed, "failed"),
        ("◇", "violet", news.decided, "decided"),
    )
    parts = (
        [(f"{glyph} ", role), (f"{'≥' * news.at_least}{count:,}{f' {word}' * in_words}", "")]
        for glyph, role, count, word in kinds
        if count
    )
    return joined(parts, "  ")


def heading(project: Project) -> Line:
    return [(one_line(project.name), "bold muted"), (f" · {one_line(place(project), 400)}", "faint")]


def agent_lines(row: Row, width: int) -> list[Line]:
    """Those that wait first."""
    if not (nodes := sorted(row.picture.agent_tree.live, key=lambda node: _rank(node.agent))):
        words = row.trouble or ("No agent is at work here." if row.glance else "Reading…")
        return wrapped(words, width, "bad" if row.trouble and not row.project.missing else "muted")
    return [_agent_line(row.picture, node, width) for node in nodes]


def _agent_line(picture: Picture, node: AgentNode, width: int) -> Line:
    agent, card, cells = node.agent, picture.card(node.task), min(26, width // 5)
    work = [(f"#{card.id} ", "accent"), (one_line(card.subject), "")] if card else [(one_line(agent.asked), "muted")]
    left = [AGENTS[agent.phase], (" ", ""), *fit([(agent.name, "bold")], cells), ("  ", "")]
    left += [*fit(agents.doing(node, cells), cells), ("  ", ""), *work]
    spent = fit(agents.spending(agent), 17) if width >= _ROOMY else []
    return spread(left, [*spent, *spread([], [(age(picture.now - node.seen_at), "faint")], 5)], width)
