"""Plain copies of a project, known by the command that makes one or by what its folder holds."""

import filecmp
import os
import re
from contextlib import suppress
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.repo.git import git
from flybridge.sessions.test_runs.steps import Step

_RECURSIVE = re.compile(r"-[a-zA-Z]*[arR][a-zA-Z]*|--archive|--recursive")
_WITH_VALUE = ("--exclude", "--exclude-from", "--include", "--filter", "-t", "--target-directory")
_SCRATCH = re.compile(r"[._]?(tmp|temp|scratch)([-_.].*|\d*)")
_MOST_COMPARED = 200
_SHARE_OF_A_COPY = 0.8  # of the project's files. A copy may be older than some, or leave some out


def folder_filled_by(step: Step, before: Step | None) -> str:
    """Return the folder into which a step copies the one that it runs in, as the command names it, or "".

    A copy of only some parts counts if it goes to a scratch folder. Anywhere else it may be a new package.
    """
    sources, target = _sources_and_target(step, before)
    inside = os.path.join(step.folder, "")
    path = os.path.normpath(os.path.join(step.folder, target))
    if not (sources and path.startswith(inside)):
        return ""
    if any(os.path.normpath(os.path.join(step.folder, one.removesuffix("*"))) == step.folder for one in sources):
        return target
    if any(map(_SCRATCH.fullmatch, path.removeprefix(inside).split(os.sep))):
        return target
    return ""


def _sources_and_target(step: Step, before: Step | None) -> tuple[list[str], str]:
    words = step.words[1:]
    if step.name in ("cp", "rsync") and any(map(_RECURSIVE.fullmatch, words)):
        operands = _operands(words)
        if step.name == "cp" and (target := _value_of(words, "-t", "--target-directory")):
            return operands, target
        return operands[:-1], "".join(operands[-1:])
    if step.name == "git" and "checkout-index" in words:
        return ["."], _value_of(words, "--prefix")
    if step.name == "tar" and step.joint == "|" and before:
        is_archive = before.words[:2] == ["git", "archive"]
        is_packed = before.name == "tar" and "." in _operands(before.words) and "-C" not in before.words
        if is_archive or is_packed:
            return ["."], _value_of(words, "-C", "--directory")
    return [], ""


def _operands(words: list[str]) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    return [word for option, word in pairs if not word.startswith("-") and option not in _WITH_VALUE]


def _value_of(words: list[str], *options: str) -> str:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        option, _, value = word.partition("=")
        if option in options:
            return value or following
    return ""


def lies_in_a_copy(path: Path, checkout: Path) -> bool:
    """True if a path in the checkout is in a folder that repeats the project's files, whoever put them there."""
    with suppress(OSError, ValueError, GitError):
        for folder in (path, *path.parents):
            if folder == checkout:
                break
            if folder.is_dir() and _has_like_names(folder, checkout) and _repeats_tracked_files(folder, checkout):
                return True
    return False


def _has_like_names(folder: Path, checkout: Path) -> bool:
    """True if a folder has two of the names at the checkout's top. Most have not, and git is then not asked."""
    return len(set(os.listdir(folder)) & set(os.listdir(checkout))) >= 2


def _repeats_tracked_files(folder: Path, checkout: Path) -> bool:
    """True if git tracks nothing in the folder, which has most of what git does track, and some of it unchanged."""
    tracked = git(checkout, "ls-files", "-z").split("\0")[:-1]
    inside = folder.relative_to(checkout).as_posix()
    if any(name == inside or name.startswith(f"{inside}/") for name in tracked):
        return False
    visible = [name for name in tracked if not name.startswith(".")]  # `cp -r *` leaves the others out
    compared = visible[:: len(visible) // _MOST_COMPARED + 1]
    repeated = [name for name in compared if (folder / name).is_file()]
    if len(repeated) < _SHARE_OF_A_COPY * len(compared):
        return False
    return any(_is_unchanged(folder / name, checkout / name) for name in repeated)


def _is_unchanged(copy: Path, original: Path) -> bool:
    return original.is_file() and original.stat().st_size > 0 and filecmp.cmp(copy, original, shallow=False)
