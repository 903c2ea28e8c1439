"""Small rules for putting values into sentences, and other people's text into a terminal."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from flybridge.masking import masked

if TYPE_CHECKING:  # a board's folder is found before pydantic loads
    from pydantic import ValidationError

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,400}(?:\x07|\x1b\\)|\(B)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """Remove the characters that can move a cursor, restyle a terminal or reverse a line. Tabs and newlines stay."""
    return _CONTROLS.sub("", text)


def without_escapes(text: str) -> str:
    """Remove a terminal's escape sequences, such as colours, whole. `inert` would leave their digits and letters."""
    return _ESCAPE.sub("", text)


def visible(text: str) -> str:
    """Write each unprintable character as its code point, such as ⟦U+202E⟧. Tabs and newlines stay.

    Use this for text that the person approves, so that no part of it can be hidden or reordered.
    """
    return "".join(c if c.isprintable() or c in "\n\t" else f"⟦U+{ord(c):04X}⟧" for c in text)


def escaped(json_text: str) -> str:
    """Return the same JSON, with every character that `inert` would remove written as an escape."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)


def one_line(text: str, limit: int = 200) -> str:
    """Return the text on one line, cut to `limit` characters.

    If the cut may fall inside a secret, the line is masked first, since half a secret would not be recognised later.
    """
    line = inert(" ".join(text[: limit * 8].split()))
    if len(line) > limit and " " not in line[max(0, limit - 8) : limit - 1]:
        line = masked(line)
    if len(line) <= limit:
        return line
    return line[: limit - 1].rstrip() + "…"


def listing(items: Iterable[str], most: int = 8, *, last: str = "and") -> str:
    """Join items as "a, b and c". Items beyond `most` are replaced by their count, as in "and 3 more"."""
    words = list(items)
    if len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def task_numbers(ids: Iterable[int]) -> str:
    return listing(f"#{task_id}" for task_id in ids)


def counted(number: int, noun: str) -> str:
    """Format a number with its noun, such as "1 task" or "2 tasks"."""
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {noun}s"


def duration(seconds: float) -> str:
    for size, unit in ((86_400, "d"), (3_600, "h"), (60, "min")):
        if seconds >= size:
            return f"{int(seconds // size)} {unit}"
    return f"{max(0, int(seconds))} s"


def nearest(word: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    """Return " Did you mean 'x'?" for the closest known word, with the leading space. Empty if none is close."""
    import difflib

    matches = difflib.get_close_matches(word[:100], list(known), n=1, cutoff=cutoff)
    if not matches:
        return ""
    return f" Did you mean '{matches[0]}'?"


def explain(error: "ValidationError") -> str:
    """Format a validation error as `field: cause`, without the input, which may be huge."""
    problems = []
    for problem in error.errors(include_url=False, include_input=False)[:5]:
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            cause = "is required"
        if field := _field_path(problem["loc"]):
            cause = f"{field}: {cause}"
        problems.append(cause)
    return one_line("; ".join(problems), 900)


def _field_path(location: Iterable[int | str]) -> str:
    """Format the location of a validation error, such as `tasks[0].name`."""
    path = ""
    for part in location:
        if isinstance(part, int):
            path += f"[{part}]"
        else:
            path += f".{part}"
    return path.lstrip(".")
