"""A command in a real terminal: tmux, on a socket of its own."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager

import pytest

from tests.support.servers import FLYBRIDGE

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


class Terminal:
    def __init__(self, socket):
        self._socket = socket

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self._socket, *arguments]
        env = {name: value for name, value in os.environ.items() if name not in ("LINES", "COLUMNS")}
        return subprocess.run(command, env=env, capture_output=True, encoding="utf-8", check=True).stdout

    @property
    def text(self):
        return self.tmux("capture-pane", "-p")

    def see(self, *texts):
        deadline = time.monotonic() + 40
        while (shown := self.text) == "" or any(text not in shown for text in texts):
            assert time.monotonic() < deadline, f"{texts} never showed:\n{shown}"
            time.sleep(0.05)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        """With enter at its end."""
        self.tmux("send-keys", "-l", text)
        self.press("Enter")


@contextmanager
def in_terminal(project, *arguments, sign="1 Tasks"):
    """`flybridge` with these arguments. When it ends, the screen says with which code."""
    command = f"{shlex.join([FLYBRIDGE, *arguments])}; echo ended with $?; read _"
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(os.path.join(folder, "tmux"))
        terminal.tmux("new-session", "-d", "-x", "160", "-y", "45", "-c", str(project), "sh", "-c", command)
        try:
            terminal.see(sign)
            yield terminal
        finally:
            terminal.tmux("kill-server")
