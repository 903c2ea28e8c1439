"""One line of code with its syntax colours, and the words that differ from its other version marked."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, groupby
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from flybridge.model.wording import inert
from flybridge_tui.dashboard.drawing.line import Line

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Colours = tuple[tuple[int, str], ...]  # of one line: the length and the role of each run
LONGEST = 1_000  # characters of a line that are shown
_COLOURED = 200  # characters that are coloured: some lexers take very long over a long line
_WORDS = re.compile(r"\w+|\s+|.")
_ROLES = {
    "Token.Comment": "muted italic",
    "Token.Literal.String": "good",
    "Token.Literal.Number": "warn",
    "Token.Keyword.Constant": "warn",
    "Token.Keyword": "violet",
    "Token.Operator.Word": "violet",
    "Token.Name.Function": "accent",
    "Token.Name.Class": "teal",
    "Token.Name.Builtin": "teal",
    "Token.Name.Decorator": "warn",
    "Token.Name.Tag": "accent",
    "Token.Generic.Heading": "bold accent",
    "Token.Generic.Subheading": "bold accent",
}


def lexer_for(path: str) -> "Lexer | None":
    """Return the lexer for a file's name. The first call for a language imports it, so make it off the UI thread."""
    name = PurePosixPath(path)
    if name.suffix:
        return _lexer(f"file{name.suffix}")
    return _lexer(name.name)


@lru_cache(maxsize=128)
def file_in(language: str) -> str:
    """Return a sample file name for a code block's language, such as `file.py` for "python". Empty if unknown."""
    from pygments.lexers import get_all_lexers

    known = (files for _, names, files, _ in get_all_lexers(plugins=False) if language.lower() in names)
    return next((files[0].replace("*", "file") for files in known if files), "")


@lru_cache(maxsize=512)
def _lexer(name: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename

    kind = find_lexer_class_for_filename(name)
    return kind() if kind else None


@lru_cache(maxsize=2_000)
def code(path: str, text: str, partner: str | None, mark: str, colours: Colours | None = None) -> Line:
    """Return a line of code in its syntax colours. The words that differ from `partner` also get the role `mark`.

    Without `colours`, the line is coloured as if it stood alone.
    """
    text = displayable(text)
    if colours is None:
        [colours] = colours_of(path, [text[:_COLOURED]])
    roles = [role for length, role in colours for _ in range(length)]
    roles += [""] * (len(text) - len(roles))
    if partner is not None:
        for start, end in _changed_ranges(text[:_COLOURED], displayable(partner)[:_COLOURED]):
            roles[start:end] = [f"{role} {mark}" for role in roles[start:end]]
    runs = groupby(zip(text, roles, strict=False), lambda pair: pair[1])
    return [("".join(character for character, _ in run), role) for role, run in runs]


def colours_of(path: str, lines: Sequence[str]) -> list[Colours]:
    """Return the colours of each of these displayable lines, which follow each other in a file."""
    colours: list[list[tuple[int, str]]] = [[]]
    if lexer := lexer_for(path):
        for _, token, word in lexer.get_tokens_unprocessed("".join(f"{line}\n" for line in lines)):
            first, *others = word.split("\n")
            role = _role(token)
            colours[-1].append((len(first), role))
            colours += [[(len(part), role)] for part in others]
    colours += [[]] * (len(lines) - len(colours))
    return [tuple(line) for line in colours[: len(lines)]]


def displayable(text: str) -> str:
    return inert(text[:LONGEST]).expandtabs(4)


@lru_cache(maxsize=256)
def _role(token: object) -> str:
    return next((role for prefix, role in _ROLES.items() if str(token).startswith(prefix)), "")


def _changed_ranges(text: str, partner: str) -> list[tuple[int, int]]:
    """Return (start, end) for each part of the text that differs from `partner`.

    Empty if they have little in common.
    """
    words = _WORDS.findall(text)
    starts = [0, *accumulate(map(len, words))]
    steps = SequenceMatcher(None, words, _WORDS.findall(partner), autojunk=False).get_opcodes()
    changed = [(starts[first], starts[last]) for step, first, last, _, _ in steps if step != "equal"]
    kept = len(text.strip()) - sum(end - start for start, end in changed)
    if kept > 0.3 * max(len(text.strip()), len(partner.strip())):
        return changed
    return []


def load_lexers(paths: Iterable[str]) -> None:
    """Import the lexers that these files need. Call it off the UI thread, before their rows are drawn."""
    for path in paths:
        lexer_for(path)
