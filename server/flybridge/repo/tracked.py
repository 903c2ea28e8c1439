"""Which files a folder has, and whether git tracks them."""

import os
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.repo.git import entries, git

_MOST_WALKED = 50_000


def is_tracked(folder: Path) -> bool:
    try:
        return bool(git(folder, "ls-files"))
    except GitError:
        return False  # no repository, or no such folder


def files_in(checkout: Path) -> list[str] | None:
    """All that git does not ignore. None if that cannot be told."""
    try:
        return entries(git(checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    except GitError:
        return _walked(checkout) if checkout.is_dir() else None


def _walked(top: Path) -> list[str] | None:
    """For a project with no repository."""
    paths: list[str] = []
    for visited, (folder, folders, names) in enumerate(os.walk(top)):
        folders[:] = [name for name in folders if name not in (".git", ".flybridge")]
        inside = Path(folder).relative_to(top)
        paths += [(inside / name).as_posix() for name in names]
        if visited + len(paths) > _MOST_WALKED:
            return None
    return paths
