"""Parses one line of a list: its indent, its number and its checkbox."""

import re

ENTRY = re.compile(r"(?P<indent>[\s>]*(?:[-*+]\s+)*?)(?:[-*+•]|(?P<number>[0-9]{1,9})[.)])\s+(?![-*+]\s)(?P<rest>.*)")
BOX = re.compile(r"\[(?!\]\S)\s{0,3}(?P<mark>[xX]|[^\w\s\[\]]\ufe0f?|)\s{0,3}\](?!\()(?P<star> ?\\?\*(?=\s))?\s*")
TICKS = tuple("xX✓✔✅")


def box_text(line: str) -> str | None:
    """Return the text after the line's checkbox, or None if the line has no checkbox."""
    if (entry := ENTRY.match(line)) and (box := BOX.match(entry["rest"])):
        return entry["rest"][box.end() :]
    return None


def has_checkbox(line: str) -> bool:
    return box_text(line) is not None


def is_ticked(line: str) -> bool:
    box = (entry := ENTRY.match(line)) and BOX.match(entry["rest"])
    return bool(box and box["mark"].startswith(TICKS))


def indent_of(line: str) -> int:
    return width(_margin(line))


def width(text: str) -> int:
    return len(text.expandtabs(4))


def unindented(line: str, columns: int) -> str:
    """Remove up to `columns` columns of the line's indent. Tabs beyond that stay, since code may need them."""
    margin, cut = _margin(line), 0
    while cut < len(margin) and width(margin[:cut]) < columns:
        cut += 1
    return line[cut:]


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t>\xa0"))]
