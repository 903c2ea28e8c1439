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
    """True if the folder is a checkout with at least one commit. Every claim asks this, so it avoids GitPython."""
    return is_checkout(checkout) and bool(git(checkout, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)))


def create(root: Path, path: Path, branch: str, start: str = "HEAD") -> Worktree:
    """Create a worktree on a new branch from `start`. A path or a branch name that is taken gets a number added."""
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
    _copy_hooks(root, path)
    return Worktree(root, path, branch)


def fork_of(worktree: Path, other: Path) -> str:
    """Return the tree of the last commit that two checkouts have in common, or else of the worktree's last commit."""
    fork = git(worktree, "merge-base", "HEAD", git(other, "rev-parse", "HEAD").strip(), ok=(0, 1)).strip()
    return git(worktree, "rev-parse", f"{fork or 'HEAD'}^{{tree}}").strip()


def changed_from(checkout: Path, tree: str) -> set[str]:
    """Return the paths that have changed in the checkout since a tree, whether committed or not.

    With an empty `tree`, only uncommitted changes count. `git diff` would need just one call, but it locks the person's
    index.
    """
    committed = ""
    if tree:
        committed = git(checkout, "diff-tree", "-r", "--name-only", "-z", tree, "HEAD", "--")
    status = git(checkout, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return {*entries(committed), *(entry[3:] for entry in entries(status))}


def reveal_edits(worktree: Worktree) -> None:
    """Clear the `assume-unchanged` and `skip-worktree` flags of the worktree's files, so that git sees their edits.

    Git would neither commit an edit to such a file nor refuse to delete it.
    """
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
    """Return the paths with uncommitted changes in the worktree, untracked ones included."""
    if not is_checkout(worktree.path):
        return []
    with opened(worktree.path) as repo:
        return _uncommitted(repo)


def has_work(worktree: Worktree) -> bool:
    """True if the worktree has uncommitted changes, or commits that the main checkout's branch lacks."""
    if not is_checkout(worktree.path):
        return False
    with opened(worktree.path) as repo, opened(worktree.root) as main:
        return bool(_uncommitted(repo)) or is_ahead(main, repo.git.rev_parse("HEAD"))


def holds(root: Path, references: Iterable[str], files: Collection[FileDiff]) -> bool:
    """True if any of the given commits already contains all of these changes.

    A file that the diff lists without its content cannot be compared. If it was added, it only has to exist.
    """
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
    """True if the task's branch has commits that the main checkout's branch lacks."""
    with opened(worktree.root) as main:
        return is_ahead(main, f"refs/heads/{worktree.branch}")


def restore(worktree: Worktree) -> None:
    """Check the worktree's branch out again, after the worktree's folder was deleted."""
    with opened(worktree.root) as main:
        _remove(main, worktree)
        main.git.worktree("add", "--quiet", worktree.path, worktree.branch)
    _copy_hooks(worktree.root, worktree.path)


def commit(worktree: Worktree, message: str) -> None:
    """Commit everything in the worktree to its branch. This also concludes a merge that was left unfinished there."""
    with opened(worktree.path) as repo:
        _commit_work(repo, worktree, message)


def remove(worktree: Worktree) -> None:
    """Remove the worktree and its branch, and keep its leftovers. Raises if either has work that is not merged."""
    with opened(worktree.root) as main:
        _remove(main, worktree)
        if exists(main, f"refs/heads/{worktree.branch}"):
            main.delete_head(worktree.branch)


def prepare_discard(worktree: Worktree) -> str | None:
    """Commit the worktree's uncommitted work, and return the name that `discard` will give its branch.

    Returns None if the person has deleted the branch.
    """
    root, path, branch = worktree
    _refuse_locked(path)
    if is_checkout(path):
        with opened(path) as repo:
            _commit_work(repo, worktree, "Discarded work", verify=False)
    with opened(root) as main:
        if not exists(main, f"refs/heads/{branch}"):
            return None
        return _free_branch(main, branch + _DISCARDED)


def discard(worktree: Worktree) -> str | None:
    """Remove the worktree, keep its leftovers, and rename its branch, which still has the work.

    Returns the branch's new name, or None if the person has deleted the branch.
    """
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
    """Return the paths as a short, printable list for a message."""
    return listing(one_line(path.encode(errors="replace").decode(), 100) for path in paths)


def _commit_work(repo: "Repo", worktree: Worktree, message: str, *, verify: bool = True) -> None:
    _return_to_branch(repo, worktree)
    if _uncommitted(repo) or exists(repo, "MERGE_HEAD"):
        repo.git.add(all=True)
        _refuse_work_in_submodules(repo, worktree.path)
        hooks = f"core.hooksPath={git_hooks.folder_of(worktree.root)}"  # a relative path would mean the worktree's
        try:
            repo.git(c=hooks).commit(message=message, quiet=True, no_verify=not verify)
        except GitError as error:
            refusal = f"The work was not committed, and nothing is lost: {error}"
            if verify:
                refusal += f" {OTHER_MESSAGE}"
            raise GitError(refusal) from error


def _refuse_work_in_submodules(repo: "Repo", path: Path) -> None:
    """Raise if a submodule has uncommitted work, which no commit of the worktree would hold.

    Call after `git add --all`, which leaves nothing else unstaged.
    """
    if submodules := entries(repo.git.diff(name_only=True, z=True, ignore_submodules="none")):
        raise ConflictError(f"{path} has unsaved work in the submodule {names(submodules)}. Commit and push it first.")


def _return_to_branch(repo: "Repo", worktree: Worktree) -> None:
    """Put the worktree back on its task's branch, if the agent switched to another branch or detached HEAD.

    The task's branch is moved up to HEAD. Raises if that would lose commits.
    """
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


def _copy_hooks(root: Path, path: Path) -> None:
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
    """Rename the worktree's folder, so that it can be deleted afterwards.

    Git refuses to delete a worktree with submodules, and a kill during a deletion would leave half of the worktree.
    """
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
