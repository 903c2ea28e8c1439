"""Polls the board for changes, on behalf of a command that has started agents."""

import time
from collections.abc import Callable, Iterator

from flybridge.board.caller import Caller
from flybridge.model.agent import Agent
from flybridge.runner.records import runs
from flybridge.store.board import Board

_POLL_SECONDS = 0.2
_LOOK_SECONDS = 2  # look this often even if the board is unchanged, since a budget in the settings may have been raised


def follow_one(person: Caller, name: str, tick: Callable[[], None]) -> Agent:
    """Wait until the agent has handed in its task, and return the agent.

    If the work is to be merged automatically, wait until the agent's run has ended.
    """
    for board in changes(person, tick):
        agent = board.agent(name)
        if not (runs.is_busy(board, agent) or (agent.started and agent.started.merge_into)):
            break
    return agent


def wait_while_paused(person: Caller) -> None:
    for board in changes(person, lambda: None):
        if not board.all_paused():
            break


def changes(person: Caller, tick: Callable[[], None]) -> Iterator[Board]:
    """Yield the board at once, then after each change and at least every few seconds. Call `tick` before each yield."""
    seen, looked_at = None, 0.0
    while True:
        board = person.store.read()
        if (head := board.head().number) != seen or time.monotonic() - looked_at > _LOOK_SECONDS:
            seen, looked_at = head, time.monotonic()
            tick()
            yield board
        time.sleep(_POLL_SECONDS)
