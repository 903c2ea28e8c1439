"""Stopping a merge at a secret in the task's lines."""

from flybridge.changes import added_secrets
from flybridge.changes.added_secrets import SecretError
from flybridge.changes.diffs import task_diffs
from flybridge.model.patch import parse_patch
from flybridge.model.task import Task
from flybridge.repo.branches.worktrees import Worktree
from flybridge.repo.git import git
from flybridge.store.store import Store

_AS_PATCH = ("--patch", "--format=", "--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature")
_PREFIXES = ("--src-prefix=a/", "--dst-prefix=b/")


def refuse(store: Store, task: Task, worktree: Worktree) -> None:
    """Raise SecretError if a secret is in the task's files, or in any commit that the merge would bring.

    Call it before the worktree's files are committed, while a secret can still be taken out of them.
    """
    secrets = added_secrets.still_in(worktree.path, added_secrets.in_patch(task_diffs.diff_of(store, task).files))
    way_on = f"merge it with `flybridge merge {task.id} --allow-secrets`"
    if secrets:
        raise SecretError(f"#{task.id}", secrets, way_on)
    known = ["HEAD"]
    if task.foundation and task.foundation.commit:  # its dependencies' lines, which the merge leaves out
        known.append(task.foundation.commit)
    commits = git(worktree.root, "rev-list", "--ignore-missing", f"refs/heads/{worktree.branch}", "--not", *known, "--")
    for commit in commits.split():
        patch = git(worktree.root, "show", *_AS_PATCH, *_PREFIXES, commit, "--")
        if secrets := added_secrets.in_patch(parse_patch(patch)):
            raise SecretError(f"#{task.id} in commit {commit[:7]}", secrets, way_on)
