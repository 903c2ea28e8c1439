"""One line for each agent, in columns that all lines share."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from flybridge.board.queue.kinds import KINDS
from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, age
from flybridge_tui.dashboard.drawing.line import Line, clip, fit, joined, spread, width_of
from flybridge_tui.dashboard.drawing.team import agents
from flybridge_tui.dashboard.state.agent_rows import AgentRow
from flybridge_tui.dashboard.state.picture import Picture

_DOING_CELLS = 13  # the column for what an agent is doing keeps this width before spending is shown
_DOING_CELLS_WITH_GROUPS = 24  # and this width before groups are shown
_DOING_CELLS_WITH_SUBJECT = 44  # from this width on, it shares its room with the task's subject
_LEAST_NAME_CELLS = 8
_AGE_CELLS = 4
_NEEDY_PHASES = ("permission", "asking", "plan", "failed")  # their glyph says that the person is needed


class Columns(NamedTuple):
    pinned_name: int
    name: int
    task: int
    subject: int
    doing: int
    groups: int
    spent: int


def columns(rows: Sequence[AgentRow], width: int) -> Columns:
    """Return the width of each column. Those that do not fit get 0."""
    pinned_name, name = (
        min(max((_name_cells(row) for row in rows if row.pinned == pinned), default=0) + 1, width * 9 // 20) + 1
        for pinned in (True, False)
    )
    task = max(width_of(agents.task(row.node)) for row in rows)
    if task:
        task += 1
    rest = width - name - task - _AGE_CELLS - 1
    spent = max(width_of(agents.spending(row.node.agent)) for row in rows)
    if rest - spent - 1 < _DOING_CELLS:  # without the context
        spent = max(width_of(agents.spending(row.node.agent)[:1]) for row in rows)
    if rest - spent - 1 < _DOING_CELLS:
        spent = 0
    if spent:
        rest -= spent + 1
    groups = max(width_of(agents.groups(row.node.agent)) for row in rows)
    if rest - groups - 1 < _DOING_CELLS_WITH_GROUPS:
        groups = 0
    if groups:
        rest -= groups + 1
    subject = 0
    if task and rest >= _DOING_CELLS_WITH_SUBJECT:
        subject = rest // 2
    return Columns(pinned_name, name, task, subject, rest - subject, groups, spent)


def line(row: AgentRow, cells: Columns, picture: Picture, width: int) -> Line:
    if row.is_heading:
        return clip([(f"{row.guide}sub-agents of {row.name}", "faint"), *_fold_badges(row)], width)
    node = row.node
    room = cells.pinned_name - 1 if row.pinned else cells.name - 1
    name = [*fit(_name(row, room), room), (" ", "")]
    if row.tells_need and (need := row.need):
        words = [(KINDS[need.kind].agents_label, "warn"), (f" {one_line(need.text)}", "")]
        if not row.pinned:
            words = [*fit(agents.task(node), cells.task), *words]
        return spread([*name, *words], [(f"{age(picture.now - need.time):>{_AGE_CELLS}}", "faint")], width)
    subject, groups, spent = [], [], []
    if cells.subject and (card := picture.card(node.task or node.last_task)):
        role = "" if node.task else "faint"
        subject = [(one_line(card.subject), role)]
    if cells.groups:
        groups = fit(agents.groups(node.agent), cells.groups)
    if cells.spent:
        spent = agents.spending(node.agent)
        if width_of(spent) > cells.spent:
            spent = spent[:1]  # without the context
        spent = fit(spent, cells.spent)
    doing = agents.doing(node, cells.doing)
    left = [*name, *fit(agents.task(node), cells.task), *fit(clip(subject, cells.subject - 2), cells.subject), *doing]
    since = age(picture.now - node.seen_at) if node.seen_at else ""
    return spread(left, joined([groups, spent, [(f"{since:>{_AGE_CELLS}}", "faint")]], " "), width)


def _name_cells(row: AgentRow) -> int:
    """Return the width that a row's name needs. A short name gets spare room, so a new badge moves no column."""
    return max(13, len(row.guide) + 2 + cell_len(row.name) + width_of(_badges(row)))


def _name(row: AgentRow, cells: int) -> Line:
    """Return the row's tree lines, glyph, name and badges. To fit, the name is cut first, then the outer tree lines."""
    agent, badges, guide = row.node.agent, _badges(row), row.guide
    room = cells - 2 - width_of(badges)
    most = max(2, room - min(_LEAST_NAME_CELLS, cell_len(row.name)))
    if len(guide) > most:
        guide = "…" + guide[1 - most :]
    if not row.passes:
        role = "faint"
    elif agent.live:
        role = "bold"
    else:
        role = "muted"
    return [(guide, "faint"), AGENTS[agent.phase], (" ", ""), *_shortened(row.name, room - len(guide), role), *badges]


def _shortened(name: str, cells: int, role: str) -> Line:
    """Cut a name to fit. It is cut in the middle, since the names in a team often differ only at the end."""
    if cell_len(name) <= cells or cells < _LEAST_NAME_CELLS:
        return clip([(name, role)], cells)
    end = name[-3:]
    return [*clip([(name, role)], cells - cell_len(end)), (end, role)]


def _badges(row: AgentRow) -> Line:
    node = row.node
    badges = (
        (" !", "bold warn", row.need and not row.pinned and node.agent.phase not in _NEEDY_PHASES),
        (f" ✉{node.unread}", "warn", node.unread),
    )
    return [*((text, role) for text, role, applies in badges if applies), *_fold_badges(row)]


def _fold_badges(row: AgentRow) -> Line:
    badges = []
    if row.folded:
        badges.append((f" ▸{row.folded}", "accent"))
    if row.folded_needs:
        badges.append((f" !{row.folded_needs}", "bold warn"))
    return badges
