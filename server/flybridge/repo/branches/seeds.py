"""Seeds: temporary commits of code that is uncommitted in the main checkout, for a task's branch to start from.

A seed is on none of the person's branches, and is dropped from the task's branch before that is merged.
"""

import tempfile
from contextlib import suppress
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.repo.branches import partial_commits
from flybridge.repo.branches.queries import commit_of
from flybridge.repo.branches.worktrees import Worktree
from flybridge.repo.git import git
from flybridge.repo.repository import opened
from flybridge.repo.snapshots.file_contents import Files

_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Flybridge"), ("EMAIL", "flybridge@localhost"))
}
_REBASE_SETTINGS = ["rebase.updateRefs=false", "rebase.autoSquash=false", "rerere.enabled=false"]


def on_top_of(root: Path, parent: str, files: Files, message: str) -> str:
    """Make a seed commit of these files on top of `parent`, and return its id. No branch or index is changed."""
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        partial_commits.in_index(root, index, "read-tree", parent)
        partial_commits.put_in_index(root, index, files)
        tree = partial_commits.in_index(root, index, "write-tree").strip()
    return git(root, "commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree, env=_IDENTITY).strip()


def drop(worktree: Worktree, seed: str) -> str:
    """Remove the seed from the task's branch, by rebasing the task's own commits onto the main checkout's HEAD.

    Returns the tree of that HEAD. Changes nothing and returns an empty string if the rebase conflicts, if the branch
    lacks the seed, or if it has a merge commit, whose own edits a rebase would lose.
    """
    with opened(worktree.root) as main, opened(worktree.path) as repo:
        onto = commit_of(main, "HEAD")
        if repo.git.rev_list(f"HEAD..{seed}", "--") or repo.git.rev_list(f"{seed}..HEAD", "--", merges=True):
            return ""
        try:
            repo.git(c=_REBASE_SETTINGS).rebase("--merge", "--no-autostash", "--quiet", "--onto", onto, seed)
        except GitError:
            with suppress(GitError):  # the rebase may not have begun
                repo.git.rebase(abort=True)
            return ""
        return commit_of(main, f"{onto}^{{tree}}")
