"""A worktree's `.kept` folder, which lies beside it and saves the files that removing the worktree would lose.

Nothing in that folder is ever overwritten.
"""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path


def folder_of(worktree: Path) -> Path:
    """Return the worktree's kept folder, which may not exist yet."""
    return worktree.with_name(f"{worktree.name}.kept")


def keep(worktree: Path, file: Path, name: str) -> None:
    """Move a file or folder into the kept folder, under that relative name."""
    file.rename(free_place(worktree, name))


def free_place(worktree: Path, name: str) -> Path:
    """Return an unused path in the kept folder, and make its parents. A name that is taken gets a number."""
    folder = folder_of(worktree)
    folder.mkdir(exist_ok=True)
    *parents, last = Path(name).parts
    for parent in parents:
        folder = next(path for path in _numbered_paths(folder / parent) if can_be_folder(path))
        folder.mkdir(exist_ok=True)
    return unused(folder / last)


def can_be_folder(path: Path) -> bool:
    """True if the path is a real folder or does not exist. A link to a folder does not count: it may lead anywhere."""
    return not os.path.lexists(path) or (path.is_dir() and not path.is_symlink())


def unused(path: Path) -> Path:
    """Return the path if nothing exists there, or else the first unused one of `path-2`, `path-3` and so on."""
    return next(path for path in _numbered_paths(path) if not os.path.lexists(path))


def numbered(name: str) -> Iterator[str]:
    """Yield `name`, `name-2`, `name-3` and so on."""
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _numbered_paths(path: Path) -> Iterator[Path]:
    return map(Path, numbered(str(path)))
