"""A real host, interactive, in a tmux pane. It has a network of its own, but its process can be seen."""

import os
import shlex
import shutil
import socket
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.hosts.real.programs import PORT
from tests.support.terminals import Terminal


@contextmanager
def in_pane(host, model, *words):
    """The terminal, whose first window has the host, started with its own tools not allowed ahead."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as door:
        terminal, scratch = Terminal(os.path.join(folder, "tmux")), host.home / "tmp"
        scratch.mkdir(exist_ok=True)
        door.bind(os.path.join(folder, "door"))
        door.listen()
        door.settimeout(60)
        path = os.pathsep.join([str(Path(shutil.which("node")).parent), "/usr/sbin", "/usr/bin", "/sbin", "/bin"])
        given = {"HOME": host.home, "PATH": path, "TERM": "tmux-256color", "LANG": "C.UTF-8", "TMPDIR": scratch}
        variables = [f"{name}={value}" for name, value in (given | host.environment).items()]
        unshare = ["unshare", *(["-r"] if os.getuid() else []), "-n"]
        sealed = [sys.executable, Path(__file__).with_name("sealed.py"), door.getsockname(), PORT]
        command = shlex.join(map(str, [*variables, *unshare, *sealed, *host.interactive(), *words]))
        script = f'env -i TMUX="$TMUX" TMUX_PANE="$TMUX_PANE" {command}; echo ended with $?; read _'
        terminal.tmux("new-session", "-d", "-x", "160", "-y", "45", "-c", str(host.project), "sh", "-c", script)
        try:
            with door.accept()[0] as channel:
                [listener] = socket.recv_fds(channel, 1, 1)[1]
            with model.serve(socket.socket(fileno=listener)) as server:
                try:
                    yield terminal
                finally:
                    server.shutdown()
        finally:
            terminal.tmux("kill-server")
            _end_processes_of(host.home)
    if model.failures:
        raise model.failures[0]


def _end_processes_of(home):
    """Codex leaves a daemon behind. Only a host's processes have this scratch folder as their TMPDIR."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("TMPDIR") == str(home / "tmp"):
                process.kill()
