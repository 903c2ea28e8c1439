"""The overview's table of projects, and the list of one project's agents."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from flybridge.board.projects import Project
from flybridge.model.agent import PHASES, Agent
from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing import effort
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, age
from flybridge_tui.dashboard.drawing.line import Line, Span, bar, clip, fit, joined, spread, width_of, wrapped
from flybridge_tui.dashboard.drawing.queue import all_quiet as quiet_in
from flybridge_tui.dashboard.drawing.team import agents
from flybridge_tui.dashboard.state.agent_tree import AgentNode
from flybridge_tui.dashboard.state.glance import Glance, Row
from flybridge_tui.dashboard.state.picture import Picture

_GAP = 2
_WIDE = 110
_FIRST = ("waiting", "failed", "working")


def all_quiet(rows: Sequence[Row]) -> str:
    """Return the words for an empty queue. They claim no more than the least certain project can."""
    present = [row for row in rows if not row.project.missing]
    unread = [row for row in present if row.trouble or not row.glance]
    if len(unread) == 1:
        return f"needs unknown in {unread[0].project.name}"
    if unread:
        return f"needs unknown in {len(unread)} projects"
    words = {quiet_in(row.picture) for row in present if row.agents}
    if doubts := words - {"nothing needs you", "queue empty"}:
        return min(doubts)
    if words == {"nothing needs you"}:
        return "nothing needs you"
    return "queue empty"


def place(project: Project) -> str:
    """Return the project's folder, or the board's if the board is kept elsewhere, with `~` for the home folder."""
    folder, home = project.folder, Path.home()
    path = folder.root if folder.is_the_projects_own else folder.path
    if path.is_relative_to(home):
        return f"~/{path.relative_to(home)}"
    return str(path)


class Table:
    """The table of projects. Each column is as wide as its cells, and the last takes the rest.

    When there is too little room, the name is clipped before any figure is.
    """

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self._rows, self._width = rows, width
        if width >= _WIDE:
            most_glyphs, bar_cells, name_cells = 20, 10, 32
        else:
            most_glyphs, bar_cells, name_cells = 8, 0, 18
        columns: dict[str, Callable[[Glance], Line]] = {
            "needs": _needs,
            "agents": lambda glance: _agents(glance, most_glyphs),
            "done": lambda glance: _progress(glance, bar_cells),
            "today": _cost,
            "last": _last_activity,
        }
        self._titles = list(columns)
        self._cells: list[list[Line]] = []
        for row in rows:
            if glance := row.glance:
                self._cells.append([cell(glance) for cell in columns.values()])
            else:
                self._cells.append([[] for _ in columns])
        self._widths = [
            max(len(title), *(width_of(own[i]) for own in self._cells), 0) + _GAP for i, title in enumerate(columns)
        ]
        longest = max([7, *(width_of([(one_line(row.project.name), "")]) for row in rows)])
        self._name = max(8, min(longest, name_cells, width - sum(self._widths) - _GAP))

    def heading(self) -> Line:
        titles: list[Line] = [[(title, "faint")] for title in self._titles]
        return self._in_columns([("project", "faint")], titles, [("since you looked", "faint")])

    def line(self, index: int) -> Line:
        row = self._rows[index]
        role = "bold" if row.agents or row.picture.needs else "muted"
        name = [(one_line(row.project.name), role)]
        if not (glance := row.glance):
            return [*fit(name, self._name), (" " * _GAP, ""), _why_unread(row)]
        if trouble := row.trouble or glance.prompt_trouble:
            rest = [(one_line(trouble), "warn")]
        elif glance.hosts_behind:
            rest = [("prompts unseen: run init again", "warn")]
        else:
            rest = _news(glance, in_words=self._width >= _WIDE)
        return self._in_columns(name, self._cells[index], rest)

    def _in_columns(self, name: Line, cells: list[Line], rest: Line) -> Line:
        line = [*fit(name, self._name), (" " * _GAP, "")]
        line += [span for cell, width in zip(cells, self._widths, strict=True) for span in fit(cell, width)]
        if self._width - width_of(line) >= 16:
            line += rest
        return line


def _why_unread(row: Row) -> Span:
    if row.project.missing:
        return one_line(row.trouble, 400), "muted"
    if row.trouble:
        return one_line(row.trouble, 400), "bad"
    return "reading…", "faint"


def _needs(glance: Glance) -> Line:
    """Return how many items need the person, and how many turns are ready to review."""
    parts = []
    if glance.needs:
        parts.append([(f"! {len(glance.needs):,}", "bold warn")])
    if glance.to_review:
        parts.append([AGENTS["answered"], (f" {len(glance.to_review):,}", "teal")])
    return joined(parts, " ")


def _last_activity(glance: Glance) -> Line:
    if not glance.stirred_at:
        return []
    return [(age(glance.now - glance.stirred_at), "faint")]


def _agents(glance: Glance, most: int) -> Line:
    """Return the number of agents and a glyph for each, waiting agents first. Above `most`, each glyph gets a count."""
    live = sorted((node.agent for node in glance.agent_tree.live), key=_rank)
    if not live:
        return []
    glyphs = [AGENTS[agent.phase] for agent in live]
    if len(live) > most:
        counts = Counter(agent.phase for agent in live)
        glyphs = clip(
            joined(([AGENTS[phase], (str(count), "muted")] for phase, count in counts.items()), " "), most + 4
        )
    return [(f"{len(live):2} ", ""), *glyphs]


def _rank(agent: Agent) -> tuple[int, int]:
    state_rank = _FIRST.index(agent.state) if agent.state in _FIRST else len(_FIRST)
    return state_rank, list(PHASES).index(agent.phase)


def _progress(glance: Glance, cells: int) -> Line:
    if not (tally := glance.tally).total:
        return []
    line = []
    if cells:
        line += [*bar(tally.finished / tally.total, cells, "good"), (" ", "")]
    line.append((f"{tally.finished:,}/{tally.total:,}", ""))
    if failed := tally.count("failed"):
        line.append((f" ✘{failed:,}", "bad"))
    return line


def _cost(glance: Glance) -> Line:
    if dollars := effort.cost(glance.spent_today):
        return [(dollars, "muted")]
    if glance.agent_tree.nodes:
        return [("unknown", "faint")]
    return []


def _news(glance: Glance, *, in_words: bool) -> Line:
    """Return how many things finished, failed and were decided since the person last opened the project."""
    if not (news := glance.news):
        return [("not opened yet", "faint")]
    kinds = (
        ("✔", "good", news.finished, "finished"),
        ("✘", "bad", news.failed, "failed"),
        ("◇", "violet", news.decided, "decided"),
    )
    bound = "≥" if news.at_least else ""
    parts = []
    for glyph, role, count, word in kinds:
        text = f"{count:,} {word}" if in_words else f"{count:,}"
        if count:
            parts.append([(f"{glyph} ", role), (bound + text, "")])
    return joined(parts, "  ")


def heading(project: Project) -> Line:
    return [(one_line(project.name), "bold muted"), (f" · {one_line(place(project), 400)}", "faint")]


def agent_lines(row: Row, width: int) -> list[Line]:
    """Return a line for each of the project's live agents, waiting agents first, or say why there is none."""
    if nodes := sorted(row.picture.agent_tree.live, key=lambda node: _rank(node.agent)):
        return [_agent_line(row.picture, node, width) for node in nodes]
    if row.project.missing:
        return wrapped(row.trouble, width, "muted")
    if row.trouble:
        return wrapped(row.trouble, width, "bad")
    if row.glance:
        return wrapped("No agent is at work here.", width, "muted")
    return wrapped("Reading…", width, "muted")


def _agent_line(picture: Picture, node: AgentNode, width: int) -> Line:
    agent, card, cells = node.agent, picture.card(node.task), min(26, width // 5)
    work = [(one_line(agent.asked), "muted")]
    if card:
        work = [(f"#{card.id} ", "accent"), (one_line(card.subject), "")]
    left = [AGENTS[agent.phase], (" ", ""), *fit([(agent.name, "bold")], cells), ("  ", "")]
    left += [*fit(agents.doing(node, cells), cells), ("  ", ""), *work]
    spent = fit(agents.spending(agent), 17) if width >= _WIDE else []
    return spread(left, [*spent, *spread([], [(age(picture.now - node.seen_at), "faint")], 5)], width)
