"""How a repository's checkouts are linked to it: in a bare layout, and after the project was moved or copied."""

import os
import re
from pathlib import Path

from flybridge import system
from flybridge.repo.checkout import first_line, is_checkout, linked_git_dir
from flybridge.repo.git import could_not_run, git

_BARE = re.compile(rb"(?mi)^\s*bare\s*=\s*true")


def checkouts_of_bare(top: Path) -> dict[Path, bool]:
    """Return the checkouts of a bare repository, each with whether it is on the default branch.

    The result is empty unless `top` is a bare repository or the folder around one.
    """
    git_dir = _git_dir(top)
    if not (git_dir / "HEAD").exists() or not (git_dir / "worktrees").is_dir():
        return {}
    # Read here, so that git is not started for every ordinary project that has a worktree.
    if not any(_BARE.search(file.read_bytes()) for file in git_dir.glob("config*") if file.is_file()):
        return {}
    named = f"--git-dir={git_dir}"  # or safe.bareRepository would refuse
    default = git(top, named, "symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).strip()
    records = [record.split("\n") for record in git(top, named, "worktree", "list", "--porcelain").split("\n\n")]
    found = {}
    for first, *facts in filter(any, records):
        recorded = Path(first.removeprefix("worktree ")).resolve()
        if "bare" not in facts and is_checkout(path := moved_worktree(top, recorded) or recorded):
            found[path] = f"branch {default}" in facts
    return found


def moved_worktree(top: Path, recorded: Path) -> Path | None:
    """Return the worktree inside `top` that was at `recorded` before `top` was moved or copied, or None."""
    if recorded.is_relative_to(top):
        return None
    own = _git_dir(top) / "worktrees"
    for start in range(1, len(recorded.parts)):
        twin = top.joinpath(*recorded.parts[start:])
        link, original = linked_git_dir(twin), linked_git_dir(recorded)
        is_ours = original is not None and Path(original).parent == own
        if link and not is_ours and (own / Path(link).name).is_dir():
            return twin
    return None


def reconnect(top: Path, worktree: Path) -> None:
    """Repair the links between a worktree and its repository, after both were moved or copied along with `top`.

    `git worktree repair` will not do: run in a copy, it takes the original's worktrees away from the original.
    """
    if not (link := linked_git_dir(worktree)) or Path(link).parent.name != "worktrees":
        return
    entry = _git_dir(top) / "worktrees" / Path(link).name
    if not (entry / "gitdir").is_file():
        return
    try:
        recorded = (entry / first_line(entry / "gitdir")).resolve().parent
        if recorded.name == worktree.name and (recorded != worktree or Path(link) != entry):
            _write_link(entry / "gitdir", f"{worktree / '.git'}\n")
            _write_link(worktree / ".git", f"gitdir: {entry}\n")
    except OSError as error:
        raise could_not_run(worktree, f"it has moved, and its link cannot be renewed: {error.strerror}") from error


def _write_link(file: Path, text: str) -> None:
    """Replace one of git's link files with a new file.

    It is not edited in place, since a project that was copied with hard links shares the old file with the original.
    """
    fresh = file.with_name(f"{file.name}.{os.urandom(4).hex()}.tmp")
    fresh.write_bytes(os.fsencode(text))
    system.replace(fresh, file)


def _git_dir(top: Path) -> Path:
    if not is_checkout(top):
        return top
    return Path(linked_git_dir(top) or top / ".git").resolve()
