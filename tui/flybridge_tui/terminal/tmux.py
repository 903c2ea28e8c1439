"""The tmux server that the dashboard itself runs in. No other is ever asked."""

import os
import subprocess
from collections.abc import Sequence

from flybridge.model.errors import ConflictError
from flybridge.model.wording import one_line

_PATIENCE_SECONDS = 1  # well within what a waiting hook allows between two signs of life
_WINDOW_SECONDS = 20


def own_pane() -> str:
    """Empty outside tmux."""
    return os.environ.get("TMUX_PANE", "") if os.environ.get("TMUX") else ""


def is_in_front() -> bool:
    """Whether ours is the active pane of an attached session."""
    asked = "#{&&:#{session_attached},#{&&:#{window_active},#{pane_active}}}"
    return _run("display-message", "-p", "-t", own_pane(), asked) == ["1"]


def clients() -> list[tuple[str, str]]:
    """The device and the kind of each terminal that is attached to the server."""
    listed = _run("list-clients", "-F", "#{?client_control_mode,,#{client_tty}} #{client_termname} #{client_termtype}")
    return [(tty, kind) for tty, _, kind in (line.partition(" ") for line in listed) if tty]


def has_pane(pane: str, tty: str) -> bool:
    """Every server has a pane %1, so only the device tells that it is the one meant."""
    return bool(own_pane()) and f"{pane} {tty}" in _run("list-panes", "-a", "-F", "#{pane_id} #{pane_tty}")


def go_to(pane: str) -> None:
    _run("switch-client", "-t", pane)


def open_window(name: str, command: Sequence[str]) -> int:
    """Behind the present one. A command of several words goes through no shell. Returns its process id."""
    arguments = ("new-window", "-d", "-P", "-F", "#{pane_pid}", "-n", name, "--", *command)
    return int(_run(*arguments, patience=_WINDOW_SECONDS)[0])


def _run(*arguments: str, patience: float = _PATIENCE_SECONDS) -> list[str]:
    try:
        done = subprocess.run(["tmux", *arguments], input=b"", capture_output=True, timeout=patience, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ConflictError(f"tmux could not be asked: {error}") from error
    if done.returncode:
        raise ConflictError(f"tmux refused: {one_line(done.stderr.decode(errors='replace'))}")
    return done.stdout.decode(errors="replace").splitlines()
