"""Codex's queue of a user's messages.

`codex queue` would take the text as an argument, which anyone on the machine can read. So it goes to Codex's daemon on
its socket. With no daemon it goes to a short-lived `codex app-server`, and the session finds it within ten seconds.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from flybridge.hosts.codex import HOST
from flybridge.hosts.host_input import HostInputQueue, NoWayInError
from flybridge.hosts.transcript_values import Json
from flybridge.model.agent import Agent
from flybridge.model.wording import one_line
from flybridge.store.live import processes

_TIMEOUT_SECONDS = 10
_LOCKS = "thread-writer-locks"  # a folder in which a process keeps a file open for each of its threads
_DAEMON_SOCKET = "app-server-control/app-server-control.sock"


class CodexInputQueue(HostInputQueue):
    def add(self, agent: Agent, text: str) -> None:
        from websockets.exceptions import WebSocketException  # slow to import, and most callers only ask for the queue

        try:
            with _connection() as server:
                _add(server, agent, text)
        except (OSError, ValueError, LookupError, WebSocketException) as error:
            raise NoWayInError(f"Codex could not be asked ({error!r})") from error


class _AppServer:
    """A client of Codex's JSON-RPC interface."""

    def __init__(self, send: Callable[[str], object], receive: Callable[[], str | bytes]) -> None:
        self._send, self._receive, self._count = send, receive, 0
        client = {"name": "flybridge", "version": "1"}
        self.ask("initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}})
        self._send(json.dumps({"method": "initialized"}))

    def ask(self, method: str, params: Json) -> Json:
        """Return the reply to a request, which has either a "result" or an "error"."""
        self._count += 1
        self._send(json.dumps({"id": self._count, "method": method, "params": params}))
        while True:
            reply: Json = json.loads(self._receive())
            if reply.get("id") == self._count and "method" not in reply:
                return reply


def _add(server: _AppServer, agent: Agent, text: str) -> None:
    if _may_be_cleared(server, agent):
        raise NoWayInError("a newer conversation may have taken its place in Codex, as after /clear")
    thread = {"threadId": agent.host_id}
    message = {"clientUserMessageId": str(uuid.uuid4()), "input": [{"type": "text", "text": text}]}
    added = server.ask("thread/queue/add", thread | message)
    if "error" in added:
        raise NoWayInError(f"Codex's queue refused it ({one_line(added['error']['message'], 120)})")
    if agent.turn != "interrupted":
        return
    # After Esc the queue stands still, and only the server that runs the session can start it.
    queued = thread | {"queuedSubmissionId": added["result"]["queuedSubmission"]["id"]}
    has_started = "result" in server.ask("thread/queue/start", queued)
    if not has_started and server.ask("thread/queue/delete", queued)["result"]["deleted"]:
        raise NoWayInError("Codex holds its queue after an interruption")


def _may_be_cleared(server: _AppServer, agent: Agent) -> bool:
    """True if Codex may be keeping the conversation although no terminal shows it, as it does for a minute.

    It does not tell which one a terminal shows. So this is true of any but a folder's latest conversation, while the
    process holds more of those than there are terminals for them. Raises if it is not seen to hold this one at all.
    """
    assert agent.process
    files = map(Path, processes.open_files(agent.process.pid))
    held = {file.stem for file in files if file.parent.name == _LOCKS and not file.name.startswith(".")}
    threads = {one: server.ask("thread/read", {"threadId": one}).get("result", {}).get("thread") for one in held}
    if not (ours := threads.get(agent.host_id)):
        raise NoWayInError("Codex is not seen to have this conversation open")
    # One that has had no prompt yet cannot be read from another process.
    beside = [one for one, thread in threads.items() if thread is None or _is_beside(thread, ours)]
    terminals = 1
    if agent.process.front or not agent.process.tty:  # it is a daemon
        terminals = len(processes.in_terminals(agent.process.name, ours["cwd"]))
    return max(beside, default="") > agent.host_id and len(beside) > terminals  # the ids begin with their time


def _is_beside(thread: Json, ours: Json) -> bool:
    """True if the thread is a user's conversation in the same folder, and not a sub-agent's."""
    return bool(thread["cwd"] == ours["cwd"] and thread.get("threadSource") == "user")


@contextmanager
def _connection() -> Iterator[_AppServer]:
    from websockets.sync.client import unix_connect

    socket = os.path.join(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex"), _DAEMON_SOCKET)
    with ExitStack() as stack:
        daemon = None
        if sys.platform != "win32":
            with suppress(OSError):  # none runs
                daemon = stack.enter_context(unix_connect(os.path.realpath(socket), compression=None))
        if daemon:
            yield _AppServer(daemon.send, partial(daemon.recv, _TIMEOUT_SECONDS))
        else:
            yield stack.enter_context(_new_app_server())


@contextmanager
def _new_app_server() -> Iterator[_AppServer]:
    program = shutil.which(HOST.program)
    if program is None:
        raise NoWayInError(f"`{HOST.program}` is not on the PATH here")
    pipe, home = subprocess.PIPE, os.path.expanduser("~")  # in the project, it would read settings that agents can edit
    with subprocess.Popen(
        [program, "app-server"], cwd=home, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, encoding="utf-8"
    ) as process:
        assert process.stdout
        timer = threading.Timer(_TIMEOUT_SECONDS, process.terminate)
        timer.start()
        try:
            yield _AppServer(partial(print, file=process.stdin, flush=True), process.stdout.readline)
        finally:
            timer.cancel()
            process.terminate()


INPUT_QUEUE = CodexInputQueue()
