"""Real processes under measurement: an MCP server on stdio, and a program in a pseudo-terminal."""

import fcntl
import itertools
import json
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

FLOOR = (sys.executable, str(Path(__file__).with_name("floors.py")))


class Process:
    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def megabytes(self):
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_bytes().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def cpu_seconds(self):
        """With the children that it has waited for, such as git."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_bytes().rpartition(b")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


class Stdio(Process):
    """One call at a time and no thread, so that the client adds next to nothing."""

    def __init__(self, command, cwd, env=None):
        self._ids = itertools.count()
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env=os.environ | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        client = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})
        self.tools = self.request("tools/list", {})

    def call(self, tool, /, **arguments):
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def request(self, method, params):
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": params})
        for line in self.process.stdout:
            message = json.loads(line) if line.startswith(b"{") else {}
            if "method" in message and "id" in message:  # a peer asks for the client's roots
                self._send({"id": message["id"], "result": {"roots": []}})
            elif message.get("id") == number:
                assert "result" in message, message
                return message["result"]
        raise ConnectionError(f"{self.process.args} ended")

    def _send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()


class Terminal(Process):
    def __init__(self, command, cwd):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 45, 160, 0, 0))
        env = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.process = subprocess.Popen(command, cwd=cwd, env=env, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    def __exit__(self, *_):
        super().__exit__()
        os.close(self._master)

    def press(self, keys):
        os.write(self._master, keys.encode())

    def read(self, seconds):
        """What has been drawn, as soon as there is any."""
        return os.read(self._master, 1 << 20) if select.select([self._master], [], [], max(0, seconds))[0] else b""

    def read_to_the_end(self):
        drawn = b""
        with suppress(OSError):  # which is how a pseudo-terminal says that its program has ended
            while more := self.read(30):
                drawn += more
        return drawn

    def drain(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.read(deadline - time.monotonic())

    def wait_for(self, text, seconds=120):
        drawn, deadline = b"", time.monotonic() + seconds
        while text.encode() not in drawn:
            assert time.monotonic() < deadline, f"{text!r} was never drawn; the end was {drawn!r}"
            drawn = drawn[-2000:] + self.read(1)
