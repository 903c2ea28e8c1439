"""Tiny files in `cache/` through which a hook and the board tell each other things without loading anything.

Hooks run this around every tool call, so it imports only `json`, `os` and `time`.
"""

import json
import os
import time

# name, presence, control, checkout; holds; hooks, taskless, held_up, mail, redirect, urgent
Signal = dict[str, str | bool | dict[str, str]]
STAMP = "flybridge_caller"  # the argument that a hook adds to an MCP call where the host itself names no caller
_EXPECTED_SECONDS = 60  # after this, an agent that a spawn or a clear announced is taken not to come
_DAY = 86_400


def signal_file(board: str, host_id: str) -> str:
    return os.path.join(board, "cache", "signals", file_name(host_id))


def read_signal(board: str, host_id: str) -> Signal | None:
    """An agent's name and state, and what waits for it. None if the board must be asked."""
    try:
        with open(signal_file(board, host_id), "rb") as file:
            signal: Signal = json.loads(file.read())
    except (OSError, ValueError):
        return None
    return signal


def every_signal(board: str) -> dict[str, Signal]:
    """Return each agent's signal, by its file's name. That is its id, unless the id has unusual characters."""
    names = (os.path.basename(file) for file in _notes(board, "signals"))
    return {name: signal for name in names if (signal := read_signal(board, name))}


def note_call(board: str, call_id: str, host_id: str) -> None:
    """Say which agent is about to make the MCP call with this id."""
    _write(_note_file(board, "calls", call_id), host_id)


def take_caller(board: str, call_id: str) -> str | None:
    """The host id that a hook noted for a call."""
    return _take(_note_file(board, "calls", call_id))


def note_spawn(board: str, session: str, parent: str) -> None:
    """Say that an agent was allowed to start a sub-agent, which has yet to appear."""
    _write(_note_file(board, "spawns", f"{session}-{time.time_ns()}"), parent)


def spawns(board: str, session: str) -> list[str]:
    """The parent of each sub-agent that is on its way."""
    return [parent for file in _recent(board, "spawns", session) if (parent := _read(file))]


def take_spawn(board: str, session: str, parent: str | None) -> str | None:
    """A sub-agent has appeared. Returns its parent: if that is not known, the one that has waited longest."""
    files = (file for file in _recent(board, "spawns", session) if parent in (None, _read(file)))
    return next(filter(None, map(_take, files)), None)


def note_clear(board: str, process: str, host_id: str) -> None:
    """Say that a session was cleared, and that its agent is about to come back under another id."""
    _write(_note_file(board, "clears", f"{process}-{time.time_ns()}"), host_id)


def take_clear(board: str, process: str) -> str | None:
    """The id under which that process's agent was known until now."""
    return next(filter(None, map(_take, _recent(board, "clears", process))), None)


def note_timers(board: str, session: str) -> None:
    """Say that a session can be prompted by its own timers."""
    _write(_note_file(board, "timers", session), "")


def has_timers(board: str, session: str) -> bool:
    return os.path.exists(_note_file(board, "timers", session))


def note_session(board: str, host_id: str, session: str) -> None:
    """Say to which session a sub-agent belongs, for a host that tells that only at its start."""
    _write(_note_file(board, "sessions", host_id), session)


def session_of(board: str, host_id: str) -> str | None:
    return _read(_note_file(board, "sessions", host_id))


def forget(board: str, host_id: str) -> None:
    """An id is no longer in use. The hook that waits for its mail leaves."""
    _take(signal_file(board, host_id))
    end_watch(board, host_id)


def start_watch(board: str, host_id: str) -> str:
    """Become the one process that waits for an idle agent's mail."""
    watch = os.urandom(8).hex()
    _write(_note_file(board, "watches", host_id), watch)
    return watch


def end_watch(board: str, host_id: str) -> None:
    _take(_note_file(board, "watches", host_id))


def current_watch(board: str, host_id: str) -> str | None:
    return _read(_note_file(board, "watches", host_id))


def sweep(board: str) -> None:
    """Remove notes that nobody came for."""
    for kind in ("calls", "spawns", "clears", "timers", "sessions", "watches"):
        for file in _notes(board, kind):
            if _age(file) > _DAY:
                _take(file)


def _recent(board: str, kind: str, subject: str) -> list[str]:
    prefix = _note_file(board, kind, f"{subject}-")
    return [file for file in _notes(board, kind) if file.startswith(prefix) and _age(file) < _EXPECTED_SECONDS]


def _notes(board: str, kind: str) -> list[str]:
    folder = os.path.join(board, "cache", kind)
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder))] if os.path.isdir(folder) else []


def _note_file(board: str, kind: str, name: str) -> str:
    return os.path.join(board, "cache", kind, file_name(name))


def _age(file: str) -> float:
    try:
        return time.time() - os.path.getmtime(file)
    except OSError:
        return float("inf")


def _write(file: str, text: str) -> None:
    kind = os.path.dirname(file)
    for folder in (os.path.dirname(kind), kind):  # never the board's own, which may just have been deleted
        try:  # noqa: SIM105 (contextlib is too slow to import here)
            os.mkdir(folder)
        except FileExistsError:
            pass
    with open(file, "w", encoding="utf-8") as stream:
        stream.write(text)


def _read(file: str) -> str | None:
    try:
        with open(file, encoding="utf-8") as stream:
            return stream.read()
    except OSError:
        return None


def _take(file: str) -> str | None:
    """Of several processes that try, one gets the note."""
    text = _read(file)
    try:
        os.remove(file)
    except OSError:
        return None
    return text


def file_name(text: str) -> str:
    return "".join(c if c.isascii() and (c.isalnum() or c == "-") else "_" for c in text[-160:]) or "_"
