"""The installed commands as real processes, and a small MCP client for one of them over stdio."""

import itertools
import json
import os
import shutil
import subprocess
import sysconfig
import threading
import time
from concurrent.futures import Future
from contextlib import suppress

FLYBRIDGE = shutil.which("flybridge", path=sysconfig.get_path("scripts"))


def flybridge(project, *arguments, exit_code=0, **options):
    """Run a command and check its exit code."""
    command = [FLYBRIDGE, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=project, capture_output=True, encoding="utf-8", timeout=120, check=False, **options
    )
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


class Reply(dict):
    """The reply's JSON object."""

    def __init__(self, result):
        self.text, *rest = (block["text"] for block in result["content"])
        super().__init__(json.loads(self.text))
        self.mail = "\n".join(block for block in rest if block.startswith("[Flybridge]"))
        self.plain_text = "\n".join(block for block in rest if not block.startswith("[Flybridge]"))
        self.is_error = result.get("isError", False)


class Server:
    """`server.list_tasks(status="ready")` calls a tool and expects success. Threads may share it."""

    def __init__(self, project, *arguments, env=None, command=(FLYBRIDGE, "serve")):
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            cwd=project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | (env or {}),
        )
        self.notifications = []
        self._ids = itertools.count(1)
        self._pending = {}
        self._turn = threading.RLock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        client = {"name": "tests", "version": "1"}
        self._hello = self._send(
            "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def __getattr__(self, tool):
        if tool.startswith("_"):
            raise AttributeError(tool)

        def succeed(**arguments):
            reply = self.call(tool, **arguments)
            assert not reply.is_error, reply
            return reply

        return succeed

    def call(self, tool, /, _meta=None, **arguments):
        params = {"name": tool, "arguments": arguments} | ({"_meta": _meta} if _meta else {})
        return Reply(self.request("tools/call", params))

    def refused(self, code, tool, /, **arguments):
        """Expect that refusal, and return its message."""
        reply = self.call(tool, **arguments)
        assert reply.is_error, reply
        assert reply["code"] == code, reply
        return reply["message"]

    def request(self, method, params=None):
        """Raises ConnectionError if the process ends first."""
        with self._turn:
            hello = self._hello
        if hello:
            hello.result(120)
            with self._turn:
                if self._hello:
                    self._hello = None
                    self._write({"method": "notifications/initialized"})
        answer = self._send(method, params or {}).result(180)
        assert "error" not in answer, answer
        return answer["result"]

    def kill(self):
        self.process.kill()
        self.close()

    def close(self):
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        self.process.wait(60)
        self._reader.join()
        self.process.stdout.close()

    def _send(self, method, params):
        with self._turn:
            if self._pending is None:
                raise ConnectionError("the server has ended")
            number, future = next(self._ids), Future()
            self._pending[number] = future
        self._write({"id": number, "method": method, "params": params})
        return future

    def _write(self, message):
        try:
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            self.process.stdin.flush()
        except ValueError as error:
            raise ConnectionError("the server was closed") from error

    def _read(self):
        try:
            for line in self.process.stdout:
                if line.endswith(b"\n"):
                    message = json.loads(line)
                    assert message["jsonrpc"] == "2.0"
                    if "id" in message:
                        self._pending.pop(message["id"]).set_result(message)
                    else:
                        self.notifications.append(message)
        finally:
            with self._turn:
                pending, self._pending = self._pending, None
            for future in pending.values():
                future.set_exception(ConnectionError("the server has ended"))
