"""Whose lines count as an agent's own, so that it may throw them away with no question and no alert."""

from flybridge.board.agents import registration, waits
from flybridge.model.agent import Agent
from flybridge.store.board import Board


def is_own(board: Board, writer: Agent, agent: Agent) -> bool:
    """True if the writer is the agent, one of its sub-agents, or a session that it followed in the same window.

    Where a host tells of a `/clear`, the session stays the same agent anyway.
    """
    if registration.is_under(board, writer.name, agent.name):
        return True
    return _came_before_in_its_window(waits.root_of(board, writer), agent)


def _came_before_in_its_window(earlier: Agent, agent: Agent) -> bool:
    """True if the agent's session has taken the place of the earlier one, in a host that does not tell of a clear."""
    if not (earlier.process and agent.process and agent.process.tty) or earlier.presence == "active":
        return False
    windows = [(one.pid, one.started, one.tty, one.front) for one in (earlier.process, agent.process)]
    return windows[0] == windows[1] and earlier.created_at < agent.created_at
