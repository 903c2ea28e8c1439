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
_COLOURED = 200  # and that are coloured: some lexers take very long over a long line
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
    """The first call for a language imports it, so make that one off the UI thread."""
    name = PurePosixPath(path)
    return _lexer(f"file{name.suffix}" if name.suffix else name.name)


@lru_cache(maxsize=128)
def file_in(language: str) -> str:
    """The name of a file in the language that a block of code names. Empty for one that is not known."""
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
    text = _shown(text)
    roles = [""] * len(text)
    if lexer := lexer_for(path):
        for start, token, word in lexer.get_tokens_unprocessed(text[:_COLOURED] + "\n"):
            end = min(start + len(word), len(text))
            roles[start:end] = [_role(str(token))] * (end - start)
    if partner is not None:
        for start, end in _changed(text[:_COLOURED], _shown(partner)[:_COLOURED]):
            roles[start:end] = [f"{role} {mark}" for role in roles[start:end]]
    runs = groupby(zip(text, roles, strict=False), lambda pair: pair[1])
    return [("".join(character for character, _ in run), role) for role, run in runs]


def _shown(text: str) -> str:
    return inert(text[:LONGEST]).expandtabs(4)


@lru_cache(maxsize=256)
def _role(token: str) -> str:
    return next((role for prefix, role in _ROLES.items() if token.startswith(prefix)), "")


def _changed(text: str, partner: str) -> list[tuple[int, int]]:
    """Nothing is marked in lines that have little in common."""
    words = _WORDS.findall(text)
    starts = [0, *accumulate(map(len, words))]
    steps = SequenceMatcher(None, words, _WORDS.findall(partner), autojunk=False).get_opcodes()
    changed = [(starts[first], starts[last]) for step, first, last, _, _ in steps if step != "equal"]
    kept = len(text.strip()) - sum(end - start for start, end in changed)
    return changed if kept > 0.3 * max(len(text.strip()), len(partner.strip())) else []


def load_lexers(diff_rows: DiffRows) -> None:
    """Off the UI thread, before the rows are drawn."""
    for file in diff_rows.diff.files:
        lexer_for(file.path)
