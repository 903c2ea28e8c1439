"""A simple command, as the shell would hand it to its program."""

from __future__ import annotations

import os
import re

from flybridge.edits.rewrite import Write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from flybridge.edits.rewrite import Rewrite

UNKNOWN = "\0"  # stands in a word for text that is known only when the command runs
_GLOB_SIGN = "\1"  # comes before a `*`, `?` or `[` that is not quoted


class Command:
    def __init__(self, words: list[str], folder: str) -> None:
        self.words = words
        self.folder = folder  # in which it runs. It holds UNKNOWN after a `cd` that cannot be followed
        self.variables: dict[str, str] = {}  # those that the line has set, before it or for it alone
        self.input = UNKNOWN  # the text of its heredoc
        self.outputs: list[tuple[str, bool]] = []  # each file that it is redirected to, and whether it appends
        self.error_outputs: list[str] = []
        self.before_in_pipe: Command | None = None
        self.fed_by: Command | None = None  # its output becomes the UNKNOWN arguments, through `$(…)` or `xargs`
        self.in_background = False
        self.condition = ""  # `&&` or `||`, if it runs only after the success or the failure of the command before

    def running(self, words: list[str]) -> Command:
        """Return a command with these words that has this command's folder and input, as one run by `env` has."""
        inner = Command(words, self.folder)
        inner.input, inner.fed_by = self.input, self.fed_by
        return inner

    def path_of(self, word: str) -> str:
        """Return the absolute path that a word names, or UNKNOWN if a part of it is not known."""
        path = os.path.join(self.folder, plain(word))
        if UNKNOWN in path:
            return UNKNOWN
        return os.path.normpath(path)

    def write_to(self, word: str, rewrites: Sequence[Rewrite] | None = None, sources: Sequence[str] = ()) -> Write:
        """Return the write to the path or the glob in a word. Its path may be UNKNOWN."""
        if not is_glob(word) or UNKNOWN in word:
            return Write(self.path_of(word), rewrites, sources=sources)
        start = word.rfind("/", 0, word.index(_GLOB_SIGN)) + 1
        return Write(self.path_of(word[:start]), rewrites, f"{_as_pattern(word[start:])}(/.*)?")


def with_globs(text: str) -> str:
    """Return text that was not quoted, with its wildcards marked as such."""
    return re.sub(r"[*?]|\[(?=[^\]]+\])", lambda sign: _GLOB_SIGN + sign[0], text)


def is_glob(word: str) -> bool:
    return _GLOB_SIGN in word


def plain(word: str) -> str:
    """Return a word without the marks on its wildcards, for use as text."""
    return word.replace(_GLOB_SIGN, "")


def expanded(word: str, folder: str) -> list[str]:
    """Return the paths that a word's wildcards match now. Like the shell, keep a word that matches nothing."""
    if not is_glob(word):
        return [word]
    import glob

    pieces = re.split(r"(\x01[*?]|\x01\[[^\]]+\])", word)  # every second one is a wildcard
    pieces[::2] = map(glob.escape, pieces[::2])
    return sorted(glob.glob(plain("".join(pieces)), root_dir=folder)) or [plain(word)]


def name_pattern(glob: str) -> str:
    """Return a regular expression for the files at any depth whose name matches a glob, as in `find -name`."""
    return f"(.*/)?{_as_pattern(with_globs(plain(glob)))}"


def operands(arguments: Sequence[str], with_value: Collection[str] = ()) -> list[str]:
    """Return the arguments that are neither options nor the values of the options `with_value`."""
    found: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            found += rest
        elif word in with_value:
            next(rest, None)
        elif not word.startswith("-"):
            found.append(word)
    return found


def has_option(arguments: Sequence[str], letters: str = "", *names: str) -> bool:
    """True if the arguments have one of the short options in `letters`, alone or in a group, or one of `names`."""
    for word in arguments:
        if word.partition("=")[0] in names:
            return True
        if re.match(r"-[^-]", word) and not set(letters).isdisjoint(re.split(r"[^-\w]", word)[0][1:]):
            return True
    return False


def _as_pattern(glob: str) -> str:
    """Translate a glob with marked wildcards into a regular expression."""
    pieces = []
    for piece in re.split(r"(\x01\*\x01\*/?|\x01[*?]|\x01\[[^\]]+\])", glob):
        written = plain(piece)
        if not piece.startswith(_GLOB_SIGN):
            pieces.append(re.escape(written))
        elif written.startswith("**") and written.endswith("/"):
            pieces.append("(.*/)?")
        elif written.startswith("**"):
            pieces.append(".*")
        elif written == "*":
            pieces.append("[^/]*")
        else:
            pieces.append(_one_character(written))
    return "".join(pieces)


def _one_character(wildcard: str) -> str:
    """Return the regular expression for `?`, or for a set such as `[abc]`.

    A set with anything but letters, digits and their usual ranges is taken to match any character.
    """
    if re.fullmatch(r"\[(a-z|A-Z|0-9|\w)+\]", wildcard):
        return wildcard
    return "[^/]"
