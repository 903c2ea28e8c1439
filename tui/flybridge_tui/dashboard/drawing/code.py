"""One line of code with its syntax colours, and the words that differ from its other version marked."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, groupby
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from flybridge.model.wording import inert
from flybridge_tui.dashboard.drawing.line import Line
from flybridge_tui.dashboard.state.diff_rows import DiffRows

if TYPE_CHECKING:
    from pygments.lexer import Lexer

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
def code(path: str, text: str, partner: str | None, mark: str) -> Line:
    """Return a line of code in its syntax colours. The words that differ from `partner` also get the role `mark`."""
    text = _displayable(text)
    roles = [""] * len(text)
    if lexer := lexer_for(path):
        for start, token, word in lexer.get_tokens_unprocessed(text[:_COLOURED] + "\n"):
            end = min(start + len(word), len(text))
            roles[start:end] = [_role(str(token))] * (end - start)
    if partner is not None:
        for start, end in _changed_ranges(text[:_COLOURED], _displayable(partner)[:_COLOURED]):
            roles[start:end] = [f"{role} {mark}" for role in roles[start:end]]
    runs = groupby(zip(text, roles, strict=False), lambda pair: pair[1])
    return [("".join(character for character, _ in run), role) for role, run in runs]


def _displayable(text: str) -> str:
    return inert(text[:LONGEST]).expandtabs(4)


@lru_cache(maxsize=256)
def _role(token: str) -> str:
    return next((role for prefix, role in _ROLES.items() if token.startswith(prefix)), "")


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


def load_lexers(diff_rows: DiffRows) -> None:
    """Import the lexers that this diff needs. Call it off the UI thread, before the rows are drawn."""
    for file in diff_rows.diff.files:
        lexer_for(file.path)
