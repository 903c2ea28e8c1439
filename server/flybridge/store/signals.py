"""Tiny files in `cache/` through which a hook and the board tell each other things without loading anything.

Hooks run this around every tool call, so it imports only `json` and `os`.
"""

import json
import os


def signal_file(board: str, host_id: str) -> str:
    return os.path.join(board, "cache", "signals", _file_name(host_id))


def read_signal(board: str, host_id: str) -> dict[str, str | bool] | None:
    """An agent's name and state, and what waits for it. None if the board must be asked."""
    try:
        with open(signal_file(board, host_id), "rb") as file:
            signal: dict[str, str | bool] = json.loads(file.read())
    except (OSError, ValueError):
        return None
    return signal


def note_call(board: str, call_id: str, host_id: str) -> None:
    """Say which agent is about to make the MCP call with this id."""
    os.makedirs(os.path.join(board, "cache", "calls"), exist_ok=True)
    with open(_call_file(board, call_id), "w", encoding="utf-8") as file:
        file.write(host_id)


def take_caller(board: str, call_id: str) -> str | None:
    """The host id that a hook noted for a call."""
    try:
        with open(_call_file(board, call_id), encoding="utf-8") as file:
            host_id = file.read()
        os.remove(_call_file(board, call_id))
    except OSError:
        return None
    return host_id


def _call_file(board: str, call_id: str) -> str:
    return os.path.join(board, "cache", "calls", _file_name(call_id))


def _file_name(text: str) -> str:
    return "".join(c if c.isascii() and (c.isalnum() or c == "-") else "_" for c in text[-160:]) or "_"
