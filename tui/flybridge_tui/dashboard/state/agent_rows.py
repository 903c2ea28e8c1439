"""The rows of the Agents panel: the filtered and folded tree and, above a large one, who needs the person."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from flybridge.board.queue.queue_items import Need
from flybridge.model.agent import State
from flybridge_tui.dashboard.state.agent_tree import AgentNode
from flybridge_tui.dashboard.state.picture import Picture

MOST_PINNED = 6
SMALL_TEAM = 8  # so many agents can be taken in at a glance, so none is moved above the tree


class AgentFilter(NamedTuple):
    text: str = ""
    needs_you: bool = False
    state: State | None = None
    group: str | None = None
    host: str | None = None

    def admits(self, node: AgentNode, picture: Picture, needs: Mapping[str, Need]) -> bool:
        """True if the agent passes every part of this filter."""
        agent = node.agent
        return (
            (not self.needs_you or agent.name in needs)
            and self.state in (None, agent.state)
            and self.group in (None, *agent.groups)
            and self.host in (None, agent.host)
            and (not self.text or _has_words(node, picture, self.text))
        )


class AgentRow(NamedTuple):
    node: AgentNode
    need: Need | None  # the agent's most urgent need
    pinned: bool = False  # shown above the tree, and not in it
    guide: str = ""  # the tree lines to the left of the name
    passes: bool = True  # False if it fails the filter, and is shown only for a descendant or the cursor
    folded: int = 0  # how many agents are folded away under this row
    folded_needs: int = 0  # how many of those need the person
    tells_need: bool = False  # the row has the need's words in place of what the agent is doing
    is_heading: bool = False  # the agent is pinned, and this row only keeps its sub-agents together

    @property
    def name(self) -> str:
        return self.node.agent.name


class AgentRows(NamedTuple):
    rows: list[AgentRow]
    pinned: int = 0  # how many of the first rows are pinned
    passing: tuple[str, ...] = ()  # the agents that pass the filter, folded away or not
    needing: int = 0  # how many agents need the person, whatever the filter
    hidden: int = 0  # how many agents the filter hides
    hidden_needs: int = 0  # how many of those need the person
    unpinned_needs: int = 0  # how many pass the filter and need the person, but are beyond MOST_PINNED


def needs_by_agent(picture: Picture) -> dict[str, Need]:
    """Return the most urgent need of each agent in the tree, in the queue's order."""
    names = {node.agent.name for node in picture.agent_tree.nodes}
    needs: dict[str, Need] = {}
    for need in picture.needs:
        if need.agent in names:
            needs.setdefault(need.agent, need)
    return needs


def lay_out(picture: Picture, wanted: AgentFilter, folded: Collection[str], kept: str | None) -> AgentRows:
    """Return the panel's rows for this filter and these folded agents.

    `kept` names the agent under the cursor, whose row is shown whatever the filter and the folds say.
    """
    nodes, needs = {node.agent.name: node for node in picture.agent_tree.nodes}, needs_by_agent(picture)
    ancestors = _ancestors(nodes.values())
    passing = {name: None for name, node in nodes.items() if wanted.admits(node, picture, needs)}
    needing = [name for name in needs if name in passing]
    is_small = len(nodes) <= SMALL_TEAM
    if is_small:
        needing = []
    pinned = needing[:MOST_PINNED]
    cursor_path: tuple[str, ...] = ()
    if kept in nodes and kept not in pinned:
        cursor_path = (kept, *ancestors[kept])
    in_tree = [name for name in passing if name not in pinned]
    present = {*in_tree, *(ancestor for name in in_tree for ancestor in ancestors[name]), *cursor_path}

    shown: list[str] = []
    folded_under: dict[str, list[str]] = {}
    for name in filter(present.__contains__, nodes):
        folds = [ancestor for ancestor in ancestors[name] if ancestor in folded]
        if name in cursor_path or not folds:
            shown.append(name)
            continue
        visible = [fold for fold in folds if fold in cursor_path]
        holder = visible[-1] if visible else folds[0]
        folded_under.setdefault(holder, []).append(name)

    rows = [AgentRow(nodes[name], needs[name], pinned=True, tells_need=True) for name in pinned]
    for name, guide in zip(shown, _guides(shown, ancestors), strict=True):
        inside = [one for one in folded_under.get(name, []) if one not in pinned]
        waiting = sum(one in needs for one in inside)
        row = AgentRow(nodes[name], needs.get(name), False, guide, name in passing, len(inside), waiting)
        rows.append(row._replace(tells_need=is_small, is_heading=name in pinned))
    hidden = nodes.keys() - present - set(pinned)
    return AgentRows(
        rows,
        pinned=len(pinned),
        passing=tuple(passing),
        needing=len(needs),
        hidden=len(hidden),
        hidden_needs=len(hidden & needs.keys()),
        unpinned_needs=len(needing) - len(pinned),
    )


def _has_words(node: AgentNode, picture: Picture, text: str) -> bool:
    """True if every word of the text is in the agent's name, its prompt or its task's subject.

    A word may also be the task's number. That must match whole, so that #1 does not find #12.
    """
    card = picture.card(node.task or node.last_task)
    subject = card.subject if card else ""
    known = f"@{node.agent.name} {node.agent.asked} {subject}".casefold()
    return all(word in known or (card and word == f"#{card.id}") for word in text.casefold().split())


def _ancestors(nodes: Iterable[AgentNode]) -> dict[str, tuple[str, ...]]:
    """Return the names of each agent's ancestors, from the root down."""
    above, path = {}, list[str]()
    for node in nodes:
        path[node.depth :] = [node.agent.name]
        above[node.agent.name] = tuple(path[:-1])
    return above


def _guides(shown: list[str], ancestors: Mapping[str, tuple[str, ...]]) -> list[str]:
    """Return the tree lines to draw to the left of each shown agent."""
    last_children = set({ancestors[name]: name for name in shown}.values())
    guides = []
    for name in shown:
        guide = ""
        for ancestor in ancestors[name][1:]:
            guide += "  " if ancestor in last_children else "│ "
        if ancestors[name]:
            guide += "└─" if name in last_children else "├─"
        guides.append(guide)
    return guides
