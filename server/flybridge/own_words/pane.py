"""Typing the person's message into a host's input, in its tmux pane.

Enter on a dialog means Yes, and on a shell it runs a command. So every condition is tested anew before each piece and
before Enter, and a piece must show in the input before the next follows. All of it is pasted, which a dialog ignores
and which tmux repeats in no other pane.
"""

import os
import re
import time
from collections.abc import Callable

from flybridge import tmux
from flybridge.hosts.host_input import HostInputBox, NoWayInError, Row, Screen
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError
from flybridge.own_words import foreground, pane_text

_TMUX_SECONDS = 5
_SETTLE_SECONDS = 1.5  # a host goes on drawing for a moment after the hook that ends its turn
_SHOW_SECONDS = 4  # for a piece to show
_PAUSE_SECONDS = 0.05  # between two looks
_BEFORE_ENTER_SECONDS = 0.2  # hosts take an Enter that comes sooner for a part of the paste
_STYLE = re.compile(r"\x1b\[([\d;:]*)m")
_LINK = re.compile(r"\x1b\].*?\x1b\\")
_COLOUR = re.compile(r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)")


class Pane:
    def __init__(self, box: HostInputBox, idle_agent: Callable[[], Agent]) -> None:
        """Find the agent's pane. `idle_agent` returns the agent, or raises NoWayInError if it is no longer at rest."""
        self._box, self._idle_agent = box, idle_agent
        process = idle_agent().process
        assert process
        self._pid = process.pid
        tty, self._folder = foreground.terminal_and_folder(self._pid)
        self._id = _pane_on(tty)

    def enter(self, text: str, keep_alive: Callable[[], object]) -> None:
        """Type the text and press Enter, or raise NoWayInError. `keep_alive` is called after each piece."""
        self.wait_for_empty_input()
        typed = ""
        try:
            for piece in pane_text.pieces(text, lambda line: self._box.escaped(line, self._folder)):
                self._paste(piece, "-p", "-r")
                typed += piece
                self._wait_until_shown(typed)
                keep_alive()
            time.sleep(_BEFORE_ENTER_SECONDS)
            self._wait_until_shown(typed)
        except NoWayInError as obstacle:
            raise NoWayInError(f"{obstacle}. What was typed may still be in its input, unsent") from obstacle
        self._paste("\n")  # which tmux turns into Enter

    def wait_for_empty_input(self) -> None:
        """Return once the host is ready for a message, or raise NoWayInError after a moment."""
        self._wait_until(lambda lines: not "".join(lines).strip(), _SETTLE_SECONDS, "its input holds a draft")

    def _wait_until_shown(self, typed: str) -> None:
        self._wait_until(lambda lines: pane_text.shows(lines, typed), _SHOW_SECONDS, "its input did not show the text")

    def _wait_until(self, holds: Callable[[list[str]], bool], seconds: float, otherwise: str) -> None:
        """Wait until the host is ready for keys, with input lines of which `holds` is true. Raise after that long."""
        deadline = time.monotonic() + seconds
        while True:
            agent = self._idle_agent()
            try:
                if holds(self._input_lines(agent)):
                    return
                obstacle = NoWayInError(otherwise)
            except NoWayInError as error:
                obstacle = error
            if time.monotonic() > deadline:
                raise obstacle
            time.sleep(_PAUSE_SECONDS)

    def _input_lines(self, agent: Agent) -> list[str]:
        screen = self._screen()
        if not foreground.is_in_front(self._pid):
            raise NoWayInError("another program is in front in its pane")
        return self._box.lines_in(screen, agent)

    def _screen(self) -> Screen:
        cursor = ("display-message", "-p", "-t", self._id, "#{cursor_y} #{cursor_flag}")
        first, *lines = tmux.run(*cursor, ";", "capture-pane", "-p", "-e", "-t", self._id, timeout=_TMUX_SECONDS)
        row, flag = first.split()
        return Screen(rows_of(lines), int(row), flag == "1")

    def _paste(self, text: str, *flags: str) -> None:
        """Paste the text through a buffer that is deleted at once, so that it is in no process's arguments."""
        buffer = ("-b", f"flybridge-{os.urandom(4).hex()}")
        paste = ("paste-buffer", "-d", *flags, *buffer, "-t", self._id)
        tmux.run("load-buffer", *buffer, "-", ";", *paste, text=text, timeout=_TMUX_SECONDS)


def rows_of(lines: list[str]) -> list[Row]:
    """Return the rows of a screen that tmux has given with its styles. A style lasts from one line into the next."""
    rows, is_dim = [], False
    for line in lines:
        parts = _STYLE.split(_LINK.sub("", line))
        text = bright = ""
        for codes, part in zip([None, *parts[1::2]], parts[::2], strict=True):
            if codes is not None:
                is_dim = _is_dim_after(codes, is_dim)
            text += part
            if not is_dim:
                bright += part
        rows.append(Row(text, bright))
    return rows


def _is_dim_after(codes: str, is_dim: bool) -> bool:
    for code in _COLOUR.sub("colour", codes).split(";"):
        if code == "2":
            is_dim = True
        elif code in ("", "0", "22"):
            is_dim = False
    return is_dim


def _pane_on(tty: str) -> str:
    """Return the id of the tmux pane on this terminal."""
    try:
        listed = tmux.run("list-panes", "-a", "-F", "#{pane_tty} #{pane_id}", timeout=_TMUX_SECONDS)
    except ConflictError:
        listed = []
    for line in listed:
        its_tty, _, pane = line.partition(" ")
        if tty and its_tty == tty:
            return pane
    raise NoWayInError("it runs outside your tmux, or in the background")
