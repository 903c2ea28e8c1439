"""Gitignore patterns, matched name by name.

One regular expression for a whole pattern can backtrack for years, and no other thread runs meanwhile.
"""

import fnmatch
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

_NameMatcher = Callable[[str], object]
_PIECE = re.compile(r"\\(.)|\[([!^]?+)(\]?+[^\]]*+)\]|(\[)", re.DOTALL)
_SIGNS = re.compile(r"[*?\[]")
_LONGEST_NAME = 1024  # of a pattern. No file's name comes near it


class Glob(NamedTuple):
    names: Sequence[_NameMatcher | None]  # None stands for any number of folders
    only_folders: bool
    includes: bool  # False after a `!`
    clue: str  # text that every matching path holds, which rules most out at little cost

    @classmethod
    def parse(cls, pattern: str) -> "Glob":
        text = pattern.removeprefix("!")
        if not text.endswith("\\ "):
            text = text.rstrip()
        names = [name for name in text.split("/") if name]
        if takes_all := names[-1:] == ["**"]:
            names.append("*")
        if names and "/" not in text.removesuffix("/"):
            names.insert(0, "**")
        tests = [None if name == "**" else _name_matcher(name) for name in names]
        clue = next((name for name in reversed(names) if not _SIGNS.search(name) and "\\" not in name), "")
        return cls(tests, text.endswith("/") and not takes_all, not pattern.startswith("!"), clue)

    def depths(self, path: Sequence[str]) -> set[int]:
        """Return each n for which the first n names of the path match this pattern."""
        reached = {0}
        for test in self.names:
            if test is None:
                reached = set(range(min(reached), len(path) + 1))
            else:
                reached = {depth + 1 for depth in reached if depth < len(path) and test(path[depth])}
                if not reached:
                    break
        if self.only_folders:
            return reached - {0, len(path)}
        return reached - {0}


def verdict(globs: Sequence[Glob], path: str) -> bool | None:
    """True if the patterns include the path, False if a `!` pattern excludes it, and None if none matches.

    The last pattern that matches decides, but a `!` that matches only a folder yields to a pattern for the file itself.
    """
    names = path.removeprefix("./").removeprefix("/").split("/")
    result, by_name = None, False
    for glob in globs:
        if glob.clue in path and (depths := glob.depths(names)):
            is_file = len(names) in depths
            if is_file or glob.includes or not by_name:
                result, by_name = glob.includes, is_file
    return result


def _name_matcher(name: str) -> _NameMatcher:
    """Return a function that tests a single file or folder name against a single name of a pattern."""
    if len(name) > _LONGEST_NAME or not _SIGNS.search(name):
        return re.sub(r"\\(.)", r"\1", name).__eq__
    pattern = _PIECE.sub(_for_fnmatch, name)
    return lambda candidate: candidate and fnmatch.fnmatchcase(candidate, pattern)  # its stars never backtrack


def _for_fnmatch(piece: re.Match[str]) -> str:
    """Translate an escape or a bracket expression for `fnmatch`, which knows neither backslashes nor `[^…]`."""
    escaped, negation, members, unclosed = piece.groups()
    if sign := escaped or unclosed:
        return f"[{sign}]" if sign in "*?[" else sign
    if negation:
        return f"[!{members}]"
    return f"[{members}]"
