"""What the system and a host's status file tell of the host's process. psutil is slow to import, so it comes late."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flybridge.model.waits import Process
from flybridge.store.live import machine
from flybridge.store.location import TOKEN_VARIABLE

if TYPE_CHECKING:
    import psutil

_GRACE_SECONDS = 3
_START_FIELD, _TICKS_PER_SECOND = 19, 100  # in Linux's /proc/PID/stat, after the program's name
_GO_BETWEENS = ("sh", "bash", "dash", "zsh", "fish", "ksh", "env", "cmd", "powershell", "pwsh", "flybridge-hook")
_LAUNCHERS = ("python",) if sys.platform == "win32" else ()  # there, a venv's python.exe starts the real one


class Status(NamedTuple):
    state: str  # busy, waiting or idle
    since: float
    waiting_for: str


def _unless_unreadable() -> AbstractContextManager[None]:
    """Pass over a process that has ended or is hidden. On macOS psutil then also raises OSError and SystemError."""
    import psutil

    return suppress(psutil.Error, OSError, SystemError)


def of_host(is_host: Callable[[int, list[str]], bool], cwd: str) -> tuple[Process, list[str]] | None:
    """The process that started this hook, with its command line, if `is_host` takes it for the host."""
    with _unless_unreadable():
        if (above := _starter()) and is_host(above.pid, words := above.cmdline()):
            process = _described(above)
            if not process.tty and any("daemon" in word for word in words[1:]) and (front := _front(above, cwd)):
                shown = front.model_dump(include={"tty", "tmux_pane", "terminal"})
                process = process.model_copy(update=shown | {"front": front})
            return process, words
    return None


def is_orphan() -> bool:
    """Whether this hook's host is known to have exited. Only on Windows, where no other process adopts it."""
    with _unless_unreadable():
        return _starter() is None
    return False


def _starter() -> "psutil.Process | None":
    """The program that started this hook, through whatever shells."""
    import psutil

    passed = (*_GO_BETWEENS, *_LAUNCHERS)
    return next((one for one in psutil.Process().parents() if Path(one.name()).stem not in passed), None)


def described(pid: int) -> Process:
    import psutil

    with _unless_unreadable():
        return _described(psutil.Process(pid))
    raise ProcessLookupError(f"process {pid} has exited")


def end_marked(tokens: Collection[str], within: Path | None = None) -> bool:
    """All that started agents have left running, also what has moved away from its parent. Whether there was any."""
    import psutil

    marked = []
    for process in psutil.process_iter() if tokens else ():
        with _unless_unreadable():
            if _variables(process).get(TOKEN_VARIABLE) in tokens and (
                not within or Path(process.cwd()).is_relative_to(within)
            ):
                marked += _tree(process)
    _end(doomed := {*marked} - {psutil.Process()})
    return bool(doomed)


def end_tree(pid: int) -> None:
    import psutil

    with _unless_unreadable():
        _end(_tree(psutil.Process(pid)))


def _tree(process: "psutil.Process") -> "list[psutil.Process]":
    with _unless_unreadable():
        return [process, *process.children(recursive=True)]
    return [process]


def _variables(process: "psutil.Process") -> dict[str, str]:
    with _unless_unreadable():
        return process.environ()
    return {}


def _end(doomed: "Collection[psutil.Process]") -> None:
    """They get a moment to save their sessions. None is waited for, since its exit code is its parent's."""
    import psutil

    def runs(process: psutil.Process) -> bool:
        with _unless_unreadable():
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in doomed:
            with _unless_unreadable():
                send(process)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (doomed := [*filter(runs, doomed)]) and time.monotonic() < deadline:
            time.sleep(0.02)


def _described(process: "psutil.Process") -> Process:
    tty = ""
    if sys.platform != "win32":
        tty = process.terminal() or ""
    variables = _variables(process) if tty else {}
    return Process(
        pid=process.pid,
        name=process.name(),
        started=_start_of(process),
        space=machine.name(),
        machine_id=machine.identity(),
        boot=machine.boot(),
        tty=tty,
        tmux_pane=variables.get("TMUX_PANE", ""),
        terminal=variables.get("TERM_PROGRAM", ""),
    )


def _start_of(process: "psutil.Process") -> float:
    """Return the start time as the system has it. psutil's `create_time` moves when the clock is set."""
    if machine.boot():
        after_name = Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2]
        return int(after_name.split()[_START_FIELD]) / _TICKS_PER_SECOND
    if sys.platform == "darwin":
        with suppress(AttributeError, TypeError):  # a psutil that lacks this does not move the time either
            return float(process._proc.create_time(monotonic=True))  # type: ignore[attr-defined]
    return process.create_time()


def _front(daemon: "psutil.Process", cwd: str) -> Process | None:
    """The program that shows a daemon's session, if only one of its name has a terminal in that folder."""
    import psutil

    fronts = []
    for process in psutil.process_iter():
        with _unless_unreadable():
            if process.name() == daemon.name() and process.cwd() == cwd and (front := _described(process)).tty:
                fronts.append(front)
    return fronts[0] if len(fronts) == 1 else None


def is_alive(process: Process | None) -> bool | None:
    """Return whether that very process runs, or None where that cannot be seen from here."""
    if process is None or not _is_here(process):
        return None
    if process.machine_id and process.boot != machine.boot():
        # This machine was restarted. But under another name it may be a copy of this one, which has the same id.
        return False if process.space == machine.name() else None
    import psutil

    with _unless_unreadable():
        try:
            found = psutil.Process(process.pid)
            return found.status() != psutil.STATUS_ZOMBIE and _is_same(found, process)
        except psutil.NoSuchProcess:
            return False
    return None


def _is_here(process: Process) -> bool:
    if process.machine_id:
        return process.machine_id == machine.identity()
    return process.space == machine.name()


def _is_same(found: "psutil.Process", process: Process) -> bool | None:
    """Return whether the pid's present holder is the process on record."""
    if process.machine_id:
        return _start_of(found) == process.started
    if abs(found.create_time() - process.started) < 2:
        return True
    # Format 2 kept a time that moves with the clock, so the same program may be that process or a later one.
    return None if found.name() == process.name else False


def has_started(process: Process | None, command: str, since: float, *, alone: bool) -> bool:
    """Whether the host runs this shell command now. If the call is `alone`, its last program is proof enough."""
    if not (process and command and is_alive(process)):
        return False
    import psutil

    with _unless_unreadable():
        for child in psutil.Process(process.pid).children(recursive=True):
            with _unless_unreadable():
                is_new = child.create_time() > since - 1  # the system gives its own start in whole seconds
                words = child.cmdline()
                is_last = alone and words and re.sub("['\"]", "", f" {command}").endswith(f" {' '.join(words)}")
                if is_new and (is_last or _is_run_by(command, words)):
                    return True
    return False


def status_of(process: Process | None, session: str) -> Status | None:
    if not (process and process.status_file and os.path.isfile(process.status_file)):
        return None
    with suppress(OSError, ValueError, LookupError, TypeError):
        facts = json.loads(Path(process.status_file).read_bytes())
        if facts["sessionId"] == session and facts["status"] in ("busy", "waiting", "idle"):
            return Status(facts["status"], facts["statusUpdatedAt"] / 1000, str(facts.get("waitingFor", "")))
    return None


def _is_run_by(command: str, words: list[str]) -> bool:
    """As a shell's script, on its own lines or quoted, or by the program that the shell has become."""
    script = words[-1] if words else ""
    return command.split() == words or any(f"{a}{command}{b}" in f"\n{script}\n" for a, b in ("\n\n", "''", " \n"))
