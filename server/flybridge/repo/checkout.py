"""What a git checkout is. Hooks ask around every tool call, so this imports nothing but `os`."""

import os


def is_checkout(folder: str | os.PathLike[str]) -> bool:
    """A worktree's or a submodule's `.git` is a file. A `.git` folder without a HEAD is nothing to git."""
    dot_git = os.path.join(folder, ".git")
    return os.path.isfile(dot_git) or os.path.lexists(os.path.join(dot_git, "HEAD"))


def linked_git_dir(checkout: str | os.PathLike[str]) -> str | None:
    """Where its `.git` leads, if that is a file."""
    try:
        link = first_line(os.path.join(checkout, ".git"))
    except OSError:
        return None
    return os.path.realpath(os.path.join(checkout, link.removeprefix("gitdir: ")))


def branch_of(checkout: str) -> str:
    """Empty where there is none."""
    try:
        head = first_line(os.path.join(linked_git_dir(checkout) or os.path.join(checkout, ".git"), "HEAD"))
    except OSError:
        return ""
    return head.partition("ref: refs/heads/")[2]


def first_line(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline().strip())
