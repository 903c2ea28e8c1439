"""Whether git tracks a folder's files."""

from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.repo.git import git


def is_tracked(folder: Path) -> bool:
    try:
        return bool(git(folder, "ls-files"))
    except GitError:
        return False  # no repository, or no such folder
