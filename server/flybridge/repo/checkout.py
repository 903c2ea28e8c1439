"""Recognising a git checkout and reading its `.git`. Hooks do so around every tool call, so this imports only `os`."""

import os


def is_checkout(folder: str | os.PathLike[str]) -> bool:
    """True if the folder is the top of a git checkout.

    In a worktree or a submodule, `.git` is a file. A `.git` folder without a HEAD does not count, as for git itself.
    """
    dot_git = os.path.join(folder, ".git")
    return os.path.isfile(dot_git) or os.path.lexists(os.path.join(dot_git, "HEAD"))


def linked_git_dir(checkout: str | os.PathLike[str]) -> str | None:
    """Return the git folder that the checkout's `.git` file points to, or None if `.git` is not a file."""
    try:
        link = first_line(os.path.join(checkout, ".git"))
    except OSError:
        return None
    return os.path.realpath(os.path.join(checkout, link.removeprefix("gitdir: ")))


def git_folder_of(checkout: str | os.PathLike[str]) -> str:
    """Return the checkout's own git folder, which is `.git` unless that is a file."""
    return linked_git_dir(checkout) or os.path.join(checkout, ".git")


def branch_of(checkout: str) -> str:
    """Return the name of the branch that is checked out, or an empty string if there is none."""
    try:
        head = first_line(os.path.join(git_folder_of(checkout), "HEAD"))
    except OSError:
        return ""
    return head.partition("ref: refs/heads/")[2]


def head_moved_at(checkout: str | os.PathLike[str]) -> float | None:
    """Return when the checkout last had a commit, a reset or a switch, by git's files. None if it is no checkout."""
    own = git_folder_of(checkout)
    try:
        common = os.path.join(own, first_line(os.path.join(own, "commondir")))
    except OSError:
        common = own
    files = [os.path.join(own, name) for name in ("HEAD", "logs/HEAD", "reftable/tables.list")]
    files += [os.path.join(common, "refs/heads", branch_of(os.fspath(checkout))), f"{common}/reftable/tables.list"]
    times = []
    for file in files:
        try:
            times.append(os.stat(file).st_mtime)
        except OSError:
            continue
    return max(times, default=None)


def first_line(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline().strip())
