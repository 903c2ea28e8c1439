"""Replacing single entries of a checkout's index, unless somebody has staged something else there meanwhile."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from flybridge.model.contents import File
from flybridge.model.errors import ConflictError
from flybridge.repo.branches import partial_commits
from flybridge.repo.git import entries, git, nul_terminated


class Swap(NamedTuple):
    """One entry to replace. An entry is "MODE OBJECT STAGE", or "" if the index lacks the path."""

    quoted_path: str
    old: str
    new: str


def quoted(path: str) -> str:
    """Return a path in a form that JSON can hold, even if it is not UTF-8."""
    return quote(os.fsencode(path))


def entries_of(checkout: Path, paths: Collection[str]) -> dict[str, str]:
    """Return the index's entry for each of these paths."""
    listed = (line.partition("\t") for line in entries(git(checkout, "ls-files", "--stage", "-z")))
    found = {path: entry for entry, _, path in listed}
    return {path: found.get(path, "") for path in paths}


def prepare(checkout: Path, path: str, old: str, file: File | None) -> Swap:
    """Store a file as a git object, and return the swap that stages it in place of the entry `old`."""
    if file is None:
        return Swap(quoted(path), old, "")
    name = partial_commits.write_object(checkout, partial_commits.git_path(checkout, "index"), path, file)
    return Swap(quoted(path), old, f"{file.mode} {name} 0")


def refuse_if_locked(checkout: Path) -> None:
    if (lock := partial_commits.git_path(checkout, "index.lock")).exists():
        raise ConflictError(f"Another git command is running, or left {lock} behind. Nothing was changed. Try again.")


def apply(checkout: Path, swaps: Sequence[Swap]) -> None:
    """Make, in one step, the swaps whose old entries are still there. Raises GitError if the index is locked."""
    by_path = {os.fsdecode(unquote_to_bytes(swap.quoted_path)): swap for swap in swaps}
    present = entries_of(checkout, by_path)
    lines = []
    for path, swap in by_path.items():
        if present[path] != swap.old:
            continue
        if swap.new:
            lines.append(f"{swap.new}\t{path}")
        elif swap.old:
            lines.append(f"0 {swap.old.split()[1]}\t{path}")  # the mode 0 removes an entry
    if lines:
        git(checkout, "update-index", "-z", "--add", "--replace", "--index-info", stdin=nul_terminated(lines))
