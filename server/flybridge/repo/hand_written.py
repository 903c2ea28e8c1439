"""The list of git-ignored files that an agent wrote by hand in a worktree. These never count as build output.

Hooks add to the list, which lies in the worktree's git folder and is deleted with it.
"""

import os

from flybridge import system
from flybridge.repo.checkout import linked_git_dir

_FILE = "flybridge-hand-written"


def note(worktree: str, path: str) -> None:
    if git_dir := linked_git_dir(worktree):
        with open(os.path.join(git_dir, _FILE), "ab", opener=system.appending) as file:
            file.write(os.fsencode(path) + b"\0")


def paths_in(worktree: str | os.PathLike[str]) -> set[str]:
    git_dir = linked_git_dir(worktree)
    if not (git_dir and os.path.exists(os.path.join(git_dir, _FILE))):
        return set()
    with open(os.path.join(git_dir, _FILE), "rb") as file:
        return set(os.fsdecode(file.read()).split("\0"))
