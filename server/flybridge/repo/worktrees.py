"""The worktrees of isolated tasks. Nothing here loses work: it is committed, or the step is refused."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from flybridge.model.errors import ConflictError, GitError
from flybridge.model.wording import listing, one_line
from flybridge.repo.git import entries, git, is_checkout


class Worktree(NamedTuple):
    root: Path  # the main checkout
    path: Path
    branch: str


def has_commit(checkout: Path) -> bool:
    with suppress(GitError):
        return is_checkout(checkout) and _exists(checkout, "HEAD")
    return False


def listed(checkout: Path) -> list[Path]:
    if not is_checkout(checkout):
        return []
    lines = git(checkout, "worktree", "list", "--porcelain").split("\n")
    return [Path(line.removeprefix("worktree ")).resolve() for line in lines if line.startswith("worktree ")]


def create(root: Path, path: Path, branch: str) -> Worktree:
    """From the main checkout's last commit. Names that are taken get a number."""
    taken = listed(root)
    paths = (Path(name) for name in _numbered(str(path)))
    path = next(path for path in paths if not path.exists() and path not in taken)
    worktree = Worktree(root, path, _free_branch(root, branch))
    git(root, "worktree", "add", "--quiet", "-b", worktree.branch, str(path), "HEAD")
    return worktree


def uncommitted(worktree: Worktree) -> list[str]:
    if not is_checkout(worktree.path):
        return []
    status = git(worktree.path, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    return [entry[3:] for entry in entries(status)]


def has_work(worktree: Worktree) -> bool:
    """Whether there is anything that the main checkout's branch lacks."""
    if uncommitted(worktree):
        return True
    root, _, branch = worktree
    return _exists(root, branch) and bool(git(root, "rev-list", "-1", f"HEAD..refs/heads/{branch}"))


def has_applied(checkout: Path, patch: bytes) -> bool:
    try:
        git(checkout, "apply", "--reverse", "--check", stdin=patch)
    except GitError:
        return False
    return True


def merge(worktree: Worktree, message: str) -> None:
    root, path, branch = worktree
    if _exists(root, "MERGE_HEAD") or _conflicts(root):
        raise ConflictError(f"A merge is in progress in {root}. Finish or abort it, then merge again.")
    if not _current_branch(root):
        raise ConflictError(f"{root} is on no branch, so the work could get lost. Switch to one, then merge again.")
    if is_checkout(path) and (conflicts := _conflicts(path)):
        raise ConflictError(f"{path} has unresolved conflicts in {names(conflicts)}. Resolve them, then merge again.")
    _commit_work(worktree, "-m", message)
    if _exists(root, branch):
        _merge_branch(worktree, f"Merge {message}")
    with suppress(GitError):  # the merge stands, even if git will not remove the worktree
        _remove(worktree)
        git(root, "branch", "--quiet", "-d", branch)


def discard(worktree: Worktree) -> str | None:
    """Returns the branch on which the work is kept, unless the person has deleted it."""
    root, _, branch = worktree
    _commit_work(worktree, "--no-verify", "-m", "Discarded work")
    _remove(worktree)
    if not _exists(root, branch):
        return None
    kept = _free_branch(root, f"{branch}-discarded")
    git(root, "branch", "-m", branch, kept)
    return kept


def names(paths: list[str]) -> str:
    return listing(one_line(path.encode(errors="replace").decode(), 100) for path in paths)


def _merge_branch(worktree: Worktree, message: str) -> None:
    root, path, branch = worktree
    try:
        git(root, "merge", "--no-edit", "--no-autostash", "--no-overwrite-ignore", "-m", message, branch)
    except GitError as error:
        cause = str(error)
        if conflicts := _conflicts(root):
            cause = (
                f"it conflicts in {names(conflicts)}. Run `git merge {_current_branch(root)}` in {path}, "
                "resolve and commit there, then merge again."
            )
        elif not _exists(root, "MERGE_HEAD") and (in_the_way := _in_the_way(worktree)):
            cause = f"you have uncommitted changes to {names(in_the_way)}. Commit or stash them, then merge again."
        if _exists(root, "MERGE_HEAD"):
            git(root, "merge", "--abort")
        raise ConflictError(f"{branch} was not merged, and nothing is lost: {cause}") from error


def _in_the_way(worktree: Worktree) -> list[str]:
    root, _, branch = worktree
    dirty = tuple(uncommitted(worktree._replace(path=root)))
    incoming = entries(git(root, "diff", "--name-only", "-z", "--no-renames", f"HEAD...refs/heads/{branch}"))
    return [path for path in incoming if path.startswith(dirty)]


def _commit_work(worktree: Worktree, *options: str) -> None:
    if is_checkout(worktree.path):
        _return_to_branch(worktree)
        if uncommitted(worktree):
            git(worktree.path, "add", "--all")
            _refuse_work_in_submodules(worktree.path)
            git(worktree.path, "commit", "--quiet", *options)


def _refuse_work_in_submodules(path: Path) -> None:
    """It is all that is left unstaged after `git add --all`, and no commit here would hold it."""
    if submodules := entries(git(path, "diff", "--name-only", "-z", "--ignore-submodules=none")):
        raise ConflictError(f"{path} has unsaved work in the submodule {names(submodules)}. Commit and push it first.")


def _return_to_branch(worktree: Worktree) -> None:
    """An agent may have gone on to a branch of its own, or to none."""
    _, path, branch = worktree
    if _current_branch(path) == branch:
        return
    if _exists(path, branch) and git(path, "rev-list", "-1", f"HEAD..refs/heads/{branch}"):
        raise ConflictError(
            f"{path} has left {branch}, which has other commits. Bring the work onto that branch first."
        )
    git(path, "switch", "--quiet", "--force-create", branch)


def _remove(worktree: Worktree) -> None:
    if worktree.path in listed(worktree.root):
        git(worktree.root, "worktree", "remove", str(worktree.path))


def _exists(checkout: Path, reference: str) -> bool:
    return bool(git(checkout, "rev-parse", "--quiet", "--verify", "--end-of-options", reference, ok=(0, 1)))


def _current_branch(checkout: Path) -> str:
    return git(checkout, "branch", "--show-current").strip()


def _conflicts(checkout: Path) -> list[str]:
    stages = entries(git(checkout, "ls-files", "--unmerged", "-z"))
    return sorted({stage.partition("\t")[2] for stage in stages})


def _free_branch(root: Path, name: str) -> str:
    return next(name for name in _numbered(name) if not _exists(root, f"refs/heads/{name}"))


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))
