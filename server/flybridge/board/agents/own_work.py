"""Whose lines count as an agent's own, so that it may throw them away with no question and no alert."""

from flybridge.board.agents import registration
from flybridge.model.agent import Agent
from flybridge.store.board import Board


def is_own(board: Board, writer: Agent, agent: Agent) -> bool:
    """True if the writer is the agent, one of its sub-agents, or a session that it followed in the same window.

    Where a host tells of a `/clear`, the session stays the same agent anyway.
    """
    if registration.is_under(board, writer.name, agent.name):
        return True
    return any(_came_before_in_its_window(one, agent) for one in (writer, *board.ancestors(writer.name)))


def _came_before_in_its_window(earlier: Agent, agent: Agent) -> bool:
    """True if the agent's session has taken the place of the earlier one, in a host that does not tell of a clear."""
    if not (agent.process and agent.process.window) or earlier.presence == "active":
        return False
    window = earlier.process.window if earlier.process else earlier.ended_in
    return window == agent.process.window and earlier.created_at < agent.created_at
