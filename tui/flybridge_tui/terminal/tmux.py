"""Commands to the tmux server that the dashboard itself runs in."""

import os
from collections.abc import Sequence

from flybridge.tmux import run

_TIMEOUT_SECONDS = 1  # well below the time that a waiting hook allows between two heartbeats of the dashboard
_NEW_WINDOW_TIMEOUT_SECONDS = 20


def own_pane() -> str:
    """Return the id of this process's tmux pane, or "" outside tmux."""
    if not os.environ.get("TMUX"):
        return ""
    return os.environ.get("TMUX_PANE", "")


def is_in_front() -> bool:
    """True if this process's pane is the active pane of an attached session."""
    asked = "#{&&:#{session_attached},#{&&:#{window_active},#{pane_active}}}"
    return _run("display-message", "-p", "-t", own_pane(), asked) == ["1"]


def clients() -> list[tuple[str, str]]:
    """Return the tty device and the terminal type of each client that is attached to the server."""
    listed = _run("list-clients", "-F", "#{?client_control_mode,,#{client_tty}} #{client_termname} #{client_termtype}")
    return [(tty, kind) for tty, _, kind in (line.partition(" ") for line in listed) if tty]


def has_pane(pane: str, tty: str) -> bool:
    """True if this server has a pane with that id on that tty.

    Pane ids such as %1 repeat between servers, so the id alone could match the wrong pane.
    """
    return bool(own_pane()) and f"{pane} {tty}" in _run("list-panes", "-a", "-F", "#{pane_id} #{pane_tty}")


def go_to(pane: str) -> None:
    _run("switch-client", "-t", pane)


def open_window(name: str, command: Sequence[str]) -> int:
    """Run the command in a new background window, and return its process id.

    tmux runs a command of several words directly, without a shell.
    """
    arguments = ("new-window", "-d", "-P", "-F", "#{pane_pid}", "-n", name, "--", *command)
    return int(run(*arguments, timeout=_NEW_WINDOW_TIMEOUT_SECONDS)[0])


def _run(*arguments: str) -> list[str]:
    return run(*arguments, timeout=_TIMEOUT_SECONDS)
