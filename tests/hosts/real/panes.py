"""A real host, interactive, in a tmux pane. It has a network of its own, but its process can be seen."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.hosts.real.programs import PORT
from tests.support.servers import FLYBRIDGE, eventually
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
        variables = [f"{name}={value}" for name, value in _variables(host).items()]
        command = shlex.join(map(str, [*variables, *_sealed(door), *host.interactive(), *words]))
        script = f'env -i TMUX="$TMUX" TMUX_PANE="$TMUX_PANE" {command}; echo ended with $?; read _'
        terminal.tmux("new-session", "-d", "-x", "160", "-y", "45", "-c", str(host.project), "sh", "-c", script)
        try:
            with _serving(door, model):
                yield terminal
        finally:
            terminal.tmux("kill-server")
            _end_processes_of(host.home)
    if model.failures:
        raise model.failures[0]


def say(pane, text):
    pane.tmux("send-keys", "-l", text)
    time.sleep(1)  # or enter is taken for a part of a paste
    pane.press("Enter")


def _end_processes_of(home):
    """Codex leaves a daemon behind. Only a host's processes have this scratch folder as their TMPDIR."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("TMPDIR") == str(home / "tmp"):
                process.kill()


@contextmanager
def sealed_shell(host, model):
    """A person's shell in a tmux whose every window has the host on its PATH, and no network but the mock."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as door:
        terminal, scratch, programs = Terminal(os.path.join(folder, "tmux")), host.home / "tmp", host.home / "bin"
        for made in (scratch, programs):
            made.mkdir(exist_ok=True)
        for name, program in ((host.name, host.interactive()[0]), ("flybridge", FLYBRIDGE)):
            (programs / name).unlink(missing_ok=True)
            (programs / name).symlink_to(program)
        door.bind(os.path.join(folder, "door"))
        door.listen()
        door.settimeout(60)
        given = _variables(host) | {"PS1": "$ "}
        given["PATH"] = os.pathsep.join([str(programs), given["PATH"]])
        tmux = ["tmux", "-u", "-f", os.devnull, "-S", os.path.join(folder, "tmux"), "-D"]
        detached = ["setsid", "-f"]  # whatever runs the tests is then no ancestor of the person's shell
        with subprocess.Popen([*detached, *_sealed(door), *tmux], env=given, stdin=subprocess.DEVNULL):
            try:
                with _serving(door, model):
                    eventually(Path(folder, "tmux").exists)
                    command = ["-c", str(host.project), "env", f"PATH={given['PATH']}", "sh"]
                    terminal.tmux("new-session", "-d", "-x", "160", "-y", "45", *command)
                    yield terminal
            finally:
                _end_processes_of(host.home)
    if model.failures:
        raise model.failures[0]


def _variables(host):
    path = os.pathsep.join([str(Path(shutil.which("node")).parent), "/usr/sbin", "/usr/bin", "/sbin", "/bin"])
    given = {"HOME": host.home, "PATH": path, "TERM": "tmux-256color", "LANG": "C.UTF-8", "TMPDIR": host.home / "tmp"}
    return {name: str(value) for name, value in (given | host.environment).items()}


def _sealed(door):
    unshare = ["unshare", *(["-r"] if os.getuid() else []), "-n"]
    return [*unshare, sys.executable, str(Path(__file__).with_name("sealed.py")), door.getsockname(), str(PORT)]


@contextmanager
def _serving(door, model):
    with door.accept()[0] as channel:
        [listener] = socket.recv_fds(channel, 1, 1)[1]
    with model.serve(socket.socket(fileno=listener)) as server:
        try:
            yield
        finally:
            server.shutdown()
