"""A line as a list of texts, each with the role that gives it its look. No text is ever read as markup."""

from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from flybridge.model.wording import inert

Span = tuple[str, str]  # a text, and its roles with spaces between them (see palette.py)
Line = list[Span]


def width_of(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def clip(line: Line, width: int) -> Line:
    """At most that wide, with an ellipsis where it was cut."""
    if width_of(line) <= width:
        return line
    clipped, room = [], width - 1
    for text, role in line if width > 0 else ():
        if (size := cell_len(text)) > room:
            clipped.append((set_cell_size(text, room) + "…", role))
            break
        clipped.append((text, role))
        room -= size
    return clipped


def fit(line: Line, width: int) -> Line:
    """Exactly that wide."""
    line = clip(line, width)
    return [*line, (" " * (width - width_of(line)), "")]


def spread(left: Line, right: Line, width: int) -> Line:
    """The left part gives way."""
    right = clip(right, width)
    gap = 1 if right else 0
    return [*fit(left, width - width_of(right) - gap), (" " * gap, ""), *right]


def joined(parts: Iterable[Line], separator: str = " · ") -> Line:
    line: Line = []
    for part in filter(None, parts):
        line += [(separator, "faint"), *part] if line else part
    return line


def as_many_as_fit(parts: Iterable[Line], width: int) -> Line:
    """The first parts, joined, with none cut short."""
    line: Line = []
    for part in parts:
        longer = joined([line, part])
        if line and width_of(longer) > width:
            break
        line = longer
    return line


def tinted(line: Line, role: str) -> Line:
    """With a role beneath each text's own, such as a background."""
    return [(text, f"{role} {own}") for text, own in line]


def bar(share: float, width: int, role: str) -> Line:
    filled = min(width - (share < 1), max(round(share * width), 1 if share > 0 else 0))
    return [("■" * filled, role), ("·" * (width - filled), "faint")]


def wrapped(text: str, width: int, role: str = "", lead: Line | None = None) -> list[Line]:
    """Lines broken between words. `lead` starts the first, and the others are indented as far."""
    lead = lead or []
    indent = width_of(lead)
    lines = Content(inert(text).expandtabs(4)).wrap(max(4, width - indent))
    return [
        [*([(" " * indent, "")] if number else lead), (line.plain.rstrip(), role)] for number, line in enumerate(lines)
    ]


def flowed(line: Line, width: int) -> list[Line]:
    """The same for a line of several roles, which may hold line breaks."""
    text = Content.assemble(*((inert(part), role.strip() or " ") for part, role in line if part))
    return [
        [(part.plain[span.start : span.end], str(span.style).strip()) for span in part.spans]
        for part in text.wrap(max(2, width))
    ] or [[]]


def led(lead: Line, lines: list[Line]) -> list[Line]:
    """`lead` starts the first line, and the others are indented as far."""
    indent = [(" " * width_of(lead), "")]
    return [[*(indent if number else lead), *line] for number, line in enumerate(lines or [[]])]
