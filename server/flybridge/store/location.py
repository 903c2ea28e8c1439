"""Where a project's board is.

Hooks run this around every tool call, so it works on plain strings and needs nothing but `os`.
"""

import os

from flybridge import stored_paths, system
from flybridge.repo.checkout import first_line, is_checkout, linked_git_dir

TOKEN_VARIABLE = "FLYBRIDGE_RUN"  # in the environment of an agent that Flybridge has started
UNATTENDED_VARIABLE = "FLYBRIDGE_UNATTENDED"  # and of one that has no terminal
_ISOLATED = os.sep + os.path.join(stored_paths.BOARD, stored_paths.WORKTREES)


def named_board() -> str | None:
    return os.environ.get("FLYBRIDGE_BOARD") or None


def checkout_of(folder: str) -> str | None:
    """Return the top of the git checkout, main or worktree, that holds the folder, or None."""
    return next((path for path in _upwards(folder) if is_checkout(path)), None)


def main_checkout(checkout: str) -> str:
    """Return the main checkout that a worktree belongs to. Any other checkout is its own main one.

    For a worktree of a bare repository, the result is that repository or the folder around it.
    """
    worktrees = os.path.dirname(checkout)
    if worktrees.endswith(_ISOLATED) and os.path.lexists(os.path.join(checkout, ".git")):
        return main_checkout(worktrees.removesuffix(_ISOLATED))  # in a copy of the project, git's link leads out of it
    if not (git_dir := linked_git_dir(checkout)):
        return checkout
    try:
        common = system.real_path(os.path.join(git_dir, first_line(os.path.join(git_dir, "commondir"))))
    except OSError:  # a submodule, or the folder around a bare repository
        if _holds_board(git_dir) and os.path.dirname(git_dir) == checkout:
            return git_dir
        return checkout
    around = os.path.dirname(common)
    if os.path.basename(common) == ".git" or (linked_git_dir(around) == common and not _holds_board(common)):
        return around
    return common


def _holds_board(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, stored_paths.BOARD))


def project_root(folder: str) -> str:
    """Return the root of the project that holds the folder, which is its main checkout.

    With no repository, it is the nearest folder upwards that has a board, or else the folder itself.
    """
    checkout = checkout_of(folder)
    if checkout and not is_no_project(checkout):
        return main_checkout(checkout)
    boards = (path for path in _upwards(folder) if os.path.isdir(os.path.join(path, stored_paths.BOARD)))
    return next((path for path in boards if not is_no_project(path)), system.real_path(folder))


def is_no_project(folder: str) -> bool:
    """True if the folder is the root of a file system or the user's home folder, which never count as projects."""
    return folder in (os.path.dirname(folder), system.real_path(os.path.expanduser("~")))


def _upwards(folder: str) -> list[str]:
    paths = [system.real_path(folder)]
    while (parent := os.path.dirname(paths[-1])) != paths[-1]:
        paths.append(parent)
    return paths
