"""Finding, inspecting and ending hosts' processes. psutil is slow to import, so each function imports it itself."""

import re
import sys
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from flybridge.model.waits import Process
from flybridge.store.live import machine
from flybridge.store.location import TOKEN_VARIABLE

if TYPE_CHECKING:
    import psutil

_GRACE_SECONDS = 3
_START_FIELD, _TICKS_PER_SECOND = 19, 100  # in Linux's /proc/PID/stat, after the program's name
_WRAPPERS = ("sh", "bash", "dash", "zsh", "fish", "ksh", "env", "cmd", "powershell", "pwsh", "flybridge-hook")
_WINDOWS_WRAPPERS = ("python",)  # a venv's python.exe starts the real one


def _unless_unreadable() -> AbstractContextManager[None]:
    """Suppress the errors for a process that has ended or is hidden. On macOS those include OSError and SystemError."""
    import psutil

    return suppress(psutil.Error, OSError, SystemError)


def of_host(is_host: Callable[[int, list[str]], bool], cwd: str) -> tuple[Process, list[str]] | None:
    """Return the process that started this hook and its command line, or None unless `is_host` accepts them."""
    with _unless_unreadable():
        if (above := _hook_parent()) and is_host(above.pid, words := above.cmdline()):
            process = _describe(above)
            if (
                not process.tty
                and any("daemon" in word for word in words[1:])
                and (front := _find_front_end(above, cwd))
            ):
                shown = front.model_dump(include={"tty", "tmux_pane", "terminal"})
                process = process.model_copy(update=shown | {"front": front})
            return process, words
    return None


def is_orphan() -> bool:
    """True if this hook's host is known to have exited. That shows only on Windows, where no process adopts orphans."""
    with _unless_unreadable():
        return _hook_parent() is None
    return False


def _hook_parent() -> "psutil.Process | None":
    """Return the nearest ancestor of this process that is not a shell or another wrapper."""
    import psutil

    skipped = set(_WRAPPERS)
    if sys.platform == "win32":
        skipped.update(_WINDOWS_WRAPPERS)
    return next((one for one in psutil.Process().parents() if Path(one.name()).stem not in skipped), None)


def ancestors() -> list[tuple[int, list[str]]]:
    """Return the pid and the command line of each readable process above this one."""
    import psutil

    found = []
    for process in psutil.Process().parents():
        with _unless_unreadable():
            found.append((process.pid, process.cmdline()))
    return found


def open_files(pid: int) -> list[str]:
    """Return the paths of the files that a process has open, as far as they can be read."""
    import psutil

    with _unless_unreadable():
        return [file.path for file in psutil.Process(pid).open_files()]
    return []


def described(pid: int) -> Process:
    """Return the record of the process with this pid. Raises ProcessLookupError if it cannot be read."""
    import psutil

    with _unless_unreadable():
        return _describe(psutil.Process(pid))
    raise ProcessLookupError(f"process {pid} has exited")


def end_marked(tokens: Collection[str], within: Path | None = None) -> bool:
    """End every process that has one of these run tokens in its environment, with its children. True if any ran.

    This finds all that a started agent has left running, even a process that has detached from its parent. With
    `within`, only processes whose working directory is in that folder count.
    """
    import psutil

    if not tokens:
        return False
    marked = []
    for process in psutil.process_iter():
        with _unless_unreadable():
            if _variables(process).get(TOKEN_VARIABLE) in tokens and (
                not within or Path(process.cwd()).is_relative_to(within)
            ):
                marked += _tree(process)
    doomed = set(marked) - {psutil.Process()}
    _end(doomed)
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
    """Terminate the processes, and kill those that still run after a few seconds, in which they can save sessions.

    They are polled and not reaped, since each one's exit code belongs to its parent.
    """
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


def _describe(process: "psutil.Process") -> Process:
    tty = ""
    if sys.platform != "win32":
        tty = process.terminal() or ""
    variables = {}
    if tty:
        variables = _variables(process)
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


def _find_front_end(daemon: "psutil.Process", cwd: str) -> Process | None:
    """Return the terminal program that shows a daemon's session.

    That is the process with the daemon's name that has a terminal and runs in `cwd`. None unless there is exactly one.
    """
    fronts = in_terminals(daemon.name(), cwd)
    if len(fronts) == 1:
        return fronts[0]
    return None


def in_terminals(name: str, cwd: str) -> list[Process]:
    """Return the processes with this name that have a terminal and run in this folder."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with _unless_unreadable():
            if process.name() == name and process.cwd() == cwd and (described := _describe(process)).tty:
                found.append(described)
    return found


def is_alive(process: Process | None) -> bool | None:
    """Return whether the recorded process still runs, or None if that cannot be told from this machine."""
    if process is None or not _is_here(process):
        return None
    if process.machine_id and process.boot != machine.boot():
        # This machine was restarted. But under another name it may be a copy of this one, which has the same id.
        if process.space == machine.name():
            return False
        return None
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
    """Return whether the process that has the pid now is the recorded one, or None if that cannot be told."""
    if process.machine_id:
        return _start_of(found) == process.started
    if abs(found.create_time() - process.started) < 2:
        return True
    # Format 2 kept a time that moves with the clock, so the same program may be that process or a later one.
    if found.name() == process.name:
        return None
    return False


def has_started(process: Process | None, command: str, since: float, *, alone: bool) -> bool:
    """True if the host has a child process, started since that time, that runs this shell command.

    `alone` says that the host has no other call open. A child that runs only the command's last program then counts
    too.
    """
    if not (process and command and is_alive(process)):
        return False
    import psutil

    with _unless_unreadable():
        for child in psutil.Process(process.pid).children(recursive=True):
            with _unless_unreadable():
                is_new = child.create_time() > since - 1  # the system's boot time is in whole seconds
                words = child.cmdline()
                is_last = alone and words and re.sub("['\"]", "", f" {command}").endswith(f" {' '.join(words)}")
                if is_new and (is_last or _is_run_by(command, words)):
                    return True
    return False


def _is_run_by(command: str, words: list[str]) -> bool:
    """True if a process with the command line `words` runs the command.

    Either it is the command's own program, or it is a shell whose script holds the command, at a line's end or quoted.
    """
    if command.split() == words:
        return True
    script = words[-1] if words else ""
    return any(form in f"\n{script}\n" for form in (f"\n{command}\n", f"'{command}'", f" {command}\n"))
