"""A host's prompt with nothing cut, dropped or hidden: the person allows what these lines say."""

import json
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from rich.cells import chop_cells

from flybridge.model.waits import Question, Request
from flybridge.model.wording import visible
from flybridge_tui.dashboard.drawing.line import Line, fit, tinted, wrapped

_SIGNS = {"+": ("good", "added"), "-": ("bad", "removed")}
_NEW_TEXT = {"Write": "content", "NotebookEdit": "new_source"}
_FIRST = ("file_path", "notebook_path", "command", "plan")
_PLUMBING = (".header", ".id", ".multiSelect", ".type")  # of a question
_MOST_COMPARED = 1_000  # lines, beyond which all the old ones are shown removed and all the new ones added


def request_lines(request: Request, width: int) -> list[Line]:
    """But for its questions."""
    arguments = {key: request.arguments[key] for key in (*_FIRST, *request.arguments) if key in request.arguments}
    asked = {text for one in request.questions for text in (one.text, *_words_of(one))}
    lines: list[Line] = []
    for name, value in _leaves("", arguments):
        if isinstance(value, tuple):
            lines += _change(value[0], value[1], width)
        elif request.questions and (name.endswith(_PLUMBING) or (isinstance(value, str) and value in asked)):
            continue
        elif isinstance(value, str):
            lines += _text(request, name, value, width)
        else:
            lines += _named(name, json.dumps(value), width)
    return lines + (_named("in", request.cwd, width) if request.cwd and request.kind == "permission" else [])


def question_lines(question: Question, chosen: Collection[int], width: int) -> list[Line]:
    lines = wrapped(visible(question.text), width, "bold")
    for place, option in enumerate(question.options):
        box = ("[x] " if place in chosen else "[ ] ") if question.several else ""
        words = " · ".join(filter(None, [option.label, option.description]))
        lines += wrapped(visible(words), width, lead=[(f"{place + 1} ", "bold accent"), (box, "accent")])
    return lines


def _words_of(question: Question) -> Iterator[str]:
    for option in question.options:
        yield from (option.label, option.description)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, object]]:
    """Each value with its path. An edit's two texts come as one pair."""
    if isinstance(value, dict) and value:
        is_edit = isinstance(value.get("old_string"), str) and isinstance(value.get("new_string"), str)
        for key, inner in value.items():
            if is_edit and key == "old_string":
                yield from [(name, "")] if name else []
                yield name, (inner, value["new_string"])
            elif not (is_edit and key == "new_string"):
                yield from _leaves(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list) and value:
        for place, inner in enumerate(value, 1):
            yield from _leaves(f"{name}[{place}]", inner)
    elif name:
        yield name, value


def _text(request: Request, name: str, text: str, width: int) -> list[Line]:
    rows = text.removesuffix("\n").split("\n")
    if name == _NEW_TEXT.get(request.tool):
        return [*_named(name, "(in place of whatever is there)", width), *_signed("+", rows, width)]
    if name == "diff" or (name == "command" and request.tool == "apply_patch"):
        has_banner = request.why_unanswerable and text.startswith("Index: ")  # as Gemini CLI writes one
        return [line for row in rows[2 if has_banner else 0 :] for line in _patch_row(row, width)]
    if name == "command":
        return _folded(text.split("\n"), ("$ ", "accent"), "bold", width)
    if name == "plan":  # as it was written, since drawn Markdown leaves some of it out
        return [
            line
            for row in rows
            for line in wrapped(visible(row), width, "bold accent" if row[:1] == "#" else "") or [[]]
        ]
    return _named(name, text, width)


def _named(name: str, text: str, width: int) -> list[Line]:
    if name.isascii() and name.isprintable() and len(name) < width // 3 and "\n" not in text:
        return _folded([text], (f"{name}  ", "muted"), "", width)
    return [
        *_folded(name.split("\n"), ("", ""), "muted", width),
        *_folded(text.split("\n"), ("│ ", "faint"), "", width),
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


def _patch_row(row: str, width: int) -> list[Line]:
    if row[:1] in ("+", "-", " ") and not row.startswith(("+++ ", "--- ")):
        return _signed(row[0], [row[1:]], width)
    return _folded([row], ("", ""), "bold bad" if row.startswith("*** Delete File") else "bold", width)


def _signed(sign: str, rows: Sequence[str], width: int) -> list[Line]:
    ink, paper = _SIGNS.get(sign, ("", ""))
    return [tinted(fit(line, width), paper) for line in _folded(rows, (f"{sign} ", ink), "", width)]


def _folded(rows: Sequence[str], lead: tuple[str, str], role: str, width: int) -> list[Line]:
    """Broken at the edge, so that every space stays. `↪` tells such a break from one in the text."""
    more = ("↪ ".rjust(len(lead[0])), "faint")
    return [
        [more if number else lead, (part, role)]
        for row in rows
        for number, part in enumerate(chop_cells(visible(row).expandtabs(4), max(2, width - len(more[0]))) or [""])
    ]
