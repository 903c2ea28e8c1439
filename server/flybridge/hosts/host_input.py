"""A host's own ways to take a message from its user: a queue, or the input box in its terminal.

A host's `input_queue.py` provides the first, as `INPUT_QUEUE`, and its `input_box.py` the second, as `INPUT_BOX`.
"""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple

from flybridge.model.agent import Agent

NOT_AT_ITS_INPUT = "its pane shows a dialog or another view"
HAS_BACKGROUND_WORK = "a command of its still runs in the background"
_IMAGE = re.compile(r"(?i)[^\s`]+\.(?:png|jpe?g|gif|webp|bmp|heic|pdf)['\"]?(?!\S)")


class NoWayInError(Exception):
    """The host cannot take the person's message as theirs now. The text says why, as in "its input holds a draft"."""


class Row(NamedTuple):
    text: str
    bright: str  # the text without its dim characters


class Screen(NamedTuple):
    """What a terminal shows."""

    rows: list[Row]
    cursor_row: int
    shows_cursor: bool

    def text_below_cursor(self) -> str:
        return "\n".join(row.text for row in self.rows[self.cursor_row + 1 :])


class HostInputQueue(ABC):
    """A host's interface that takes a user's message for a session, as plain text."""

    @abstractmethod
    def add(self, agent: Agent, text: str) -> None:
        """Hand the text to the idle agent's host, or raise NoWayInError."""


class HostInputBox(ABC):
    """Reads the box into which a host's user types."""

    @abstractmethod
    def lines_in(self, screen: Screen, agent: Agent) -> list[str]:
        """Return the visible lines of the input, without its prompt sign and its placeholder.

        Raises NoWayInError unless keys go to that input, Enter would send it to this agent, and the host is idle.
        """

    def escaped(self, line: str, folder: str) -> str:
        """Return a line of text in a form in which the host, which runs in `folder`, attaches no file to it."""
        return with_quoted_images(line.replace("@", "\\@"))


def with_quoted_images(line: str) -> str:
    """Put each name of an image in backticks. Hosts take a pasted one for a file that was dropped on the terminal."""
    return _IMAGE.sub(r"`\g<0>`", line)


def box_between_rules(screen: Screen) -> tuple[str, list[Row]]:
    """Return the rule above the cursor, and the rows from there to the rule below it. Raises if either is missing."""
    rules = [number for number, row in enumerate(screen.rows) if row.text.startswith("──")]
    above = [number for number in rules if number < screen.cursor_row]
    below = [number for number in rules if number > screen.cursor_row]
    if not (above and below):
        raise NoWayInError(NOT_AT_ITS_INPUT)
    return screen.rows[above[-1]].text, screen.rows[above[-1] + 1 : below[0]]
