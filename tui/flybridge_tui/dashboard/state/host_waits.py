"""What agents wait for in their hosts, in full."""

from collections.abc import Mapping
from typing import NamedTuple

from flybridge.board.agents import waits
from flybridge.model.agent import Agent
from flybridge.model.waits import Request, Wait
from flybridge.prompts import previews
from flybridge.store.board import Board


class HostWait(NamedTuple):
    agent: Agent
    wait: Wait
    request: Request | None  # if `is_held`, the very one that its hook sent
    shown: Request | None  # the same, with an edit as a diff
    is_held: bool
    root: Agent  # of its session
    is_here: bool  # on this machine


def host_waits(board: Board, held: Mapping[str, Request], machine: str) -> dict[int, HostWait]:
    """By the wait's id. The board can be written by others, so it cannot lend a held request to another agent."""
    found = {}
    for agent in board.agents():
        for wait in agent.waits:
            request = held.get(wait.request)
            is_held = request is not None and board.find_agent(request.agent) == agent and request.kind == wait.kind
            request = request if is_held else waits.request_of(wait)
            shown, root = request and previews.previewed(request), waits.root_of(board, agent)
            found[wait.id] = HostWait(agent, wait, request, shown, is_held, root, agent.machine == machine)
    return found
