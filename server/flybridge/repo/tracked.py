"""Which files a folder has, and whether git tracks them."""

import os
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.repo.git import entries, git

_MOST_WALKED = 50_000


def is_tracked(folder: Path) -> bool:
    """True if git tracks any file in the folder."""
    try:
        return bool(git(folder, "ls-files"))
    except GitError:
        return False  # no repository, or no such folder


def files_in(checkout: Path) -> list[str] | None:
    """Return the checkout's files that git does not ignore, or None if they cannot be listed."""
    try:
        return entries(git(checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    except GitError:
        if not checkout.is_dir():
            return None
        return _walk(checkout)


def _walk(top: Path) -> list[str] | None:
    """Return the files of a project that has no repository, or None if there are too many."""
    paths: list[str] = []
    for visited, (folder, folders, names) in enumerate(os.walk(top)):
        folders[:] = [name for name in folders if name not in (".git", ".flybridge")]
        inside = Path(folder).relative_to(top)
        paths += [(inside / name).as_posix() for name in names]
        if visited + len(paths) > _MOST_WALKED:
            return None
    return paths
