"""Merging a task's branch into the main checkout: the one step that touches the person's files."""

from contextlib import suppress
from typing import TYPE_CHECKING

from flybridge.model.errors import ConflictError, GitError
from flybridge.repo.branching.branches import commit_of, conflicts, current_branch, exists, is_ahead
from flybridge.repo.branching.trials import Trial
from flybridge.repo.branching.worktrees import OTHER_MESSAGE, Worktree, names
from flybridge.repo.git import entries
from flybridge.repo.repository import opened

if TYPE_CHECKING:
    from flybridge.repo.gitpython import Repo

# Of the person's `mergeOptions`, those that shape the commit. The others could leave it, or some of the work, out.
_HARMLESS_OPTIONS = ("--no-ff", "--log", "--signoff", "-S", "--gpg-sign", "--no-gpg-sign", "--verify-signatures")


def refuse_unready(worktree: Worktree) -> None:
    root, _, branch = worktree
    with opened(root) as main:
        if exists(main, "MERGE_HEAD") or conflicts(main):
            raise ConflictError(f"A merge is in progress in {root}. Finish or abort it, then merge again.")
        if not current_branch(main):
            raise ConflictError(f"{root} is on no branch, so the work could get lost. Switch to one, then merge again.")
        if current_branch(main) == branch:
            raise ConflictError(f"{root} is on {branch} itself. Switch to the branch that it goes into.")


def refuse_edits_in_the_way(worktree: Worktree) -> None:
    """Git would refuse too, but only after the checks have run."""
    with opened(worktree.root) as main:
        status = main.git.status(porcelain=True, z=True, no_renames=True, untracked_files="all")
        incoming = main.git.diff(f"HEAD...refs/heads/{worktree.branch}", name_only=True, z=True, no_renames=True)
    if in_the_way := sorted({entry[3:] for entry in entries(status)} & set(entries(incoming))):
        raise _not_merged(worktree, _uncommitted(in_the_way))


def land(worktree: Worktree, message: str) -> None:
    """Returns only once the main checkout's branch is seen to hold the task's."""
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
    """After git was ended while a hook ran. Nothing is touched but what is exactly that merge."""
    with opened(worktree.root) as main, suppress(GitError):  # git refuses if one of its files was edited since
        if commit_of(main, "HEAD") == trial.onto:
            if trial.tree and _staged(main, "HEAD") and not _staged(main, trial.tree):
                main.git.reset(merge=True, quiet=True)
        elif commit_of(main, "MERGE_HEAD") == trial.work and not is_ahead(main, trial.work):
            main.git.merge(quit=True)  # it is committed, and git only had yet to forget it


def _merge_branch(main: "Repo", worktree: Worktree, message: str) -> None:
    setting = f"branch.{current_branch(main)}.mergeOptions"
    options = [option for option in _setting(main, setting).split() if option.startswith(_HARMLESS_OPTIONS)]
    if _setting(main, "merge.ff") == "only":
        options.insert(0, "--ff")
    options += ["--strategy=ort", "--no-edit", "--no-autostash", "--no-overwrite-ignore"]
    try:
        main.git(c=f"{setting}=").merge(*options, f"refs/heads/{worktree.branch}", message=message)
    except GitError as error:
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
