"""A command's arguments, sorted into options and operands, with the paths that the shell would put among them."""

import os
import re
import subprocess
from collections.abc import Collection

from flybridge import system
from flybridge.guard.checkout_copy import ask
from flybridge.repo.status import PATIENCE_SECONDS
from flybridge.shell import git_commands
from flybridge.shell.words import UNKNOWN, Command, expanded, plain

# The options with which `git diff` and `git ls-files` only print paths.
_LISTING_OPTION = (
    r"--(name-only|cached|staged|relative|diff-filter=\w+|modified|others|deleted|exclude-standard|)|-[modz]+"
)
_FIND_TESTS = (  # these only choose files
    *("-name", "-iname", "-path", "-ipath", "-regex", "-type", "-empty", "-size", "-newer", "-mtime", "-mmin"),
    *("-maxdepth", "-mindepth", "-depth", "-prune", "-not", "-o", "-or", "-a", "-and"),
)


class Arguments:
    def __init__(self, command: Command, with_value: Collection[str] = ()) -> None:
        """Read a command's words. `with_value` are the options, such as `-m`, that take the next word."""
        self.folder = command.folder
        self.options: dict[str, list[str]] = {}  # each with its values. A group such as `-fd` is split up
        self.words: list[str] = []  # the operands before `--`
        self.paths: list[str] = []  # those after it
        self.has_separator = False
        rest = iter(command.words)
        for word in rest:
            if word == "--":
                self.has_separator = True
                self.paths = [path for one in rest for path in words_for(one, command)]
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                if name in with_value and not equals:
                    value = next(rest, "")
                self.options.setdefault(name, []).append(value)
            elif word.startswith("-") and word != "-":
                for place, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in with_value:
                        self.options.setdefault(f"-{letter}", []).append(word[place:] or next(rest, ""))
                        break
                    self.options.setdefault(f"-{letter}", []).append("")
            else:
                self.words += words_for(word, command)

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.options.get(name, ())]

    @property
    def operands(self) -> list[str]:
        return self.words + self.paths

    @property
    def is_unclear(self) -> bool:
        """True if the files that it works on are chosen only when it runs."""
        return self.has("-p", "--patch", "-i", "--interactive", "--pathspec-from-file")


def words_for(word: str, command: Command) -> list[str]:
    """Return the words that the shell would make of this one. What cannot be known stays UNKNOWN."""
    if word == UNKNOWN and command.fed_by and (listed := _listed_by(command.fed_by)):
        return listed
    if UNKNOWN in word:
        return [UNKNOWN]
    return expanded(word, command.folder)


def file_named(folder: str, word: str) -> str:
    """Return the path of the file that a word names, with the links among its folders resolved."""
    parent, name = os.path.split(os.path.join(folder, word))
    return os.path.normpath(os.path.join(system.real_path(parent), name))


def _listed_by(command: Command) -> list[str]:
    """Return the paths that a plain `find`, `git diff --name-only` or `git ls-files` prints, and else none."""
    if command.words[:1] == ["find"]:
        return _found_by(command)
    if command.words[:1] != ["git"]:
        return []
    verb, rest = git_commands.verb_of(command)
    options = [word for word in rest.words if word.startswith("-")]
    is_listing = verb == "ls-files" or (verb == "diff" and "--name-only" in options)
    if not is_listing or not all(re.fullmatch(_LISTING_OPTION, option) for option in options):
        return []
    if any(UNKNOWN in word for word in rest.words) or not os.path.isdir(rest.folder):
        return []
    words = [one for word in rest.words for one in expanded(word, rest.folder)]
    return ask(rest.folder, verb, "-z", *words).split("\0")[:-1]


def _found_by(command: Command) -> list[str]:
    """Return the paths that a `find` prints, if it has nothing but tests."""
    words = [plain(word) for word in command.words[1:] if word not in ("-print", "-print0")]
    options = {word for word in words if word.startswith("-") and not word[1:2].isdigit()}
    if any(UNKNOWN in word for word in words) or not options <= set(_FIND_TESTS) or not os.path.isdir(command.folder):
        return []
    done = subprocess.run(
        ["find", *words], cwd=command.folder, input=b"", capture_output=True, timeout=PATIENCE_SECONDS, check=False
    )
    return os.fsdecode(done.stdout).split("\n")[:-1]
