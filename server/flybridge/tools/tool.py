"""The `Tool` record, the `@tool` decorator, and the `Call` that a tool receives when it runs."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from flybridge.board.agents import presence
from flybridge.board.caller import Caller, Progress
from flybridge.board.messages import board_for_agents
from flybridge.model.agent import Permission
from flybridge.model.record import Document
from flybridge.store.board import Board
from flybridge.tools.arguments import Arguments

T = TypeVar("T")


@dataclass(frozen=True)
class Call(Caller):
    progress: Progress
    cancelled: threading.Event

    @property
    def board(self) -> Board:
        return board_for_agents(self.store)

    def wait_for(self, condition: Callable[[], T], seconds: float) -> T:
        """Wait until the condition is true, the time is up or the call is cancelled. Return its last value."""
        deadline = time.monotonic() + seconds
        while True:
            end = self.board.index.head().end
            value = condition()
            if value or (left := deadline - time.monotonic()) <= 0:
                return value
            self.store.log.wait(end, min(left, 1))
            presence.renew(self.store, self.name)
            if self.cancelled.is_set():
                return value


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Call, Any], Document]
    permission: Permission
    lean: bool
    only_reads: bool  # it changes no task, and so does not create a board
    logs: bool  # although it only reads, it logs an event if the board exists
    replaces: bool  # it can overwrite existing data, and not only add to it
    runs_checks: bool  # it runs the project's own commands, which may reach anything


def tool(
    permission: Permission,
    *,
    lean: bool = False,
    only_reads: bool = False,
    logs: bool = False,
    replaces: bool = False,
    runs_checks: bool = False,
) -> Callable[[Callable[[Call, Any], Document]], Tool]:
    """Return a decorator that turns a function into a `Tool`.

    The function's name and docstring are the tool's name and description. The type of `given` gives its schema.
    """

    def declare(run: Callable[[Call, Any], Document]) -> Tool:
        description = " ".join((run.__doc__ or "").split())
        arguments = get_type_hints(run)["given"]
        return Tool(
            run.__name__, description, arguments, run, permission, lean, only_reads, logs, replaces, runs_checks
        )

    return declare
