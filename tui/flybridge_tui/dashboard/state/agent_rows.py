"""The rows of the Agents panel: those who need the person, and then the tree, narrowed and folded."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from flybridge.board.queue.queue_items import Need
from flybridge.model.agent import State
from flybridge_tui.dashboard.state.agent_tree import AgentNode
from flybridge_tui.dashboard.state.picture import Picture

MOST_PINNED = 6


class AgentFilter(NamedTuple):
    text: str = ""
    needs_you: bool = False
    state: State | None = None
    group: str | None = None
    host: str | None = None

    def admits(self, node: AgentNode, picture: Picture, needs: Mapping[str, Need]) -> bool:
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
    need: Need | None  # its most urgent
    pinned: bool = False  # above the tree, which has the agent too
    guide: str = ""  # the lines to its left
    passes: bool = True  # the filter; otherwise it is shown for its descendants or for the cursor
    folded: int = 0  # how many agents it hides
    folded_needs: int = 0  # how many of those need the person

    @property
    def name(self) -> str:
        return self.node.agent.name


class AgentRows(NamedTuple):
    rows: list[AgentRow]
    pinned: int = 0  # how many of the first rows are
    passing: tuple[str, ...] = ()  # the agents that pass the filter, folded away or not
    needing: int = 0  # of all agents
    hidden: int = 0  # by the filter
    hidden_needs: int = 0  # how many of those need the person
    unpinned_needs: int = 0  # those that pass and need the person, beyond the pinned


def needs_by_agent(picture: Picture) -> dict[str, Need]:
    """The most urgent need of each agent in the tree, in the queue's order."""
    names = {node.agent.name for node in picture.agent_tree.nodes}
    needs: dict[str, Need] = {}
    for need in picture.needs:
        if need.agent in names:
            needs.setdefault(need.agent, need)
    return needs


def lay_out(
    picture: Picture, wanted: AgentFilter, folded: Collection[str], kept: str | None, *, kept_is_pinned: bool = False
) -> AgentRows:
    """`kept` has the cursor, so neither the filter nor a fold takes its row away."""
    nodes, needs = {node.agent.name: node for node in picture.agent_tree.nodes}, needs_by_agent(picture)
    above = _ancestors(nodes.values())
    passing = {name: None for name, node in nodes.items() if wanted.admits(node, picture, needs)}
    first = [name for name in needs if name in passing]
    pinned = first[:MOST_PINNED]
    path = () if kept not in nodes or (kept_is_pinned and kept in pinned) else (kept, *above[kept])
    present = {*passing, *(ancestor for name in passing for ancestor in above[name]), *path}

    shown: list[str] = []
    under: dict[str, list[str]] = {}
    for name in filter(present.__contains__, nodes):
        folds = [] if name in path else [ancestor for ancestor in above[name] if ancestor in folded]
        if folds:
            visible = [fold for fold in folds if fold in path]
            under.setdefault(visible[-1] if visible else folds[0], []).append(name)
        else:
            shown.append(name)

    rows = [AgentRow(nodes[name], needs[name], pinned=True) for name in pinned]
    for name, guide in zip(shown, _guides(shown, above), strict=True):
        own = under.get(name, [])
        waiting = sum(one in needs for one in own)
        rows.append(AgentRow(nodes[name], needs.get(name), False, guide, name in passing, len(own), waiting))
    hidden = nodes.keys() - present
    return AgentRows(
        rows, len(pinned), tuple(passing), len(needs), len(hidden), len(hidden & needs.keys()), len(first) - len(pinned)
    )


def _has_words(node: AgentNode, picture: Picture, text: str) -> bool:
    """A task's number counts only whole, so that #1 does not find #12."""
    card = picture.card(node.task or node.last_task)
    known = f"@{node.agent.name} {node.agent.asked} {card.subject if card else ''}".casefold()
    return all(word in known or (card and word == f"#{card.id}") for word in text.casefold().split())


def _ancestors(nodes: Iterable[AgentNode]) -> dict[str, tuple[str, ...]]:
    """From the top down."""
    above, path = {}, list[str]()
    for node in nodes:
        path[node.depth :] = [node.agent.name]
        above[node.agent.name] = tuple(path[:-1])
    return above


def _guides(shown: list[str], above: Mapping[str, tuple[str, ...]]) -> list[str]:
    last = set({above[name]: name for name in shown}.values())
    return [
        "".join("  " if ancestor in last else "│ " for ancestor in above[name][1:]) + ("└─" if name in last else "├─")
        if above[name]
        else ""
        for name in shown
    ]
