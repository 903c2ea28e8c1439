"""The tree of agents that the Agents panel shows, with each sub-agent under its parent."""

from typing import NamedTuple

from flybridge.board.agents.activity import last_call
from flybridge.board.agents.presence import last_seen
from flybridge.model.agent import Agent, ToolCall
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge_tui.dashboard.state.cards import Cards
from flybridge_tui.dashboard.state.observed import ObservedWork

_MOST_GONE = 200


class AgentNode(NamedTuple):
    agent: Agent
    depth: int
    task: int | None
    unread: int
    seen_at: float
    call: ToolCall | None
    last_task: int | None  # the agent's latest observed task
    piece: int | None = None  # the piece of work of a session's task or, without one, of its latest


class AgentTree(NamedTuple):
    nodes: list[AgentNode]  # each parent before its children
    folded: int  # how many stale agents are left out, because they have nothing to show

    def find(self, name: str | None) -> AgentNode | None:
        return next((node for node in self.nodes if node.agent.name == name), None)

    @property
    def live(self) -> list[AgentNode]:
        return [node for node in self.nodes if node.agent.live]


class AgentTreeReader:
    """Makes agent trees, and reads an agent's activity file only when it has changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._calls: dict[str, tuple[float, ToolCall | None]] = {}

    def read(self, board: Board, cards: Cards, work: ObservedWork, *, gone_too: bool, live: bool) -> AgentTree:
        """Return the tree of agents to show. `gone_too` adds agents that are stale or have ended.

        Tool calls are not in the board's log, so a tree for replay (not `live`) has no last call and no time for it.
        """
        by_start = sorted(cards.running.values(), key=lambda card: card.started_at or 0)
        tasks = {card.owner: card.id for card in by_start if not card.todo}
        present = board.agents()
        shown = {agent.name: agent for agent in present if agent.live or agent.asking or agent.name in tasks}
        shown |= _finished_lately(board, work, tasks, shown)
        if gone_too:
            newest = sorted(board.every(Agent), key=lambda agent: agent.created_at)[-_MOST_GONE:]
            shown |= {agent.name: agent for agent in newest}
        for agent in list(shown.values()):
            if agent.parent and agent.parent not in shown:
                shown |= {ancestor.name: ancestor for ancestor in board.ancestors(agent.name)}
        if live:
            self._calls = {name: self._activity(agent) for name, agent in shown.items()}
        nodes = []
        for agent, depth in _in_tree_order(shown):
            seen_at, call = 0.0, None
            if live:
                seen_at, call = self._calls[agent.name]
            task, unread = tasks.get(agent.name), board.unread(agent.name)
            last_task, piece = work.latest.get(agent.name), None
            if not agent.parent:
                piece = work.piece_of.get(task or last_task or 0)
            nodes.append(AgentNode(agent, depth, task, unread, seen_at, call, last_task, piece))
        return AgentTree(nodes, sum(agent.name not in shown for agent in present))

    def _activity(self, agent: Agent) -> tuple[float, ToolCall | None]:
        """Return when the agent was last seen, and its last tool call."""
        seen_at, known = last_seen(self._store, agent), self._calls.get(agent.name)
        if known and known[0] == seen_at:
            return known
        return seen_at, last_call(self._store, agent.name)


def _finished_lately(
    board: Board, work: ObservedWork, tasks: dict[str, int], shown: dict[str, Agent]
) -> dict[str, Agent]:
    """Return the finished agents that should stay in the tree, by name.

    A sub-agent stays until its parent begins other work. The last session stays while no agent is at work.
    """
    names = list(shown)
    last = board.get(Agent, work.newest.owner) if work.newest else None
    # A sub-agent's task is at the top level if its parent had no task to put it under.
    if last and (not shown or last.parent in shown):
        names.append(last.name)
    current = filter(None, (tasks.get(name) or work.latest.get(name) for name in names))
    names += [card.owner for card in work.under(current) if card.owner][-_MOST_GONE:]
    return {name: agent for name in names if name not in shown and (agent := board.get(Agent, name))}


def _in_tree_order(agents: dict[str, Agent]) -> list[tuple[Agent, int]]:
    """Return each agent with its depth, parents before their children and older siblings first."""
    children: dict[str | None, list[Agent]] = {}
    for agent in sorted(agents.values(), key=lambda agent: (agent.created_at, agent.name)):
        parent = agent.parent if agent.parent in agents else None
        children.setdefault(parent, []).append(agent)
    ordered = []
    stack = [(root, 0) for root in reversed(children.get(None, []))]
    while stack:
        agent, depth = stack.pop()
        ordered.append((agent, depth))
        stack += [(child, depth + 1) for child in reversed(children.get(agent.name, []))]
    return ordered
