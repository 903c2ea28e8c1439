"""Where a project's board is.

Hooks run this around every tool call, so it works on plain strings and needs nothing but `os`.
"""

import os

from flybridge.repo.checkout import is_checkout

BOARD_NAME = ".flybridge"


def named_board() -> str | None:
    return os.environ.get("FLYBRIDGE_BOARD") or None


def checkout_of(folder: str) -> str | None:
    """The top of the git checkout, main or worktree, that holds a folder."""
    return next((path for path in _upwards(folder) if is_checkout(path)), None)


def main_checkout(checkout: str) -> str:
    """The checkout that a worktree belongs to. A bare repository stands in for the one that it lacks."""
    try:
        git_dir = os.path.join(checkout, _first_line(os.path.join(checkout, ".git")).removeprefix("gitdir: "))
        common = os.path.realpath(os.path.join(git_dir, _first_line(os.path.join(git_dir, "commondir"))))
    except OSError:
        return checkout  # .git is a folder, or points at a submodule's own directory
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def project_root(folder: str) -> str:
    """The main checkout; with no repository, the nearest parent that has a board, else the folder itself."""
    checkout = checkout_of(folder)
    if checkout and not is_no_project(checkout):
        return main_checkout(checkout)
    boards = (path for path in _upwards(folder) if os.path.isdir(os.path.join(path, BOARD_NAME)))
    return next((path for path in boards if not is_no_project(path)), os.path.realpath(folder))


def is_no_project(folder: str) -> bool:
    return folder in (os.path.dirname(folder), os.path.realpath(os.path.expanduser("~")))


def _upwards(folder: str) -> list[str]:
    paths = [os.path.realpath(folder)]
    while (parent := os.path.dirname(paths[-1])) != paths[-1]:
        paths.append(parent)
    return paths


def _first_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline().strip())
