"""The hook's end of the sockets to the dashboards. Any failure, time-out or doubt ends with no verdict."""

from __future__ import annotations

import json
import selectors
import socket
import time
from contextlib import ExitStack, suppress

from flybridge.hosts.step import HostRequest, Step, Verdict
from flybridge.store.live import runtime_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal

    from flybridge.hosts.step import Json

    Outcome = Literal[
        "decided",  # the person gave a verdict, and it has been passed on
        "noted",  # there is no verdict, but a dashboard has told the board of the request
        "unheard",  # no dashboard is open or answers, or the time is up
    ]

_SILENCE_SECONDS = 3  # after which a dashboard counts as suspended or stuck


def put_to_person(
    board: str, step: Step, request: HostRequest, deadline: float, pass_on: Callable[[Verdict], None]
) -> Outcome:
    """Send the request to the board's open dashboards, and call `pass_on` with the first verdict.

    Waits for as long as a dashboard asks it to, but not past the deadline, which is by `time.monotonic`.
    """
    document = request.document(step)
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        with suppress(OSError):
            runtime_dir.leave_request(board, request.id, document)
            if not request.why_unanswerable:
                for path in runtime_dir.prompt_sockets(board):
                    with suppress(OSError):
                        selector.register(_connect(stack, path, document), selectors.EVENT_READ, _Dashboard())
        return _wait(selector, request.id, deadline, pass_on)


class _Dashboard:
    """What the hook knows of one dashboard that has its request."""

    def __init__(self) -> None:
        self.unread = b""  # the start of a line whose end has yet to come
        self.heard_at = time.monotonic()
        self.holds = True  # it wants the hook to go on waiting


def _connect(stack: ExitStack, path: str, document: Json) -> socket.socket:
    """Connect to a dashboard's socket, and send it the request."""
    connection = stack.enter_context(runtime_dir.new_socket())
    connection.settimeout(_SILENCE_SECONDS)
    with runtime_dir.Address(path) as address:
        connection.connect(address)
    connection.sendall(json.dumps(document).encode() + b"\n")
    return connection


def _wait(
    selector: selectors.BaseSelector, request_id: str, deadline: float, pass_on: Callable[[Verdict], None]
) -> Outcome:
    """Read the dashboards' messages until one gives a verdict, or none wants the hook to wait any longer."""
    while True:
        now = time.monotonic()
        alive = [key.data for key in selector.get_map().values() if now - key.data.heard_at < _SILENCE_SECONDS]
        if now > deadline or not any(dashboard.holds for dashboard in alive):
            if any(not dashboard.holds for dashboard in alive):
                return "noted"
            return "unheard"
        for key, _ in selector.select(0.2):
            connection, dashboard = key.fileobj, key.data
            assert isinstance(connection, socket.socket)
            for message in _read(selector, connection, dashboard):
                dashboard.heard_at, dashboard.holds = time.monotonic(), message.get("holds") is True
                if message.get("id") != request_id:
                    continue
                if message["verdict"] not in ("allow", "deny"):
                    return "noted"
                allows = message["verdict"] == "allow"
                reach = message.get("reach") or ""
                pass_on(Verdict(allows=allows, reason=message["reason"], answers=message["answers"], reach=reach))
                with suppress(OSError):
                    connection.sendall(f"{request_id}\n".encode())  # confirms the verdict
                return "decided"


def _read(selector: selectors.BaseSelector, connection: socket.socket, dashboard: _Dashboard) -> list[Json]:
    """Return the whole messages that have come. Stop listening to a connection that is closed or sends nonsense."""
    with suppress(OSError, ValueError):
        if received := connection.recv(65_536):
            *lines, dashboard.unread = (dashboard.unread + received).split(b"\n")
            return [json.loads(line) for line in lines]
    selector.unregister(connection)
    return []
