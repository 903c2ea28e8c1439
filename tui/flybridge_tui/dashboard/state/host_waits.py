"""The prompts and questions on which agents wait in their hosts, with all that the queue shows about each."""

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
    request: Request | None  # if `is_held`, exactly as the hook sent it; otherwise as the board has it
    shown: Request | None  # the request for display, with an edit turned into a diff
    is_held: bool  # this dashboard holds the prompt, and can answer it
    root: Agent  # the top agent of the session
    is_here: bool  # the agent runs on this machine


def host_waits(board: Board, held: Mapping[str, Request], machine: str) -> dict[int, HostWait]:
    """Return every agent's waits, by the wait's id.

    A held request counts only if it came from the same agent and is of the same kind. Others can write to the board,
    and must not be able to attach a request to another agent.
    """
    found = {}
    for agent in board.agents():
        for wait in agent.waits:
            request = held.get(wait.request)
            is_held = request is not None and board.find_agent(request.agent) == agent and request.kind == wait.kind
            if not is_held:
                request = waits.request_of(wait)
            shown, root = request and previews.previewed(request), waits.root_of(board, agent)
            found[wait.id] = HostWait(agent, wait, request, shown, is_held, root, agent.machine == machine)
    return found
