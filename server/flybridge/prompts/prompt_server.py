"""The dashboard's end of the sockets to waiting hooks. This is the only code that can send an allow.

A hook connects and sends its request. The server answers on that connection, so an answer serves no other request.
Meanwhile it tells the hook every second whether to go on waiting, and the hook leaves when that stops.
"""

import json
import os
import selectors
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from flybridge.board import decisions
from flybridge.board.agents import inferred_state, waits
from flybridge.board.caller import Caller
from flybridge.model.errors import ConflictError, FlybridgeError, InvalidError
from flybridge.model.event_types import EventType
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.waits import Reach, Request
from flybridge.store.live import runtime_dir
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_HEARTBEAT_SECONDS = 1
_SOCKET_CHECK_SECONDS = 2  # between looks at whether the socket is still there
_TIMEOUT_SECONDS = 3
_GONE = "That prompt is no longer open here: it was answered, or went back to its host. Nothing was sent."


class _HookConnection:
    """The connection to one waiting hook."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(_TIMEOUT_SECONDS)
        self.connection, self.reader = connection, connection.makefile("rb")
        self.lock = threading.Lock()
        self.has_confirmed = False

    def send(self, **message: object) -> None:
        self.connection.sendall(json.dumps(message).encode() + b"\n")


class PromptServer:
    """Holds the requests of one board's waiting hooks, and sends them the person's verdicts."""

    def __init__(self, store: Store, announce: Callable[[], object], is_attended: Callable[[], bool]) -> None:
        """Make a server that calls `announce` when `held` changes, and `is_attended` to ask if the person is looking.

        It calls both from any thread.
        """
        self.held: dict[str, Request] = {}  # the requests that can be answered now, by id
        self.trouble = ""  # why no request can be answered, if that is so
        self._store, self._announce, self._is_attended = store, announce, is_attended
        self._hooks: dict[str, _HookConnection] = {}
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._path = ""
        self._stop_reader, self._stop_writer = socket.socketpair()  # closing the writer wakes every thread
        self._threads: list[threading.Thread] = []

    def serve(self) -> None:
        """Serve hooks until `stop` is called, and return once every prompt is back with its host."""
        if sys.platform == "win32":
            self.trouble = "Prompts cannot be answered from the dashboard on Windows."
            return
        try:
            self._listen(str(self._store.folder.path))
        except OSError as error:
            self.trouble = f"Prompts cannot be answered from the dashboard: {error}"
            self._announce()
        for thread in self._threads:
            thread.join(_TIMEOUT_SECONDS)
        self._stop_reader.close()
        self._stop_writer.close()

    def stop(self) -> None:
        self._stopped.set()
        self._stop_writer.close()
        if self._path:
            _remove_dead_sockets([self._path])  # this connects once, which unblocks `accept()`

    def allow(self, request: Request, reach: Reach | None = None) -> None:
        """Allow a call, or approve a plan. With `reach`, also give the request's grant of that reach."""
        if request.kind == "host_question":
            raise InvalidError("A question needs an answer.")
        if reach and not any(grant.reach == reach for grant in request.grants):
            raise InvalidError(f"Its host offers no rule for this {reach}. Nothing was sent.")
        self._decide(request, "allow", reach=reach)

    def deny(self, request: Request, reason: str = "") -> None:
        """Deny a call, send a plan back, or decline a question."""
        self._decide(request, "deny", reason=reason)

    def answer(self, request: Request, answers: Sequence[str]) -> None:
        """Answer the request's questions, in their order."""
        if not answers or len(answers) != len(request.questions) or not all(map(str.strip, answers)):
            raise InvalidError("Each of the questions needs an answer.")
        self._decide(request, "allow", answers=answers)

    def hand_back(self, request: Request) -> None:
        """Let the hook go with no verdict, so that the host shows its own dialog at once."""
        if hook := self._hooks.get(request.id):
            with hook.lock, suppress(OSError):
                hook.send(id=request.id, verdict="none")
            self._release(request)

    def _listen(self, board: str) -> None:
        """Accept hooks until the server is stopped, and serve each in a thread of its own."""
        _remove_dead_sockets(runtime_dir.prompt_sockets(board))
        path = os.path.join(runtime_dir.folder(board), runtime_dir.prompt_socket_prefix(board) + os.urandom(4).hex())
        with runtime_dir.new_socket() as listener:
            with runtime_dir.Address(path) as address:
                listener.bind(address)
            try:
                listener.listen(64)
                listener.settimeout(_SOCKET_CHECK_SECONDS)
                self._path = path
                while not self._stopped.is_set() and os.path.exists(path):
                    with suppress(TimeoutError):
                        thread = threading.Thread(target=self._serve_hook, args=[listener.accept()[0]], daemon=True)
                        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
                        thread.start()
            finally:
                with suppress(FileNotFoundError):
                    os.remove(path)
        if not self._stopped.is_set():
            self._listen(board)  # someone has deleted the socket

    def _serve_hook(self, connection: socket.socket) -> None:
        """Read a hook's request and hold it. After any error, the connection closes and the host gets the prompt."""
        hook, upkeep = _HookConnection(connection), Caller.upkeep(self._store)
        with connection, hook.reader, suppress(OSError, ValueError, FlybridgeError):
            request = Request.model_validate(json.loads(hook.reader.readline()))
            with self._lock:
                if request.id in self._hooks or self._stopped.is_set():
                    return
                self._hooks[request.id], self.held = hook, self.held | {request.id: request}
            try:
                waits.prompted(upkeep, request, held=True)
                if waits.find(self._store.read(), request):
                    self._announce()
                    self._hold(hook, request)
            finally:
                with hook.lock:
                    self._release(request)
            if not (hook.has_confirmed or request.is_patient):  # that hook waits for the next dashboard
                waits.handed_back(upkeep, request)

    def _hold(self, hook: _HookConnection, request: Request) -> None:
        """Tell the hook every second whether to go on waiting. Return when it has left."""
        came = time.monotonic()
        hides_nothing = not request.hides_dialog or waits.is_headless(self._store.read(), request)
        seconds = self._store.settings().dashboard.hold_seconds
        while not self._stopped.is_set():
            left = came + seconds - time.monotonic()
            holds = hides_nothing or left > 0 or self._is_attended()
            is_open = waits.find(self._store.read(), request) is not None
            with hook.lock:
                try:
                    if is_open:
                        hook.send(holds=holds)
                    else:
                        hook.send(id=request.id, verdict="none")
                except OSError:
                    return
            if hides_nothing or left <= 0:
                self._wait_for_next_beat(hook, _HEARTBEAT_SECONDS)
            else:
                self._wait_for_next_beat(hook, min(left, _HEARTBEAT_SECONDS))

    def _wait_for_next_beat(self, hook: _HookConnection, seconds: float) -> None:
        """Sleep for these seconds, or until the server is stopped or the hook confirms an answer or leaves."""
        with selectors.DefaultSelector() as selector:
            for source in (hook.connection, self._stop_reader):
                selector.register(source, selectors.EVENT_READ)
            if selector.select(seconds):
                self._stopped.wait(0.05)

    def _release(self, request: Request) -> None:
        with self._lock:
            self._hooks.pop(request.id, None)
            self.held = {key: one for key, one in self.held.items() if key != request.id}
        self._announce()

    def _decide(
        self,
        request: Request,
        verdict: Literal["allow", "deny"],
        reason: str = "",
        answers: Sequence[str] = (),
        reach: Reach | None = None,
    ) -> None:
        """Send a verdict, and log it once the hook confirms it. Raises unless this very request is still open."""
        if not request.hides_dialog:
            inferred_state.follow(self._store)  # a host that has been answered ignores its hook, and does not tell it
        hook = self._hooks.get(request.id)
        if hook is None or self.held.get(request.id) != request or not waits.find(self._store.read(), request):
            raise ConflictError(_GONE)
        with hook.lock:
            try:
                hook.send(id=request.id, verdict=verdict, reason=reason, answers=list(answers), reach=reach)
                hook.has_confirmed = hook.reader.readline().strip() == request.id.encode()
            except TimeoutError:
                hook.connection.shutdown(socket.SHUT_RDWR)
                self._log(request, verdict, "its hook did not confirm that", reach)
                raise ConflictError("The hook did not confirm the answer. Look at the agent's terminal.") from None
            except (OSError, ValueError):
                raise ConflictError(_GONE) from None
        if not hook.has_confirmed:
            raise ConflictError(_GONE)
        self._release(request)
        self._log(request, verdict, reason or "; ".join(answers), reach, confirmed=True)
        if answers and self._store.settings().observe == "work":
            Caller.person(self._store).commit(lambda tx: _record_answers(tx, request, answers))

    def _log(self, request: Request, verdict: str, words: str, reach: Reach | None, *, confirmed: bool = False) -> None:
        """Log the verdict. If the hook has confirmed it, end the agent's wait too.

        Of a grant, only the reach is logged, since a rule can hold a whole command.
        """

        def enter(tx: Transaction) -> None:
            agent = tx.agent(request.agent)
            type_: EventType = "prompt.allowed" if verdict == "allow" else "prompt.denied"
            summary = f"{agent.name}: {request.outline}"
            if reach:
                summary += f", and the like from now on in this {reach}"
            if words:
                summary += f" ({words})"
            facts = {"agent": agent.name, "kind": request.kind, "tool": request.tool, "confirmed": confirmed}
            facts["request"] = request.id
            if reach:
                facts["always"] = reach
            tx.emit(type_, summary, waits.task_of(tx, agent.name), workflow_id=None, **facts)
            waits.end(tx, agent, lambda wait: confirmed and wait.request == request.id)

        Caller.person(self._store).commit(enter)


def _record_answers(tx: Transaction, request: Request, answers: Sequence[str]) -> None:
    """Record each answer as one of the person's decisions."""
    asker = tx.agent(request.agent).name
    for question, answer in zip(request.questions, answers, strict=True):
        decisions.record_answer(tx, waits.task_of(tx, asker), asker, question.text[:MESSAGE_CHARACTERS], answer)


def _remove_dead_sockets(paths: list[str]) -> None:
    """Connect to each socket, and delete those on which no dashboard listens any more."""
    for path in paths:
        with suppress(OSError), runtime_dir.new_socket() as probe, runtime_dir.Address(path) as address:
            probe.setblocking(False)
            try:
                probe.connect(address)
            except ConnectionRefusedError:
                os.remove(path)
