"""Turning a message into pieces that a host's input takes as plain text, and telling whether they show there."""

import math
import re
import unicodedata
from collections.abc import Callable

_PIECE_CHARACTERS = 300  # hosts fold a longer paste, or one of several lines, into a label that cannot be checked
_SCROLLING_LINES = 3  # an input that shows this many lines may hide earlier ones
_QUITTING_WORDS = ("exit", "quit")  # hosts take these for commands even without a slash
_HARMLESS_SIGNS = "\"'`([{\\-+*._,"


def without_control_characters(text: str) -> str:
    """Return the text with plain line breaks, spaces for tabs, and no other control or direction character."""
    lines = (line.expandtabs(4) for line in text.splitlines())
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "", "\n".join(lines)).strip()


def pieces(text: str, escaped: Callable[[str], str]) -> list[str]:
    """Return the pastes that type this text. `escaped` is the host's own rule for one line.

    A piece has line breaks only at its start. So if the host quits and a shell gets a piece, none of the text is run.
    """
    if text.lower() in _QUITTING_WORDS:
        text += "."
    lines = [escaped(line.rstrip()) for line in re.sub(r"\n\s*\n", "\n\n", text).split("\n")]
    if lines[0][0].isascii() and not (lines[0][0].isalnum() or lines[0][0] in _HARMLESS_SIGNS):
        lines[0] = f"\\{lines[0]}"  # it could begin a command, a shell or another mode
    lines[-1] += " "  # or Enter would pick a completion, or add a line after a backslash
    found, breaks = [], ""
    for line in lines:
        for part in _even_parts(line):
            found.append(breaks + part)
            breaks = ""
        breaks += "\n"
    return found


def _even_parts(line: str) -> list[str]:
    """Cut a line into parts of about one size. A short rest could pass for a path, as "." does."""
    if not line:
        return []
    size = math.ceil(len(line) / math.ceil(len(line) / _PIECE_CHARACTERS))
    return [line[start : start + size] for start in range(0, len(line), size)]


def shows(lines: list[str], typed: str) -> bool:
    """True if an input with these visible lines holds the typed text and nothing else."""
    seen, wanted = _legible("".join(lines)), _legible(typed)
    if not "".join(lines).strip():
        return False
    if len(lines) >= _SCROLLING_LINES and seen:
        return wanted.endswith(seen)
    return seen == wanted


def _legible(text: str) -> str:
    """Return only the letters, digits and ASCII signs. Terminals differ in how they wrap lines and draw emoji."""
    return "".join(sign for sign in unicodedata.normalize("NFC", text) if sign.isalnum() or "!" <= sign <= "~")
