"""Merging a task's branch into the main checkout: the one step that touches the person's files."""

from contextlib import suppress
from typing import TYPE_CHECKING

import psutil

from flybridge.model.errors import ConflictError, GitError
from flybridge.repo.branches import git_hooks, submodules
from flybridge.repo.branches.queries import commit_of, conflicts, current_branch, exists, is_ahead
from flybridge.repo.branches.trial_merge import Trial
from flybridge.repo.branches.worktrees import OTHER_MESSAGE, Worktree, names
from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import entries, git
from flybridge.repo.repository import opened

if TYPE_CHECKING:
    from flybridge.repo.gitpython import Repo

# The person's `mergeOptions` that we pass on. The others could skip the commit, or leave some of the work out of it.
_HARMLESS_OPTIONS = ("--no-ff", "--log", "--signoff", "-S", "--gpg-sign", "--no-gpg-sign", "--verify-signatures")


def refuse_unready(worktree: Worktree) -> None:
    """Raise unless the main checkout can take a merge: it is on another branch, with no merge in progress."""
    root, _, branch = worktree
    with opened(root) as main:
        if exists(main, "MERGE_HEAD") or conflicts(main):
            raise ConflictError(f"A merge is in progress in {root}. Finish or abort it, then merge again.")
        if not current_branch(main):
            raise ConflictError(f"{root} is on no branch, so the work could get lost. Switch to one, then merge again.")
        if current_branch(main) == branch:
            raise ConflictError(f"{root} is on {branch} itself. Switch to the branch that it goes into.")


def refuse_edits_in_the_way(worktree: Worktree) -> None:
    """Raise if the person has uncommitted changes to files that the branch changes too.

    Git would refuse the merge as well, but only after the checks have run.
    """
    with opened(worktree.root) as main:
        status = main.git.status(porcelain=True, z=True, no_renames=True, untracked_files="all")
        incoming = main.git.diff(f"HEAD...refs/heads/{worktree.branch}", name_only=True, z=True, no_renames=True)
    if in_the_way := sorted({entry[3:] for entry in entries(status)} & set(entries(incoming))):
        raise _not_merged(worktree, _uncommitted(in_the_way))


def refuse_changed_hooks(worktree: Worktree) -> None:
    """Raise if the worktree changes the person's git hooks, since the work would be checked by its own hooks."""
    if changed := git_hooks.changed_in(worktree.root, worktree.path):
        raise _not_merged(
            worktree,
            f"it changes your git hooks in {names(changed)}. If you want that change, make it in {worktree.root} "
            f"and commit it. If not, undo it in {worktree.path} and commit that. Then merge again.",
        )


def refuse_unreachable_submodules(worktree: Worktree) -> None:
    """Raise if the branch points to a submodule commit that nobody else could check out."""
    root, path, branch = worktree
    tip = f"refs/heads/{branch}"
    fork = git(root, "merge-base", "HEAD", tip, ok=(0, 1)).strip()
    if not (moved := submodules.moved(root, fork or "HEAD", tip)):
        return
    if unregistered := sorted(moved.keys() - submodules.registered(root, tip) - set(submodules.paths_in(root))):
        raise _not_merged(
            worktree,
            f"it has a repository of its own in {names(unregistered)}, and git would merge none of those files. "
            f"Run `git rm --cached` on it in {path}. Then add it as a submodule, ignore it, or move its .git "
            "folder away. Commit that, and merge again.",
        )
    if is_checkout(path):
        for inner in submodules.initialised(path):
            if inner.startswith(tuple(f"{outer}/" for outer in moved)):
                moved[inner] = git(path / inner, "rev-parse", "HEAD").strip()
    clones = (*submodules.clones(root, path), *submodules.embedded(root, path))
    only_here = {commit for clone in clones for commit in clone.own_commits}
    if unpushed := sorted(name for name, commit in moved.items() if commit in only_here):
        raise _not_merged(
            worktree,
            f"it needs a commit of the submodule {names(unpushed)} that only {path} has. "
            f"Push that commit, or fetch it into the submodule in {root}. Then merge again.",
        )


def land(worktree: Worktree, message: str) -> None:
    """Merge the task's branch into the main checkout's branch.

    Raises unless that branch then has all of its commits.
    """
    root, _, branch = worktree
    refuse_unready(worktree)
    with opened(root) as main:
        _merge_branch(main, worktree, message)
        if is_ahead(main, f"refs/heads/{branch}"):
            raise ConflictError(
                f"Git reported no fault, but {branch} is not in {current_branch(main)}. Nothing is lost. "
                f"Run `git merge {branch}` in {root}, then merge again."
            )


def tidy_up(worktree: Worktree, trial: Trial) -> None:
    """Clean up a merge in the main checkout that was interrupted: undo it if it made no commit, or else conclude it.

    The person's own changes stay.
    """
    if not trial.is_landing:
        return
    if _is_git_merging(worktree):
        raise GitError(f"Git is still merging {worktree.branch} in {worktree.root}. Try again when its hooks are done.")
    with opened(worktree.root) as main:
        merging = commit_of(main, "MERGE_HEAD")
        if merging not in ("", trial.work):
            return  # the person has begun another merge
        if commit_of(main, "HEAD") == trial.onto and _staged(main, "HEAD"):
            main.git.update_index("-q", "--unmerged", "--refresh", with_exceptions=False)
            with suppress(GitError):  # git refuses if one of the merged files was edited since
                main.git.read_tree("-m", "-u", trial.tree, "HEAD")
        if merging:
            main.git.merge(quit=True)


def _is_git_merging(worktree: Worktree) -> bool:
    """True if the `git merge` that `land` started is still running, although its caller has gone."""
    words = {str(worktree.root), "merge", "--no-overwrite-ignore", f"refs/heads/{worktree.branch}"}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError, SystemError):  # it has ended, or is not ours to look at
            if words <= set(psutil.Process(pid).cmdline()):
                return True
    return False


def _merge_branch(main: "Repo", worktree: Worktree, message: str) -> None:
    setting = f"branch.{current_branch(main)}.mergeOptions"
    options = [option for option in _setting(main, setting).split() if option.startswith(_HARMLESS_OPTIONS)]
    if _setting(main, "merge.ff") == "only":
        options.insert(0, "--ff")
    options += ["--strategy=ort", "--no-edit", "--no-autostash", "--no-overwrite-ignore"]
    try:
        main.git(c=f"{setting}=").merge(*options, f"refs/heads/{worktree.branch}", message=message)
    except GitError as error:
        if not is_ahead(main, f"refs/heads/{worktree.branch}"):
            return  # git was ended in the post-merge hook, when the commit was already made
        cause = str(error)
        if conflicting := conflicts(main):
            cause = f"it conflicts in {names(conflicting)}. Run `git merge {worktree.branch}` in {worktree.root}."
        elif exists(main, "MERGE_HEAD"):
            cause = f"the commit was refused. {error} {OTHER_MESSAGE}"
        elif staged := _staged(main, "HEAD"):
            cause = _uncommitted(staged)
        if exists(main, "MERGE_HEAD"):
            main.git.merge(abort=True)
        raise _not_merged(worktree, cause) from error


def _staged(main: "Repo", against: str) -> list[str]:
    return entries(main.git.diff_index(against, "--", cached=True, name_only=True, z=True))


def _uncommitted(paths: list[str]) -> str:
    return f"you have uncommitted changes to {names(paths)}. Commit or stash them, then merge again."


def _not_merged(worktree: Worktree, cause: str) -> ConflictError:
    return ConflictError(f"{worktree.branch} was not merged, and nothing is lost: {cause}")


def _setting(repo: "Repo", name: str) -> str:
    return str(repo.git.config(name, with_exceptions=False))
