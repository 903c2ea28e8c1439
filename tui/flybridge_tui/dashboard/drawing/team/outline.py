"""One line for each agent, in columns that all lines share."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, age
from flybridge_tui.dashboard.drawing.line import Line, clip, fit, joined, spread, width_of
from flybridge_tui.dashboard.drawing.team import agents
from flybridge_tui.dashboard.state.agent_rows import AgentRow
from flybridge_tui.dashboard.state.picture import Picture

_DOING_CELLS = 13  # what an agent does comes before what it has spent
_EASY_CELLS = 24  # which it keeps before groups are shown
_ROOMY_CELLS = 44  # from which its task's subject stands beside that
_LEAST_NAME_CELLS = 8
_AGE_CELLS = 4
_TELLING = ("permission", "asking", "plan", "failed", "answered")  # phases whose glyph says that the person is needed
_NEEDS = {"host_question": "question", "check": "failed check", "reply": "finished", "failure": "failed"}


class Columns(NamedTuple):
    pinned_name: int
    name: int
    task: int
    subject: int
    doing: int
    groups: int
    spent: int


def columns(rows: Sequence[AgentRow], width: int) -> Columns:
    pinned_name, name = (
        min(max((_name_cells(row) for row in rows if row.pinned == pinned), default=0) + 1, width * 9 // 20) + 1
        for pinned in (True, False)
    )
    task = max(width_of(agents.task(row.node)) for row in rows)
    task += bool(task)
    rest = width - name - task - _AGE_CELLS - 1
    spent = max(width_of(agents.spending(row.node.agent)) for row in rows)
    if rest - spent - 1 < _DOING_CELLS:  # without the context
        spent = max(width_of(agents.spending(row.node.agent)[:1]) for row in rows)
    spent = spent if rest - spent - 1 >= _DOING_CELLS else 0
    rest -= spent + bool(spent)
    groups = max(width_of(agents.groups(row.node.agent)) for row in rows)
    groups = groups if rest - groups - 1 >= _EASY_CELLS else 0
    rest -= groups + bool(groups)
    subject = rest // 2 if rest >= _ROOMY_CELLS and task else 0
    return Columns(pinned_name, name, task, subject, rest - subject, groups, spent)


def line(row: AgentRow, cells: Columns, picture: Picture, width: int) -> Line:
    node, room = row.node, (cells.pinned_name if row.pinned else cells.name) - 1
    name = [*fit(_name(row, room), room), (" ", "")]
    if row.pinned and (need := row.need):
        words = [(_NEEDS.get(need.kind, need.kind), "warn"), (f" {one_line(need.text)}", "")]
        return spread([*name, *words], [(f"{age(picture.now - need.time):>{_AGE_CELLS}}", "faint")], width)
    card = picture.card(node.task or node.last_task) if cells.subject else None
    subject = [(one_line(card.subject), "" if node.task else "faint")] if card else []
    doing = agents.doing(node, cells.doing)
    groups = fit(agents.groups(node.agent), cells.groups) if cells.groups else []
    spent = agents.spending(node.agent)
    spent = fit(spent if width_of(spent) <= cells.spent else spent[:1], cells.spent) if cells.spent else []
    left = [*name, *fit(agents.task(node), cells.task), *fit(clip(subject, cells.subject - 2), cells.subject), *doing]
    since = age(picture.now - node.seen_at) if node.seen_at else ""
    return spread(left, joined([groups, spent, [(f"{since:>{_AGE_CELLS}}", "faint")]], " "), width)


def _name_cells(row: AgentRow) -> int:
    """Short names leave room for a badge, so that the columns keep still when one comes."""
    return max(13, len(row.guide) + 2 + cell_len(row.name) + width_of(_badges(row)))


def _name(row: AgentRow, cells: int) -> Line:
    """The name gives way to the badges, and then the outer levels of the guide do."""
    agent, badges, guide = row.node.agent, _badges(row), row.guide
    room = cells - 2 - width_of(badges)
    if len(guide) > (most := max(2, room - min(_LEAST_NAME_CELLS, cell_len(row.name)))):
        guide = "…" + guide[1 - most :]
    role = "faint" if not row.passes else "bold" if agent.live else "muted"
    return [(guide, "faint"), AGENTS[agent.phase], (" ", ""), *_shortened(row.name, room - len(guide), role), *badges]


def _shortened(name: str, cells: int, role: str) -> Line:
    """In the middle, since the names in a team often differ only at the end."""
    if cell_len(name) <= cells or cells < _LEAST_NAME_CELLS:
        return clip([(name, role)], cells)
    end = name[-3:]
    return [*clip([(name, role)], cells - cell_len(end)), (end, role)]


def _badges(row: AgentRow) -> Line:
    node = row.node
    badges = (
        (" !", "bold warn", row.need and not row.pinned and node.agent.phase not in _TELLING),
        (f" ✉{node.unread}", "warn", node.unread),
        (f" ▸{row.folded}", "accent", row.folded),
        (f" !{row.folded_needs}", "bold warn", row.folded_needs),
    )
    return [(text, role) for text, role, applies in badges if applies]
