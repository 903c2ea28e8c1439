"""Tiny files in `cache/` through which a hook and the board tell each other things without loading anything.

Hooks run this around every tool call, so it imports next to nothing.
"""

from __future__ import annotations

import json
import os
import time

from flybridge import stored_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class Signal(TypedDict):
        """What a hook needs to know of its agent. Each commit that concerns the agent writes it anew."""

        name: str
        presence: str
        control: str  # "paused", "stopped" or empty
        checkout: str
        hooks: bool  # its hooks have been heard from
        taskless: bool  # its next edit begins an observed task
        holds: dict[str, str]  # the worktree of each task that it works on, by the task's id
        held_up: bool  # it waits for the person, or its turn is in an unusual state
        mail: bool
        redirect: bool
        urgent: bool  # its mail is worth waking it for


_SIGNAL_KEYS = {
    "name",
    "presence",
    "control",
    "checkout",
    "hooks",
    "taskless",
    "holds",
    "held_up",
    "mail",
    "redirect",
    "urgent",
}
_EXPECTED_SECONDS = 60  # after this, an agent that a spawn or a clear announced is taken not to come
_DAY = 86_400


def signal_file(board: str, host_id: str) -> str:
    return os.path.join(board, stored_paths.SIGNALS, file_name(host_id))


def read_signal(board: str, host_id: str) -> Signal | None:
    """Return an agent's signal, or None if it is missing or damaged. The hook then asks the board."""
    try:
        with open(signal_file(board, host_id), "rb") as file:
            signal: Signal = json.loads(file.read())
    except (OSError, ValueError):
        return None
    if not isinstance(signal, dict) or not signal.keys() >= _SIGNAL_KEYS:
        return None
    return signal


def every_signal(board: str) -> dict[str, Signal]:
    """Return each agent's signal, by its file's name. That is its id, unless the id has unusual characters."""
    names = (os.path.basename(file) for file in _notes(board, stored_paths.SIGNALS))
    return {name: signal for name in names if (signal := read_signal(board, name))}


def note_mcp_caller(board: str, call_id: str, host_id: str) -> None:
    """Say which agent is about to make the MCP call with this id."""
    _write(_note_file(board, stored_paths.MCP_CALLERS, call_id), host_id)


def take_mcp_caller(board: str, call_id: str) -> str | None:
    """Return the agent that `note_mcp_caller` noted for a call, and delete the note."""
    return _take(_note_file(board, stored_paths.MCP_CALLERS, call_id))


def note_spawn(board: str, session: str, parent: str) -> None:
    """Say that an agent was allowed to start a sub-agent, which has yet to appear."""
    _write(_note_file(board, stored_paths.SPAWNS, f"{session}-{time.time_ns()}"), parent)


def spawns(board: str, session: str) -> list[str]:
    """Return the parent of each sub-agent that was allowed and has yet to appear."""
    return [parent for file in _recent(board, stored_paths.SPAWNS, session) if (parent := _read(file))]


def take_spawn(board: str, session: str, parent: str | None) -> str | None:
    """Delete the note of a sub-agent that has appeared, and return its parent. With no `parent`, take the oldest."""
    files = (file for file in _recent(board, stored_paths.SPAWNS, session) if parent in (None, _read(file)))
    return next(filter(None, map(_take, files)), None)


def note_clear(board: str, process: str, host_id: str) -> None:
    """Say that a session was cleared, and that its agent is about to come back under another id."""
    _write(_note_file(board, stored_paths.CLEARS, f"{process}-{time.time_ns()}"), host_id)


def take_clear(board: str, process: str) -> str | None:
    """Return the id that the process's agent had before it was cleared, and delete the note."""
    return next(filter(None, map(_take, _recent(board, stored_paths.CLEARS, process))), None)


def note_timers(board: str, session: str) -> None:
    """Say that a session can be prompted by its own timers."""
    _write(_note_file(board, stored_paths.TIMERS, session), "")


def has_timers(board: str, session: str) -> bool:
    return os.path.exists(_note_file(board, stored_paths.TIMERS, session))


def note_session(board: str, host_id: str, session: str) -> None:
    """Say to which session a sub-agent belongs, for a host that tells that only at its start."""
    _write(_note_file(board, stored_paths.SESSIONS, host_id), session)


def noted_session(board: str, host_id: str) -> str | None:
    """Return the session that `note_session` noted for a sub-agent, or None."""
    return _read(_note_file(board, stored_paths.SESSIONS, host_id))


def keep_advice(board: str, host_id: str, advice: dict[str, dict[str, str]]) -> None:
    """Replace the guard's advice for an agent: by each call's key, that call's `id` and the `text`."""
    file = _note_file(board, stored_paths.ADVICE, host_id)
    if advice:
        _write(file, json.dumps(advice))
    else:
        _take(file)


def kept_advice(board: str, host_id: str) -> dict[str, dict[str, str]]:
    """Return what `keep_advice` has noted for an agent. A damaged note counts as none."""
    try:
        return dict(json.loads(_read(_note_file(board, stored_paths.ADVICE, host_id)) or "{}"))
    except (ValueError, TypeError):
        return {}


def claim_event(board: str, digest: str) -> bool:
    """True for the first of two runs for an event. The second removes the note, so that the event may come again."""
    file = _note_file(board, stored_paths.EVENTS_SEEN, digest)
    try:
        _write(file, "", mode="x")
    except FileExistsError:
        _take(file)
        return False
    return True


def forget(board: str, host_id: str) -> None:
    """Delete the signal of an id that is no longer in use, and make the hook that waits for its mail exit."""
    _take(signal_file(board, host_id))
    end_watch(board, host_id)


def start_watch(board: str, host_id: str) -> str:
    """Become the one process that waits for an idle agent's mail."""
    watch = os.urandom(8).hex()
    _write(_note_file(board, stored_paths.WATCHES, host_id), watch)
    return watch


def end_watch(board: str, host_id: str) -> None:
    _take(_note_file(board, stored_paths.WATCHES, host_id))


def current_watch(board: str, host_id: str) -> str | None:
    return _read(_note_file(board, stored_paths.WATCHES, host_id))


def sweep(board: str) -> None:
    """Remove notes that nobody came for."""
    for kind in (
        stored_paths.MCP_CALLERS,
        stored_paths.SPAWNS,
        stored_paths.CLEARS,
        stored_paths.TIMERS,
        stored_paths.SESSIONS,
        stored_paths.ADVICE,
        stored_paths.WATCHES,
        stored_paths.EVENTS_SEEN,
    ):
        for file in _notes(board, kind):
            if _age(file) > _DAY:
                _take(file)


def _recent(board: str, kind: str, subject: str) -> list[str]:
    prefix = _note_file(board, kind, f"{subject}-")
    return [file for file in _notes(board, kind) if file.startswith(prefix) and _age(file) < _EXPECTED_SECONDS]


def _notes(board: str, kind: str) -> list[str]:
    folder = os.path.join(board, kind)
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder))] if os.path.isdir(folder) else []


def _note_file(board: str, kind: str, name: str) -> str:
    return os.path.join(board, kind, file_name(name))


def _age(file: str) -> float:
    try:
        return time.time() - os.path.getmtime(file)
    except OSError:
        return float("inf")


def _write(file: str, text: str, mode: str = "w") -> None:
    kind = os.path.dirname(file)
    for folder in (os.path.dirname(kind), kind):  # never the board's own, which may just have been deleted
        try:  # noqa: SIM105 (contextlib is too slow to import here)
            os.mkdir(folder)
        except FileExistsError:
            pass
    with open(file, mode, encoding="utf-8") as stream:
        stream.write(text)


def _read(file: str) -> str | None:
    try:
        with open(file, encoding="utf-8") as stream:
            return stream.read()
    except OSError:
        return None


def _take(file: str) -> str | None:
    """Read a note and delete it. Of several processes that try, only one gets it."""
    text = _read(file)
    try:
        os.remove(file)
    except OSError:
        return None
    return text


def file_name(text: str) -> str:
    return "".join(c if c.isascii() and (c.isalnum() or c == "-") else "_" for c in text[-160:]) or "_"
