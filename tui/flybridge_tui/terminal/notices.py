"""Getting the attention of a person who looks elsewhere: the terminal's notifications and the window's title."""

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

_SAVE_TITLE = "\x1b[22;0t"
_RESTORE_TITLE = "\x1b]2;\x07\x1b[23;0t"  # clears the title first, so a terminal that cannot restore shows its default
_TERMINALS_WITH_OSC_777 = ("foot", "rxvt", "vte", "konsole", "wezterm", "ghostty", "warp")


class Title:
    """The terminal window's title, which shows the project and the number of items in the queue."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._shown = write, ""

    def show(self, project: str, count: int) -> None:
        prefix = f"({count}) " if count else ""
        title = one_line(f"{prefix}{project} · Flybridge")
        if title == self._shown:
            return
        sequence = f"\x1b]2;{title}\x07"
        if not self._shown:
            sequence = _SAVE_TITLE + sequence
        self._write(sequence)
        self._shown = title

    def restore(self) -> None:
        if self._shown:
            self._write(_RESTORE_TITLE)
            self._shown = ""


def words_for(project: str, new: Sequence[Need]) -> str:
    """Return the text of the notification about new queue items, such as "shop: api needs permission".

    It never quotes an item's own text, since a desktop stores its notifications and shows them on a locked screen.
    """
    first = new[0]
    phrase = KINDS[first.kind].phrase
    if first.agent and phrase:
        words = f"{project}: {first.agent} {phrase}"
    else:
        words = f"{project}: something needs you"
    if len(new) > 1:
        words += f", and {len(new) - 1} more"
    return words


def sequence(terminal: str, text: str) -> str:
    """Return the escape sequence that makes a terminal show `text` as a notification.

    `terminal` is any text that names the terminal's type, such as the value of $TERM.
    """
    terminal, text = terminal.lower(), one_line(text).replace(";", ",")
    if "kitty" in terminal:
        return f"\x1b]99;e=1;{base64.b64encode(f'Flybridge · {text}'.encode(errors='replace')).decode()}\x1b\\"
    if any(name in terminal for name in _TERMINALS_WITH_OSC_777):
        return f"\x1b]777;notify;Flybridge;{text}\x1b\\"
    return f"\x1b]9;Flybridge · {text}\x07"


def own_terminal() -> str:
    """Return what the environment says about the type of this process's terminal, as `sequence` takes it."""
    marks = [name for name in ("VTE_VERSION", "KONSOLE_VERSION") if name in os.environ]
    return " ".join([os.environ.get("TERM", ""), os.environ.get("TERM_PROGRAM", ""), *marks])


def notify_tmux_clients(text: str) -> None:
    """Write a notification straight to the tty of each client that is attached to tmux.

    tmux itself forwards no notifications, and passes nothing through from a pane that is out of sight.
    """
    if sys.platform == "win32":
        return
    with suppress(FlybridgeError):
        for tty, terminal in tmux.clients():
            with suppress(OSError), open(os.open(tty, os.O_WRONLY | os.O_NOCTTY), "wb", buffering=0) as device:
                device.write(sequence(terminal, text).encode(errors="replace"))
