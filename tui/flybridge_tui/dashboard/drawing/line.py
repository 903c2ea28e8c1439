"""A line as a list of texts, each with the role that gives it its look. No text is ever read as markup."""

from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from flybridge.model.wording import inert

Span = tuple[str, str]  # a text, and its roles with spaces between them (see palette.py)
Line = list[Span]


def width_of(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def styled(text: str, role: str = "") -> Line:
    """Return a line of this one text, or an empty line if the text is empty."""
    if not text:
        return []
    return [(text, role)]


def clip(line: Line, width: int) -> Line:
    """Return the line cut to at most `width` cells, with an ellipsis where it was cut."""
    if width_of(line) <= width:
        return line
    if width <= 0:
        return []
    clipped, room = [], width - 1
    for text, role in line:
        if (size := cell_len(text)) > room:
            clipped.append((set_cell_size(text, room) + "…", role))
            break
        clipped.append((text, role))
        room -= size
    return clipped


def fit(line: Line, width: int) -> Line:
    """Return the line clipped or padded to exactly `width` cells."""
    line = clip(line, width)
    return [*line, (" " * (width - width_of(line)), "")]


def spread(left: Line, right: Line, width: int) -> Line:
    """Return one line with `left` at its start and `right` at its end. If both do not fit, `left` is clipped."""
    right = clip(right, width)
    gap = 1 if right else 0
    return [*fit(left, width - width_of(right) - gap), (" " * gap, ""), *right]


def joined(parts: Iterable[Line], separator: str = " · ") -> Line:
    """Join the parts that are not empty, with the separator between them."""
    line: Line = []
    for part in filter(None, parts):
        if line:
            line.append((separator, "faint"))
        line += part
    return line


def as_many_as_fit(parts: Iterable[Line], width: int) -> Line:
    """Join as many of the first parts as fit whole. The very first is always included."""
    line: Line = []
    for part in parts:
        longer = joined([line, part])
        if line and width_of(longer) > width:
            break
        line = longer
    return line


def tinted(line: Line, role: str) -> Line:
    """Return the line with a role added to every span, such as a background. A span's own roles win over it."""
    return [(text, f"{role} {own}") for text, own in line]


def between(line: Line, start: int, end: int) -> Line:
    """Return the line's characters from `start` up to `end`, with their roles."""
    part = []
    for text, role in line:
        if kept := text[max(0, start) : max(0, end)]:
            part.append((kept, role))
        start, end = start - len(text), end - len(text)
    return part


def bar(share: float, width: int, role: str) -> Line:
    """Return a progress bar. Any share above 0 fills at least one cell, and any below 1 leaves one empty."""
    fewest = 1 if share > 0 else 0
    most = width - 1 if share < 1 else width
    filled = min(most, max(fewest, round(share * width)))
    return [("■" * filled, role), ("·" * (width - filled), "faint")]


def wrapped(text: str, width: int, role: str = "", lead: Line | None = None) -> list[Line]:
    """Wrap the text between words. `lead` starts the first line, and the others are indented by its width."""
    lead = lead or []
    indent = width_of(lead)
    lines = []
    for part in Content(inert(text).expandtabs(4)).wrap(max(4, width - indent)):
        lines.append([*lead, (part.plain.rstrip(), role)])
        lead = [(" " * indent, "")]
    return lines


def flowed(line: Line, width: int) -> list[Line]:
    """Wrap a line of several roles between words, and at its line breaks. Returns at least one line."""
    text = Content.assemble(*((inert(part), role.strip() or " ") for part, role in line if part))
    return [
        [(part.plain[span.start : span.end], str(span.style).strip()) for span in part.spans]
        for part in text.wrap(max(2, width))
    ] or [[]]


def led(lead: Line, lines: list[Line]) -> list[Line]:
    """Put `lead` before the first line, and indent the others by its width."""
    indent = (" " * width_of(lead), "")
    first, *others = lines or [[]]
    return [[*lead, *first], *([indent, *line] for line in others)]
