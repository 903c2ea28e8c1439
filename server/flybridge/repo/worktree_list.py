"""Listing a repository's checkouts. It uses plain git, because snapshots ask too and do not load GitPython."""

from pathlib import Path

from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import git


def worktrees_of(checkout: Path) -> list[Path]:
    """Return every checkout of the repository that this one belongs to, the main one included."""
    if not is_checkout(checkout):
        return []
    lines = git(checkout, "worktree", "list", "--porcelain").split("\n")
    return [Path(line.removeprefix("worktree ")).resolve() for line in lines if line.startswith("worktree ")]
