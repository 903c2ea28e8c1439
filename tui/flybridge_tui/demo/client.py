"""A Flybridge server process and a minimal MCP client for it. The SDK's client would double the start-up time."""

import itertools
import json
import subprocess
import sys
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import __version__
from flybridge.model.record import Document

_SERVE = (sys.executable, "-P", "-c", "from flybridge_tui.cli import main; main()", "serve")
_HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "demo", "version": __version__}}


class Reply(NamedTuple):
    text: str
    refused: bool
    mail: str


class Client:
    """Threads may share it. Once the process has ended, every call raises ConnectionError."""

    def __init__(self, project: Path, errors: Path) -> None:
        with errors.open("ab") as stderr:
            # A session of its own keeps the terminal's signals from it. It ends with its stdin if we are killed.
            self._process = subprocess.Popen(
                _SERVE,
                cwd=project,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        self._turn = threading.RLock()
        self._numbers = itertools.count(1)
        self._pending: dict[int, tuple[str, Future[Document]]] = {}
        self._open = True
        self._greeted = False
        self._hello = self._request("initialize", _HELLO)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def call(self, tool: str, arguments: Document, call_id: str) -> Reply:
        self._hello.result()
        with self._turn:
            if not self._greeted:
                self._write({"method": "notifications/initialized"})
                self._greeted = True
        params = {"name": tool, "arguments": arguments, "_meta": {"claudecode/toolUseId": call_id}}
        result = self._request("tools/call", params).result()["result"]
        first, *rest = (block["text"] for block in result["content"])
        return Reply(first, result.get("isError", False), "\n".join(rest))

    def kill(self) -> None:
        """End the server. Calls that may be running git or a check end first, so that no child outlives it."""
        with self._turn:
            self._open = False
            busy = [future for tool, future in self._pending.values() if tool]
        wait(busy, timeout=10)
        self._process.kill()
        self._reader.join()
        with suppress(OSError), self._process:
            pass  # leaving the block closes the pipes and reaps the process

    def _request(self, method: str, params: Document) -> Future[Document]:
        future: Future[Document] = Future()
        with self._turn:
            number = next(self._numbers)
            self._write({"id": number, "method": method, "params": params})
            self._pending[number] = params.get("name", ""), future
        return future

    def _write(self, message: Document) -> None:
        if not self._open or not self._process.stdin:
            raise ConnectionError("The server has ended.")
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self._process.stdin.flush()

    def _read(self) -> None:
        for line in self._process.stdout or ():
            if line.endswith(b"\n") and "id" in (message := json.loads(line)):
                with self._turn:
                    self._pending.pop(message["id"])[1].set_result(message)
        with self._turn:
            self._open = False
            while self._pending:
                self._pending.popitem()[1][1].set_exception(ConnectionError("The server has ended."))
