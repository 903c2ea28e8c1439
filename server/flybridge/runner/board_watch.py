"""Waiting on the board, for whoever has started agents."""

import time
from collections.abc import Callable, Iterator

from flybridge.board.caller import Caller
from flybridge.model.agent import Agent
from flybridge.runner.records import runs
from flybridge.store.board import Board

_POLL_SECONDS = 0.2
_LOOK_SECONDS = 2  # although the board is still: a budget in the settings may have been raised


def follow_one(person: Caller, name: str, tick: Callable[[], None]) -> Agent:
    """Until its task is handed in or, if it is to be merged, until it has ended."""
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
    seen, looked_at = None, 0.0
    while True:
        board = person.store.read()
        if (head := board.head().number) != seen or time.monotonic() - looked_at > _LOOK_SECONDS:
            seen, looked_at = head, time.monotonic()
            tick()
            yield board
        time.sleep(_POLL_SECONDS)
