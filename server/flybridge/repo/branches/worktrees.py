"""The worktrees of isolated tasks. Nothing here loses work: it is committed or kept, or the step is refused.

Commits and merges go through `Repo.git`, since `Repo.index` neither signs nor runs all the person's hooks.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError
from flybridge.model.wording import listing, one_line
from flybridge.repo.branches import git_hooks, leftovers
from flybridge.repo.branches.kept_files import numbered, unused
from flybridge.repo.branches.queries import current_branch, exists, is_ahead
from flybridge.repo.checkout import is_checkout, linked_git_dir
from flybridge.repo.git import entries, git
from flybridge.repo.repository import opened
from flybridge.repo.worktree_list import worktrees_of

if TYPE_CHECKING:
    from flybridge.repo.gitpython import Repo

OTHER_MESSAGE = "If a hook objects to the message, give one with `flybridge merge ID -m MESSAGE`."
_DISCARDED = "-discarded"


class Worktree(NamedTuple):
    root: Path  # the main checkout
    path: Path
    branch: str


def has_commit(checkout: Path) -> bool:
    """On plain git, because a claim asks."""
    return is_checkout(checkout) and bool(git(checkout, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)))


def create(root: Path, path: Path, branch: str, start: str = "HEAD") -> Worktree:
    """Names that are taken get a number."""
    with opened(root) as main:
        taken = worktrees_of(root)
        paths = (Path(name) for name in numbered(str(path)))
        path = next(path for path in paths if not path.exists() and path not in taken)
        branch = _free_branch(main, branch)
        try:
            main.git.worktree("add", "--quiet", "-b", branch, path, start)
        except GitError as error:
            hook_failed = is_checkout(path)  # after any other failure, git removes the worktree itself
            if hook_failed:
                main.git.worktree("remove", "--force", path)
            if exists(main, f"refs/heads/{branch}"):
                main.git.branch(branch, D=True)
            if hook_failed:
                raise GitError(f"The repository's post-checkout hook failed, and must be mended. {error}") from error
            raise
    _bring_hooks(root, path)
    return Worktree(root, path, branch)


def fork_of(worktree: Path, other: Path) -> str:
    """The tree of the last commit that two checkouts have in common, or else of the worktree's own last."""
    fork = git(worktree, "merge-base", "HEAD", git(other, "rev-parse", "HEAD").strip(), ok=(0, 1)).strip()
    return git(worktree, "rev-parse", f"{fork or 'HEAD'}^{{tree}}").strip()


def changed_from(checkout: Path, tree: str) -> set[str]:
    """Committed or not. `git diff` would say so in one call, but it locks the person's index."""
    committed = git(checkout, "diff-tree", "-r", "--name-only", "-z", tree, "HEAD", "--") if tree else ""
    status = git(checkout, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return {*entries(committed), *(entry[3:] for entry in entries(status))}


def reveal_edits(worktree: Worktree) -> None:
    """Git neither commits an edit to a file that it was told to overlook, nor minds deleting it."""
    if not is_checkout(worktree.path):
        return
    files = [(entry[0], entry[2:]) for entry in entries(git(worktree.path, "ls-files", "-v", "-z"))]
    assumed = [name for tag, name in files if tag.islower()]
    skipped = [name for tag, name in files if tag in "Ss" and (worktree.path / name).exists()]
    for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if paths:
            listed_paths = b"".join(os.fsencode(path) + b"\0" for path in paths)
            git(worktree.path, "update-index", option, "-z", "--stdin", stdin=listed_paths)


def uncommitted(worktree: Worktree) -> list[str]:
    if not is_checkout(worktree.path):
        return []
    with opened(worktree.path) as repo:
        return _uncommitted(repo)


def has_work(worktree: Worktree) -> bool:
    """Whether its folder holds anything that the main checkout's branch lacks."""
    if not is_checkout(worktree.path):
        return False
    with opened(worktree.path) as repo, opened(worktree.root) as main:
        return bool(_uncommitted(repo)) or is_ahead(main, repo.git.rev_parse("HEAD"))


def holds(root: Path, references: Iterable[str], files: Collection[FileDiff]) -> bool:
    """Whether any of those commits has these changes. Of a file that is listed only, it must have one that is new."""
    patch = b"".join(file.as_bytes() for file in files if not file.listed_only)
    added = [file.path for file in files if file.listed_only and file.kind == "added"]
    for reference in references:
        with tempfile.TemporaryDirectory() as scratch, suppress(GitError):
            env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
            git(root, "read-tree", reference, env=env)
            if patch:
                git(root, "apply", "--cached", "--reverse", "--check", "--whitespace=nowarn", env=env, stdin=patch)
            if not added or set(added) <= set(entries(git(root, "ls-files", "-z", env=env))):
                return True
    return False


def is_unmerged(worktree: Worktree) -> bool:
    with opened(worktree.root) as main:
        return is_ahead(main, f"refs/heads/{worktree.branch}")


def restore(worktree: Worktree) -> None:
    """Check its branch out again, after its folder was deleted."""
    with opened(worktree.root) as main:
        _remove(main, worktree)
        main.git.worktree("add", "--quiet", worktree.path, worktree.branch)
    _bring_hooks(worktree.root, worktree.path)


def commit(worktree: Worktree, message: str) -> None:
    """All that its folder holds, onto its branch. That concludes a merge which was left there."""
    with opened(worktree.path) as repo:
        _commit_work(repo, worktree, message)


def remove(worktree: Worktree) -> None:
    """Remove it with its branch, and keep its leftovers. Raises if either holds work that the main checkout lacks."""
    with opened(worktree.root) as main:
        _remove(main, worktree)
        if exists(main, f"refs/heads/{worktree.branch}"):
            main.delete_head(worktree.branch)


def prepare_discard(worktree: Worktree) -> str | None:
    """Commit what is uncommitted. Returns the name that the branch will get, unless the person has deleted it."""
    root, path, branch = worktree
    _refuse_locked(path)
    if is_checkout(path):
        with opened(path) as repo:
            _commit_work(repo, worktree, "Discarded work", verify=False)
    with opened(root) as main:
        return _free_branch(main, branch + _DISCARDED) if exists(main, f"refs/heads/{branch}") else None


def discard(worktree: Worktree) -> str | None:
    """Remove it and keep its leftovers. Returns the branch that has the work, unless the person has deleted it."""
    kept = prepare_discard(worktree)
    with opened(worktree.root) as main:
        _remove(main, worktree)
        if kept:
            main.branch(worktree.branch).rename(kept)
    return kept


def name_before_discard(kept: str) -> str:
    """Return the name that a discarded branch had."""
    return kept.rpartition(_DISCARDED)[0]


def names(paths: list[str]) -> str:
    return listing(one_line(path.encode(errors="replace").decode(), 100) for path in paths)


def _commit_work(repo: "Repo", worktree: Worktree, message: str, *, verify: bool = True) -> None:
    _return_to_branch(repo, worktree)
    if _uncommitted(repo) or exists(repo, "MERGE_HEAD"):
        repo.git.add(all=True)
        _refuse_work_in_submodules(repo, worktree.path)
        hooks = f"core.hooksPath={git_hooks.folder_of(worktree.root)}"  # a relative one would lead into the worktree
        try:
            repo.git(c=hooks).commit(message=message, quiet=True, no_verify=not verify)
        except GitError as error:
            advice = f" {OTHER_MESSAGE}" if verify else ""
            raise GitError(f"The work was not committed, and nothing is lost: {error}{advice}") from error


def _refuse_work_in_submodules(repo: "Repo", path: Path) -> None:
    """It is all that is left unstaged after `git add --all`, and no commit here would hold it."""
    if submodules := entries(repo.git.diff(name_only=True, z=True, ignore_submodules="none")):
        raise ConflictError(f"{path} has unsaved work in the submodule {names(submodules)}. Commit and push it first.")


def _return_to_branch(repo: "Repo", worktree: Worktree) -> None:
    """An agent may have gone on to a branch of its own, or to none."""
    _, path, branch = worktree
    if current_branch(repo) == branch:
        return
    if is_ahead(repo, f"refs/heads/{branch}"):
        raise ConflictError(
            f"{path} has left {branch}, which has other commits. Bring the work onto that branch first."
        )
    # Not `git switch`, which fails with the person's post-checkout hook although no file changes.
    repo.git.branch(branch, "HEAD", force=True)
    repo.git.symbolic_ref("HEAD", f"refs/heads/{branch}")


def _bring_hooks(root: Path, path: Path) -> None:
    with suppress(GitError):  # the merge runs the main checkout's hooks in any case
        git_hooks.copy_ignored(root, path)


def _remove(main: "Repo", worktree: Worktree) -> None:
    root, path, _ = worktree
    if path in worktrees_of(root):
        _refuse_locked(path)
        if unsaved := uncommitted(worktree):
            raise GitError(f"{path} was not removed: it has unsaved work in {names(unsaved)}. Commit it or undo it.")
        leftovers.keep(root, path)
        if is_checkout(path):
            _move_to_trash(path)
        main.git.worktree("remove", path)
    for trash in path.parent.glob(f"{path.name}.trash*"):
        shutil.rmtree(trash, ignore_errors=True)


def _move_to_trash(path: Path) -> None:
    """Rename the folder. Git refuses to delete one with submodules, and a kill would leave it half deleted."""
    try:
        path.rename(unused(path.with_name(f"{path.name}.trash")))
    except OSError as error:
        raise GitError(f"{path} was not removed: {error.strerror}. Close the programs that use it.") from error


def _refuse_locked(path: Path) -> None:
    if (git_dir := linked_git_dir(path)) and Path(git_dir, "locked").exists():
        raise GitError(f"{path} is locked, so it is not removed. Run `git worktree unlock {path}`.")


def _uncommitted(repo: "Repo") -> list[str]:
    status = repo.git.status(
        porcelain=True, z=True, no_renames=True, untracked_files="normal", ignore_submodules="none"
    )
    return [entry[3:] for entry in entries(status)]


def _free_branch(main: "Repo", name: str) -> str:
    return next(name for name in numbered(name) if not exists(main, f"refs/heads/{name}"))
