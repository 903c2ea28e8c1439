"""Calling a person who looks elsewhere: the terminal's own notification, and the window's title."""

import base64
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from flybridge.board.queue.kinds import KINDS
from flybridge.board.queue.queue_items import Need
from flybridge.model.errors import FlybridgeError
from flybridge.model.wording import one_line
from flybridge_tui.terminal import tmux

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;0t", "\x1b]2;\x07\x1b[23;0t"  # one that cannot restore gets its default
_TAKE_777 = ("foot", "rxvt", "vte", "konsole", "wezterm", "ghostty", "warp")


class Title:
    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._shown = write, ""

    def show(self, project: str, count: int) -> None:
        title = one_line(f"{f'({count}) ' if count else ''}{project} · Flybridge")
        if title != self._shown:
            self._write(f"{'' if self._shown else _SAVE_TITLE}\x1b]2;{title}\x07")
            self._shown = title

    def restore(self) -> None:
        if self._shown:
            self._write(_RESTORE_TITLE)
            self._shown = ""


def words_for(project: str, new: Sequence[Need]) -> str:
    """Never the request itself, since a desktop keeps its notifications and shows them on a locked screen."""
    first = new[0]
    phrase = KINDS[first.kind].phrase
    deed = f"{first.agent} {phrase}" if first.agent and phrase else "something needs you"
    return f"{project}: {deed}" + (f", and {len(new) - 1} more" if new[1:] else "")


def sequence(terminal: str, text: str) -> str:
    """`terminal` is whatever is known of its kind."""
    terminal, text = terminal.lower(), one_line(text).replace(";", ",")
    if "kitty" in terminal:
        return f"\x1b]99;e=1;{base64.b64encode(f'Flybridge · {text}'.encode(errors='replace')).decode()}\x1b\\"
    if any(name in terminal for name in _TAKE_777):
        return f"\x1b]777;notify;Flybridge;{text}\x1b\\"
    return f"\x1b]9;Flybridge · {text}\x07"


def own_terminal() -> str:
    marks = [name for name in ("VTE_VERSION", "KONSOLE_VERSION") if name in os.environ]
    return " ".join([os.environ.get("TERM", ""), os.environ.get("TERM_PROGRAM", ""), *marks])


def notify_tmux_clients(text: str) -> None:
    """Straight to their terminals: tmux forwards no notification, and passes nothing on from a pane out of sight."""
    if sys.platform == "win32":
        return
    with suppress(FlybridgeError):
        for tty, terminal in tmux.clients():
            with suppress(OSError), open(os.open(tty, os.O_WRONLY | os.O_NOCTTY), "wb", buffering=0) as device:
                device.write(sequence(terminal, text).encode(errors="replace"))
