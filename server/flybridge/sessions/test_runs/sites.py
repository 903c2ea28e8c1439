"""Which code a command line tests: the folder in which each test command runs, and whether the changes are stashed."""

import os
import re
from itertools import pairwise
from typing import NamedTuple

from flybridge.sessions.test_runs.copies import folder_filled_by
from flybridge.sessions.test_runs.steps import Step
from flybridge.sessions.test_runs.wrappers import after_options, name_of
from flybridge.shell.words import UNKNOWN

UNTOLD = ""  # stands for a folder that is known only when the command runs

_FOLDER_OPTIONS = (
    *("-C", "--chdir", "--cwd", "--dir", "--directory", "--prefix", "--root", "--rootdir", "--rootDir"),
    *("--manifest-path", "--package-path", "--project-dir", "--working-directory"),
)
_OWN_FOLDER_OPTIONS = {
    **dict.fromkeys(("mvn", "mvnw", "just"), ("-f", "--file", "--justfile")),
    **dict.fromkeys(("gradle", "gradlew"), ("-p",)),
    "task": ("-d",),
    "uv": ("--project",),
}
_WITH_ENVIRONMENTS = ("conda", "mamba", "micromamba")  # their `--prefix` is no project
_FLAGS = re.compile(r"-[qvxsl]+|--|-.*=.*")  # what follows one of these is no option's value
_NAMES_TESTS = re.compile(r"/(tests?|specs?|__tests__)(/|$)|/test_\w+\.py|[._](test|spec)\.\w+|/\.\.\.$")
_NOT_RUN = re.compile(
    r"-.*(ignore|deselect|exclude|config|out|report|dir|temp|cov|log|require).*|-[cor]", re.IGNORECASE
)
_INSTALLED = re.compile(r"/(node_modules|bin|site-packages)/")
_MOST_PATHS = 8


class Site(NamedTuple):
    """Where one test command runs."""

    folder: str
    paths: tuple[str, ...] = ()  # of the tests that it names
    is_stashed: bool = False  # it stands between a `git stash` and the command that brings the changes back
    narrowed: bool = False


def site_of(steps: list[Step], place: int, *, narrowed: bool = False) -> Site:
    step = steps[place]
    folder = step.folder
    paths = []
    if not step.is_remote:
        folder = _moved_by(step.words, _moved_by(list(step.wrappers), folder))
        paths = [_joined(folder, word) for word in _test_paths(step.words)]
    return Site(_joined(folder, "."), tuple(paths[:_MOST_PATHS]), _is_stashed(steps, place), narrowed)


def copies_made(steps: list[Step]) -> list[str]:
    """Return the folders of the worktrees, clones and copies that a line makes. They may soon be gone."""
    copies = []
    for before, step in zip([None, *steps], steps, strict=False):
        if filled := folder_filled_by(step, before):
            copies.append(_joined(step.folder, filled))
        words = _git_words(step)
        named = []
        if words[:2] == ["worktree", "add"]:
            named = after_options(words[2:], ("-b", "-B", "--reason"))[:1]
        elif words[:1] == ["clone"]:
            source, *rest = after_options(words[1:], ("-b", "--branch", "--depth")) or [""]
            if source in (".", step.folder):
                named = after_options(rest)[:1]
        copies += [_joined(_moved_by(step.words, step.folder), word) for word in named]
    return [copy for copy in copies if copy != UNTOLD]


def _moved_by(words: list[str], folder: str) -> str:
    """Return the folder to which a command's options send it, as `make -C api` does."""
    if not words or name_of(words[0]) in _WITH_ENVIRONMENTS:
        return folder
    options = (*_FOLDER_OPTIONS, *_OWN_FOLDER_OPTIONS.get(name_of(words[0]), ()))
    for word, following in zip(words, [*words[1:], ""], strict=True):
        option, has_value, value = word.partition("=")
        if option in options and has_value:
            folder = os.path.join(folder, value)
        elif option in options:
            folder = os.path.join(folder, following)
    return folder


def _test_paths(words: list[str]) -> list[str]:
    """Return the arguments that are paths of tests, and not of reports, settings or programs."""
    paths = []
    if "/" in words[0] and words[0].endswith(".sh"):
        paths.append(words[0])
    for before, word in pairwise(words):
        is_path = ("/" in word or word == "..") and not re.match(r"-|\w+=|[\w+]+://", word) and UNKNOWN not in word
        if not is_path or _INSTALLED.search(word) or before in _FOLDER_OPTIONS:
            continue
        is_operand = not before.startswith("-") or _FLAGS.fullmatch(before)
        if is_operand or (_NAMES_TESTS.search(word) and not _NOT_RUN.fullmatch(before)):
            paths.append(word.partition("::")[0])
    return paths


def _joined(folder: str, word: str) -> str:
    path = os.path.join(folder, word)
    if UNKNOWN in path:
        return UNTOLD
    return os.path.normpath(path)


def _is_stashed(steps: list[Step], place: int) -> bool:
    before = [verb for step in steps[:place] if (verb := _stash_verb(step))]
    after = [verb for step in steps[place:] if (verb := _stash_verb(step))]
    return before[-1:] == ["push"] and after[:1] == ["pop"]


def _stash_verb(step: Step) -> str:
    """Return "push" for a step that stashes changes, "pop" for one that brings them back, and else nothing."""
    words = _git_words(step)
    if words[:1] != ["stash"]:
        return ""
    verb = "".join(words[1:2])
    if verb in ("pop", "apply"):
        return "pop"
    if verb in ("", "push", "save") or verb.startswith("-"):
        return "push"
    return ""


def _git_words(step: Step) -> list[str]:
    if step.name != "git":
        return []
    return after_options(step.words[1:], ("-C", "-c"))
