"""Reversing a saved patch in a snapshot. A diff against the result shows the patch's changes again."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.repo.snapshots.private_git import PrivateGit, keep, scratch_folder


class Rewound(NamedTuple):
    snapshot_id: str
    stuck: list[str]  # the files whose changes could not be reversed


def rewind(board: Path, checkout: Path, snapshot_id: str, files: Sequence[FileDiff]) -> Rewound:
    """Make a new snapshot from an existing one, with these files' changes reversed.

    Only git objects inside the board are written.
    """
    home, (tree, *inner) = board / stored_paths.SNAPSHOTS, snapshot_id.split("+")
    with scratch_folder(home) as scratch:
        git = PrivateGit(home, checkout, scratch)
        with git.scratch_index():
            git.run("read-tree", tree)
            stuck = []
            if not _reverse(git, files):
                stuck = [file.path for file in files if not _reverse_one(git, file)]
            tree = git.run("write-tree").strip()
        (scratch / "index").unlink(missing_ok=True)  # the next snapshot must not build on it
        keep(scratch, home)
    return Rewound("+".join([tree, *inner]), stuck)


def _reverse_one(git: PrivateGit, file: FileDiff) -> bool:
    if file.listed_only and file.kind == "added":
        git.run("update-index", "--force-remove", "--", file.path)
        return True
    return _reverse(git, [file]) or _reverse(git, [file], "-C1")  # later work may have come close to its lines


def _reverse(git: PrivateGit, files: Sequence[FileDiff], *options: str) -> bool:
    """Reverse the changes of all these files in the index, or of none. True if that worked."""
    if any(file.listed_only for file in files):
        return False
    patch = b"".join(file.as_bytes() for file in files)
    try:
        git.run("apply", "--cached", "--reverse", "--whitespace=nowarn", *options, stdin=patch)
    except GitError:
        return False
    return True
