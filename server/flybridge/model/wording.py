"""Small rules for putting values into sentences, and other people's text into a terminal."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from flybridge.masking import masked

if TYPE_CHECKING:  # a board's folder is found before pydantic loads
    from pydantic import ValidationError

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """Text that cannot move a cursor, restyle a terminal or reverse a line. Tabs and newlines stay."""
    return _CONTROLS.sub("", text)


def visible(text: str) -> str:
    """For text that the person approves: whatever could hide or reorder a part of it is written as its number."""
    return "".join(c if c.isprintable() or c in "\n\t" else f"⟦U+{ord(c):04X}⟧" for c in text)


def escaped(json_text: str) -> str:
    """The same JSON value, with every character that `inert` would remove written as an escape."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)


def one_line(text: str, limit: int = 200) -> str:
    """Return the text on one line, cut to the limit. A cut never leaves the start of a secret, which has no shape."""
    line = inert(" ".join(text[: limit * 8].split()))
    if len(line) > limit and " " not in line[max(0, limit - 8) : limit - 1]:
        line = masked(line)
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def listing(items: Iterable[str], most: int = 8) -> str:
    """`a, b and c`; a long list ends with a count."""
    words = list(items)
    if len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def task_numbers(ids: Iterable[int]) -> str:
    return listing(f"#{task_id}" for task_id in ids)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    for size, unit in ((86_400, "d"), (3_600, "h"), (60, "min")):
        if seconds >= size:
            return f"{int(seconds // size)} {unit}"
    return f"{max(0, int(seconds))} s"


def nearest(word: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence, with its leading space, that suggests the closest known word. Empty if none is close."""
    import difflib

    matches = difflib.get_close_matches(word[:100], list(known), n=1, cutoff=cutoff)
    return f" Did you mean '{matches[0]}'?" if matches else ""


def explain(error: "ValidationError") -> str:
    """A validation error as `field: cause`, without the input, which may be huge."""
    problems = []
    for problem in error.errors(include_url=False, include_input=False)[:5]:
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
        cause = "is required" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {cause}" if field else cause)
    return one_line("; ".join(problems), 900)
