"""The worktrees of isolated tasks. Nothing here loses work: it is committed, or the step is refused."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from flybridge.model.errors import ConflictError, GitError
from flybridge.model.wording import listing
from flybridge.repo.git import git, is_checkout


def first_commit(root: Path) -> str | None:
    """What all clones of a repository have in common."""
    with suppress(GitError):
        if is_checkout(root):
            return git(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD").split()[-1]
    return None


def listed(root: Path) -> list[Path]:
    if not is_checkout(root):
        return []
    fields = git(root, "worktree", "list", "--porcelain", "-z").split("\0")
    return [Path(field.removeprefix("worktree ")).resolve() for field in fields if field.startswith("worktree ")]


def create(root: Path, worktree: Path, branch: str) -> None:
    git(root, "worktree", "add", "--quiet", "-b", branch, str(worktree), "HEAD")


def merge(root: Path, worktree: Path, branch: str, message: str) -> None:
    _commit_work(worktree, message)
    if git(root, "rev-parse", "--quiet", "--verify", "MERGE_HEAD", ok=(0, 1)):
        raise ConflictError(f"A merge is in progress in {root}. Finish or abort it, then merge again.")
    try:
        git(root, "merge", "--no-edit", "-m", f"Merge {message}", branch)
    except GitError as error:
        conflicts = git(root, "diff", "--name-only", "-z", "--diff-filter=U").split("\0")[:-1]
        git(root, "merge", "--abort", ok=(0, 128))
        cause = f"it conflicts in {listing(conflicts)}." if conflicts else str(error)
        raise ConflictError(f"{branch} was not merged, and nothing is lost: {cause}") from error
    _remove(root, worktree)
    git(root, "branch", "--quiet", "-d", branch)


def discard(root: Path, worktree: Path, branch: str) -> str:
    """Returns the branch on which the work is kept."""
    _commit_work(worktree, "Discarded work")
    _remove(root, worktree)
    names = (f"{branch}-discarded" + (f"-{number}" if number > 1 else "") for number in count(1))
    kept = next(name for name in names if not git(root, "branch", "--list", name))
    git(root, "branch", "-m", branch, kept)
    return kept


def _commit_work(worktree: Path, message: str) -> None:
    if is_checkout(worktree) and git(worktree, "status", "--porcelain"):
        git(worktree, "add", "-A")
        git(worktree, "commit", "--quiet", "-m", message)


def _remove(root: Path, worktree: Path) -> None:
    if worktree in listed(root):
        git(root, "worktree", "remove", str(worktree))
