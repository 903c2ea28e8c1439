"""Taking a saved patch out of a snapshot, which gives the start from which that patch is a diff again."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.repo.snapshots.private_git import PrivateGit, keep, scratch_folder


class Rewound(NamedTuple):
    snapshot_id: str
    stuck: list[str]  # the files that stay as they are now


def rewind(board: Path, checkout: Path, snapshot_id: str, files: Sequence[FileDiff]) -> Rewound:
    """Only objects inside the board are written."""
    home, (tree, *inner) = board / stored_paths.SNAPSHOTS, snapshot_id.split("+")
    with scratch_folder(home) as scratch:
        git = PrivateGit(home, checkout, scratch)
        with git.scratch_index():
            git.run("read-tree", tree)
            stuck = [] if _take_out(git, files) else [file.path for file in files if not _take_out_one(git, file)]
            tree = git.run("write-tree").strip()
        (scratch / "index").unlink(missing_ok=True)  # the next snapshot must not build on it
        keep(scratch, home)
    return Rewound("+".join([tree, *inner]), stuck)


def _take_out_one(git: PrivateGit, file: FileDiff) -> bool:
    if file.listed_only and file.kind == "added":
        git.run("update-index", "--force-remove", "--", file.path)
        return True
    return _take_out(git, [file]) or _take_out(git, [file], "-C1")  # later work may have come close to its lines


def _take_out(git: PrivateGit, files: Sequence[FileDiff], *options: str) -> bool:
    """All of them or none."""
    if any(file.listed_only for file in files):
        return False
    patch = b"".join(file.as_bytes() for file in files)
    try:
        git.run("apply", "--cached", "--reverse", "--whitespace=nowarn", *options, stdin=patch)
    except GitError:
        return False
    return True
