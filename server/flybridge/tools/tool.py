"""What a tool is, and what it is handed when it runs."""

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
        """The condition's value, as soon as it is true or when the time is up."""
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
    only_reads: bool  # so it does not create a board
    logs: bool  # though it only reads: it leaves a line on a board that is there
    replaces: bool  # what was there, as against adding to it
    runs_checks: bool  # the project's own commands, which may reach anything


def tool(
    permission: Permission,
    *,
    lean: bool = False,
    only_reads: bool = False,
    logs: bool = False,
    replaces: bool = False,
    runs_checks: bool = False,
) -> Callable[[Callable[[Call, Any], Document]], Tool]:
    """The function gives the tool its name, its description and, through its `given` parameter, its schema."""

    def declare(run: Callable[[Call, Any], Document]) -> Tool:
        description = " ".join((run.__doc__ or "").split())
        arguments = get_type_hints(run)["given"]
        return Tool(
            run.__name__, description, arguments, run, permission, lean, only_reads, logs, replaces, runs_checks
        )

    return declare
