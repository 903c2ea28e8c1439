"""A host's prompt with nothing cut, dropped or hidden: the person allows what these lines say."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

from rich.cells import chop_cells

from flybridge.model.waits import ContentPart, PatchPart, Question, ReplacementPart, Request, RequestPart
from flybridge.model.wording import visible
from flybridge_tui.dashboard.drawing.line import Line, fit, tinted, wrapped

_SIGNS = {"+": ("good", "added"), "-": ("bad", "removed")}
_MOST_COMPARED = 1_000  # lines, beyond which all the old ones are shown removed and all the new ones added


def request_lines(request: Request, width: int) -> list[Line]:
    """Return the lines for all of the request's parts. `question_lines` draws its questions."""
    lines = [line for part in request.parts for line in _part_lines(part, width)]
    if request.cwd and request.kind == "permission":
        lines += _named("in", request.cwd, width)
    return lines


def question_lines(question: Question, chosen: Collection[int], width: int) -> list[Line]:
    lines = wrapped(visible(question.text), width, "bold")
    for place, option in enumerate(question.options):
        box = ""
        if question.several:
            box = "[x] " if place in chosen else "[ ] "
        words = " · ".join(filter(None, [option.label, option.description]))
        lines += wrapped(visible(words), width, lead=[(f"{place + 1} ", "bold accent"), (box, "accent")])
    return lines


def _part_lines(part: RequestPart, width: int) -> list[Line]:
    if isinstance(part, ReplacementPart):
        return _change(part.old, part.new, width)
    rows = part.text.removesuffix("\n").split("\n")
    if isinstance(part, ContentPart):
        return [*_named(part.name, "(in place of whatever is there)", width), *_signed("+", rows, width)]
    if isinstance(part, PatchPart):
        deletions = {change.heading for change in part.changes if change.verb == "delete"}
        return [line for row in rows for line in _patch_row(row, width, deletes_a_file=row in deletions)]
    if part.kind == "diff":
        return [line for row in rows for line in _patch_row(row, width)]
    if part.kind == "warning":
        loss, *files = map(visible, rows)
        return [
            *wrapped(loss, width, "bold warn"),
            *(line for row in files for line in wrapped(row, width, "warn")),
            [],
        ]
    if part.kind == "command":
        return folded(part.text.split("\n"), ("$ ", "accent"), "bold", width)
    if part.kind == "plan":
        return [line for row in rows for line in _plan_row(row, width)]
    return _named(part.name, part.text, width)


def _plan_row(row: str, width: int) -> list[Line]:
    """Return a row of a plan as it was written, since drawn Markdown leaves some of it out."""
    role = "bold accent" if row.startswith("#") else ""
    return wrapped(visible(row), width, role) or [[]]


def _named(name: str, text: str, width: int) -> list[Line]:
    if name.isascii() and name.isprintable() and len(name) < width // 3 and "\n" not in text:
        return folded([text], (f"{name}  ", "muted"), "", width)
    return [
        *folded(name.split("\n"), ("", ""), "muted", width),
        *folded(text.split("\n"), ("│ ", "faint"), "", width),
    ]


def _change(old_text: str, new_text: str, width: int) -> list[Line]:
    old, new = (text.split("\n") if text else [] for text in (old_text, new_text))
    if max(len(old), len(new)) > _MOST_COMPARED:
        return _signed("-", old, width) + _signed("+", new, width)
    lines = []
    for step, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        if step == "equal":
            lines += _signed(" ", old[a:b], width)
        else:
            lines += _signed("-", old[a:b], width) + _signed("+", new[c:d], width)
    return lines


def _patch_row(row: str, width: int, *, deletes_a_file: bool = False) -> list[Line]:
    if row[:1] in ("+", "-", " ") and not row.startswith(("+++ ", "--- ")):
        return _signed(row[0], [row[1:]], width)
    return folded([row], ("", ""), "bold bad" if deletes_a_file else "bold", width)


def _signed(sign: str, rows: Sequence[str], width: int) -> list[Line]:
    ink, paper = _SIGNS.get(sign, ("", ""))
    return [tinted(fit(line, width), paper) for line in folded(rows, (f"{sign} ", ink), "", width)]


def folded(rows: Sequence[str], lead: tuple[str, str], role: str, width: int) -> list[Line]:
    """Break rows at the edge, so that every space stays. `↪` tells such a break from one in the text."""
    more = ("↪ ".rjust(len(lead[0])), "faint")
    return [
        [more if number else lead, (part, role)]
        for row in rows
        for number, part in enumerate(chop_cells(visible(row).expandtabs(4), max(2, width - len(more[0]))) or [""])
    ]
