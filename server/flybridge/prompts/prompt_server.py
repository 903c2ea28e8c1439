"""A dashboard's end of the private way to waiting hooks. This is the only code that can send an allow.

A hook connects and sends its request. The desk answers on that same connection, so an answer serves no other request.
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
from flybridge.model.waits import Request
from flybridge.store.live import runtime_dir
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_BEAT_SECONDS = 1
_TIDY_SECONDS = 2  # between looks at whether the socket is still there
_PATIENCE_SECONDS = 3
_GONE = "That prompt is no longer open here: it was answered, or went back to its host. Nothing was sent."


class _Line:
    """To one hook."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(_PATIENCE_SECONDS)
        self.connection, self.reader = connection, connection.makefile("rb")
        self.turn = threading.Lock()
        self.is_settled = False

    def send(self, **words: object) -> None:
        self.connection.sendall(json.dumps(words).encode() + b"\n")


class Desk:
    def __init__(self, store: Store, announce: Callable[[], object], is_attended: Callable[[], bool]) -> None:
        """`announce` is called when `held` is new, and `is_attended` asked about the focus, both from any thread."""
        self.held: dict[str, Request] = {}  # those that can be answered now, by id
        self.trouble = ""  # why none can
        self._store, self._announce, self._is_attended = store, announce, is_attended
        self._lines: dict[str, _Line] = {}
        self._changing = threading.Lock()
        self._stopped = threading.Event()
        self._path = ""
        self._alarm, self._trigger = socket.socketpair()  # closing the second wakes all that wait on the first
        self._attending: list[threading.Thread] = []

    def serve(self) -> None:
        """Until stopped, and every prompt is back with its host."""
        if sys.platform == "win32":
            self.trouble = "Prompts cannot be answered from the dashboard on Windows."
            return
        try:
            self._listen(str(self._store.folder.path))
        except OSError as error:
            self.trouble = f"Prompts cannot be answered from the dashboard: {error}"
            self._announce()
        for thread in self._attending:
            thread.join(_PATIENCE_SECONDS)
        self._alarm.close()
        self._trigger.close()

    def stop(self) -> None:
        self._stopped.set()
        self._trigger.close()
        if self._path:
            _remove_dead([self._path])  # its knock wakes the listener

    def allow(self, request: Request) -> None:
        """Also approves a plan."""
        if request.kind == "host_question":
            raise InvalidError("A question needs an answer.")
        self._decide(request, "allow")

    def deny(self, request: Request, reason: str = "") -> None:
        """Also returns a plan, and declines a question."""
        self._decide(request, "deny", reason=reason)

    def answer(self, request: Request, answers: Sequence[str]) -> None:
        if not answers or len(answers) != len(request.questions) or not all(map(str.strip, answers)):
            raise InvalidError("Each of the questions needs an answer.")
        self._decide(request, "allow", answers=answers)

    def hand_back(self, request: Request) -> None:
        """The host shows its own dialog at once."""
        if line := self._lines.get(request.id):
            with line.turn, suppress(OSError):
                line.send(id=request.id, verdict="none")
            self._release(request)

    def _listen(self, board: str) -> None:
        _remove_dead(runtime_dir.desks(board))
        path = os.path.join(runtime_dir.folder(board), runtime_dir.desk_prefix(board) + os.urandom(4).hex())
        with runtime_dir.new_socket() as listener:
            with runtime_dir.Address(path) as address:
                listener.bind(address)
            try:
                listener.listen(64)
                listener.settimeout(_TIDY_SECONDS)
                self._path = path
                while not self._stopped.is_set() and os.path.exists(path):
                    with suppress(TimeoutError):
                        thread = threading.Thread(target=self._attend, args=[listener.accept()[0]], daemon=True)
                        self._attending = [*filter(threading.Thread.is_alive, self._attending), thread]
                        thread.start()
            finally:
                with suppress(FileNotFoundError):
                    os.remove(path)
        if not self._stopped.is_set():
            self._listen(board)  # someone has tidied the folder

    def _attend(self, connection: socket.socket) -> None:
        """Whatever goes wrong, the connection closes and the hook gives the prompt to its host."""
        line, upkeep = _Line(connection), Caller.upkeep(self._store)
        with connection, line.reader, suppress(OSError, ValueError, FlybridgeError):
            request = Request.model_validate(json.loads(line.reader.readline()))
            with self._changing:
                if request.id in self._lines or self._stopped.is_set():
                    return
                self._lines[request.id], self.held = line, self.held | {request.id: request}
            try:
                waits.prompted(upkeep, request, held=True)
                if waits.find(self._store.read(), request):
                    self._announce()
                    self._keep(line, request)
            finally:
                with line.turn:
                    self._release(request)
            if not (line.is_settled or request.is_patient):  # that hook waits for the next dashboard
                waits.handed_back(upkeep, request)

    def _keep(self, line: _Line, request: Request) -> None:
        """Return when the hook has left."""
        came = time.monotonic()
        hides_nothing = not request.hides_dialog or waits.is_headless(self._store.read(), request)
        seconds = self._store.settings().dashboard.hold_seconds
        while not self._stopped.is_set():
            left = came + seconds - time.monotonic()
            holds = hides_nothing or left > 0 or self._is_attended()
            is_open = waits.find(self._store.read(), request) is not None
            with line.turn:
                try:
                    line.send(holds=holds) if is_open else line.send(id=request.id, verdict="none")
                except OSError:
                    return
            self._rest(line, _BEAT_SECONDS if hides_nothing or left <= 0 else min(left, _BEAT_SECONDS))

    def _rest(self, line: _Line, seconds: float) -> None:
        """Less long if the desk is stopped, or the hook confirms an answer or leaves."""
        with selectors.DefaultSelector() as selector:
            for source in (line.connection, self._alarm):
                selector.register(source, selectors.EVENT_READ)
            if selector.select(seconds):
                self._stopped.wait(0.05)

    def _release(self, request: Request) -> None:
        with self._changing:
            self._lines.pop(request.id, None)
            self.held = {key: one for key, one in self.held.items() if key != request.id}
        self._announce()

    def _decide(
        self, request: Request, verdict: Literal["allow", "deny"], reason: str = "", answers: Sequence[str] = ()
    ) -> None:
        """`request` is the one that the person saw."""
        if not request.hides_dialog:
            inferred_state.follow(self._store)  # a host that has been answered ignores its hook, and does not tell it
        line = self._lines.get(request.id)
        if line is None or self.held.get(request.id) != request or not waits.find(self._store.read(), request):
            raise ConflictError(_GONE)
        with line.turn:
            try:
                line.send(id=request.id, verdict=verdict, reason=reason, answers=list(answers))
                line.is_settled = line.reader.readline().strip() == request.id.encode()
            except TimeoutError:
                line.connection.shutdown(socket.SHUT_RDWR)
                self._log(request, verdict, "its hook did not confirm that")
                raise ConflictError("The hook did not confirm the answer. Look at the agent's terminal.") from None
            except (OSError, ValueError):
                raise ConflictError(_GONE) from None
        if not line.is_settled:
            raise ConflictError(_GONE)
        self._release(request)
        self._log(request, verdict, reason or "; ".join(answers), settles=True)
        if answers and self._store.settings().observe == "work":
            Caller.person(self._store).commit(lambda tx: _keep_answers(tx, request, answers))

    def _log(self, request: Request, verdict: str, words: str, *, settles: bool = False) -> None:
        def enter(tx: Transaction) -> None:
            agent = tx.agent(request.agent)
            type_: EventType = "prompt.allowed" if verdict == "allow" else "prompt.denied"
            summary = f"{agent.name}: {request.outline}" + (f" ({words})" if words else "")
            facts = {"agent": agent.name, "kind": request.kind, "tool": request.tool, "confirmed": settles}
            tx.emit(type_, summary, waits.task_of(tx, agent.name), workflow_id=None, **facts)
            waits.end(tx, agent, lambda wait: settles and wait.request == request.id)

        Caller.person(self._store).commit(enter)


def _keep_answers(tx: Transaction, request: Request, answers: Sequence[str]) -> None:
    asker = tx.agent(request.agent).name
    for question, answer in zip(request.questions, answers, strict=True):
        decisions.record_answer(tx, waits.task_of(tx, asker), asker, question.text[:MESSAGE_CHARACTERS], answer)


def _remove_dead(desks: list[str]) -> None:
    for path in desks:
        with suppress(OSError), runtime_dir.new_socket() as probe, runtime_dir.Address(path) as address:
            probe.setblocking(False)
            try:
                probe.connect(address)
            except ConnectionRefusedError:
                os.remove(path)
