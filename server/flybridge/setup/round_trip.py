"""Running the registered commands as a host would, on a scratch board."""

import json
import os
import shlex
import subprocess
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from flybridge.board import messages
from flybridge.board.caller import Caller
from flybridge.hosts.host_hooks import HostHooks
from flybridge.model.errors import ConflictError
from flybridge.model.wording import one_line
from flybridge.store import error_log
from flybridge.store.store import Store

if TYPE_CHECKING:
    from flybridge.hosts.step import Moment

_SECONDS = 60
_HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "1"}}
_REQUESTS = (
    {"id": 1, "method": "initialize", "params": _HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/call", "params": {"name": "list_tasks", "arguments": {}}},
)


def through_server(command: list[str], scratch: Path) -> None:
    """Start the server, and raise unless it answers a tool call."""
    with (scratch / "stderr").open("w+", encoding="utf-8", errors="replace") as stderr:
        arguments = [*command, "--board", str(scratch / "empty")]
        with subprocess.Popen(
            arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, env=_bare_environment(), bufsize=0
        ) as server:
            assert server.stdin and server.stdout
            limit = threading.Timer(_SECONDS, server.kill)
            limit.start()
            try:
                answer = b""
                for request in _REQUESTS:
                    server.stdin.write(json.dumps({"jsonrpc": "2.0"} | request).encode() + b"\n")
                    if "id" in request:  # a notification gets no answer
                        answer = server.stdout.readline()
            except BrokenPipeError:
                answer = b""
            finally:
                limit.cancel()
        if b"next_offset" not in answer:
            stderr.seek(0)
            cause = stderr.read().strip().rpartition("\n")[2] or answer.decode(errors="replace") or "no answer"
            raise ConflictError(f"The server failed: {one_line(cause)}")


def through_hook(hooks: HostHooks, command: str, store: Store) -> None:
    """Run the hook, and raise unless an agent appears and a message to it comes out of its next hook."""
    board, session, text = str(store.folder.path), f"doctor-{hooks.host.name}", "Is anybody there?"

    def run(moment: "Moment") -> str:
        words, payload = hooks.probe(moment, session, str(store.folder.root))
        arguments = [*shlex.split(command), *words, "--board", board]
        done = subprocess.run(
            arguments,
            input=json.dumps(payload).encode(),
            capture_output=True,
            env=_bare_environment(),
            timeout=_SECONDS,
            check=False,
        )
        return (done.stdout + done.stderr).decode(errors="replace")

    output = run("start")
    if store.read().find_agent(session):
        messages.send(Caller.person(store), session, text)
        output = run("after")
    if text not in output:
        if failures := error_log.since(board, 0):
            cause = failures[-1].summary
        else:
            cause = output.strip().rpartition("\n")[2] or "no answer"
        raise ConflictError(f"The hook delivered nothing: {one_line(cause)}")


def _bare_environment() -> dict[str, str]:
    """Return the environment without Flybridge's variables and the person's PATH, since a host may pass on neither."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("FLYBRIDGE_")}
    return variables | {"PATH": os.defpath}
