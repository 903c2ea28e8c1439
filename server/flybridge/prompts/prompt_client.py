"""A hook's end of the private way to the dashboards. Every failure, time-out and doubt ends with no verdict."""

from __future__ import annotations

import json
import selectors
import socket
import time
from contextlib import ExitStack, suppress

from flybridge.hosts.step import Ask, Step, Verdict
from flybridge.store.live import runtime_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flybridge.hosts.step import Json

_SILENCE_SECONDS = 3  # after which a dashboard counts as suspended or stuck


def put_to_person(board: str, step: Step, ask: Ask, seconds: float, apply: Callable[[Verdict], None]) -> str:
    """Returns "decided" once `apply` has run, "noted" if a dashboard will tell the board, and else ""."""
    request = ask.request(step)
    with ExitStack() as stack:
        lines = stack.enter_context(selectors.DefaultSelector())
        with suppress(OSError):
            runtime_dir.leave_request(board, ask.id, request)
            for desk in [] if ask.why_unanswerable else runtime_dir.desks(board):
                with suppress(OSError):
                    lines.register(_connect(stack, desk, request), selectors.EVENT_READ, _Desk())
        return _wait(lines, ask.id, time.monotonic() + seconds, apply)


class _Desk:
    def __init__(self) -> None:
        self.unread = b""
        self.heard_at = time.monotonic()
        self.holds = True


def _connect(stack: ExitStack, desk: str, request: Json) -> socket.socket:
    line = stack.enter_context(runtime_dir.new_socket())
    line.settimeout(_SILENCE_SECONDS)
    with runtime_dir.Address(desk) as address:
        line.connect(address)
    line.sendall(json.dumps(request).encode() + b"\n")
    return line


def _wait(lines: selectors.BaseSelector, request_id: str, deadline: float, apply: Callable[[Verdict], None]) -> str:
    while True:
        now = time.monotonic()
        alive = [key.data for key in lines.get_map().values() if now - key.data.heard_at < _SILENCE_SECONDS]
        if now > deadline or not any(desk.holds for desk in alive):
            return "noted" if any(not desk.holds for desk in alive) else ""
        for key, _ in lines.select(0.2):
            line, desk = key.fileobj, key.data
            assert isinstance(line, socket.socket)
            for words in _read(lines, line, desk):
                desk.heard_at, desk.holds = time.monotonic(), words.get("holds") is True
                if words.get("id") != request_id:
                    continue
                if words["verdict"] not in ("allow", "deny"):
                    return "noted"
                apply(Verdict(allows=words["verdict"] == "allow", reason=words["reason"], answers=words["answers"]))
                with suppress(OSError):
                    line.sendall(f"{request_id}\n".encode())
                return "decided"


def _read(lines: selectors.BaseSelector, line: socket.socket, desk: _Desk) -> list[Json]:
    with suppress(OSError, ValueError):
        if received := line.recv(65_536):
            *whole, desk.unread = (desk.unread + received).split(b"\n")
            return [json.loads(text) for text in whole]
    lines.unregister(line)
    return []
