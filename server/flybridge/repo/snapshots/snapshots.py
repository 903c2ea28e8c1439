"""Snapshots of a working tree, as git trees whose new objects stay inside the board.

A repository inside the checkout, such as a submodule, is entered in the tree by its commit. If it has uncommitted
work, it is entered by a snapshot of its own instead. A snapshot's id is its tree and those inner trees, joined by `+`.
"""

import os
import re
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flybridge import stored_paths
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.patch import PATCH_BYTES, parse_patch, parts_of, within_limit
from flybridge.repo.checkout import is_checkout
from flybridge.repo.path_case import Spelling
from flybridge.repo.snapshots import stand_in
from flybridge.repo.snapshots.private_git import PrivateGit, keep, scratch_folder
from flybridge.repo.snapshots.scratch_index import Staging
from flybridge.repo.worktree_list import worktrees_of

GRACE_SECONDS = 3600  # a snapshot that was just taken may not be on its task yet
_PAUSES = (0.01, 0.05, 0.2)  # seconds between attempts
_LINK_MODE = "160000"
_LINK_SIDE = re.compile(r"(?m)^([-+])Subproject commit (\w+)$")
DIFF = (
    *("-c", f"core.bigFileThreshold={PATCH_BYTES}"),  # a larger file is listed without being read
    *("diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"),
)


class Snapshots:
    def __init__(self, board: Path) -> None:
        self._board = board
        self._home = board / stored_paths.SNAPSHOTS

    def prepare(self, checkout: Path) -> None:
        """Create the private git directory for a folder that has no repository."""
        if not is_checkout(checkout):
            PrivateGit(self._home, checkout)

    def take(self, checkout: Path) -> str:
        """Take a snapshot of the checkout, keep its objects, and return its id."""
        with self._scratch_snapshot(checkout) as (scratch, snapshot):
            keep(scratch, self._home)
            return snapshot

    def compare(self, checkout: Path, start: str, end: str) -> list[FileDiff]:
        """Return the diffs between two snapshots."""
        return self._compare(None, checkout, start, end)

    def look(self, checkout: Path, start: str) -> list[FileDiff]:
        """Return the diffs between a snapshot and the files as they are now. Nothing is stored."""
        with self._scratch_snapshot(checkout) as (scratch, end):
            return self._compare(scratch, checkout, start, end)

    def prune(self, checkout: Path, in_use: Collection[str]) -> None:
        """Delete the board's git objects that none of these snapshots needs, unless they are recent."""
        for scratch in filter(_is_old, self._home.glob("scratch-*")):
            shutil.rmtree(scratch, ignore_errors=True)  # left by a process that was killed
        if old := [file for file in self._home.glob("objects/??/*") if _is_old(file)]:
            needed = self._objects_of(checkout, in_use)
            for file in old:
                if file.parent.name + file.name not in needed and _is_old(file):  # git may have just reused it
                    _delete(file)
        if not in_use and is_checkout(checkout):
            for pack in filter(_is_old, self._home.glob("objects/pack/*")):  # format 2 stored huge files there
                _delete(pack)

    @contextmanager
    def _scratch_snapshot(self, checkout: Path) -> Iterator[tuple[Path, str]]:
        """Take a snapshot into a scratch folder, and yield that folder and the snapshot's id.

        It tries several times, since git gives up on a file that shrinks or vanishes as it is read, which is common
        while others work.
        """
        for attempt, pause in enumerate((*_PAUSES, None)):
            with scratch_folder(self._home) as scratch:
                try:
                    trees = self._write_trees(scratch, PrivateGit(self._home, checkout, scratch), wary=attempt > 0)
                except GitError as error:
                    if pause is None or error.__cause__:  # a git that is missing or hangs would do so again
                        raise
                else:
                    yield scratch, "+".join(trees)
                    return
            time.sleep(pause)

    def _write_trees(self, scratch: Path, git: PrivateGit, *, wary: bool) -> list[str]:
        """Write the checkout's files to a tree, and return its id followed by those of any inner trees."""
        pathspecs = []
        if self._holds_board(git.checkout):
            pathspecs.append(f":(exclude,literal){self._board.relative_to(git.checkout).as_posix()}")
        with git.scratch_index():
            inner = Staging(git, pathspecs, wary=wary).add_all()
            inner_trees = [tree for path in inner for tree in self._stage_inner(scratch, git, path, wary=wary)]
            return [git.run("write-tree").strip(), *inner_trees]

    def _stage_inner(self, scratch: Path, outer: PrivateGit, path: str, *, wary: bool) -> list[str]:
        """Put an inner repository into the outer one's index. Returns its trees, if it has uncommitted work."""
        checkout = outer.checkout / path
        if not is_checkout(checkout):
            return []  # a submodule that was never fetched
        if checkout in worktrees_of(outer.checkout):
            outer.run("update-index", "--force-remove", "--", path)  # a worktree is not a part of this checkout
            return []
        inner = PrivateGit(self._home, checkout, scratch)
        trees = self._write_trees(scratch, inner, wary=wary)
        entry = trees[0]
        if entry == inner.run("rev-parse", "--quiet", "--verify", "HEAD^{tree}", ok=(0, 1)).strip():
            entry = inner.run("rev-parse", "HEAD").strip()  # all is committed, so the commit stands for the files
            trees = []
        outer.run("update-index", "--add", "--replace", "--cacheinfo", _LINK_MODE, entry, path)
        return trees

    def _compare(self, scratch: Path | None, checkout: Path, start: str, end: str) -> list[FileDiff]:
        if start == end:
            return []
        (before, *inner_before), (after, *inner_after) = start.split("+"), end.split("+")
        found = self._differences(scratch, checkout, "", (before, after), {*inner_before, *inner_after})
        return within_limit(
            [file for file in map(stand_in.as_listed_file, found) if file and self._is_work(checkout, file)]
        )

    def _differences(
        self, scratch: Path | None, checkout: Path, prefix: str, trees: tuple[str, str], inner: set[str]
    ) -> Iterator[FileDiff]:
        git = PrivateGit(self._home, checkout, scratch)
        start, end = (tree or git.run("mktree").strip() for tree in trees)
        prefixes = f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}"
        patch = git.run_on_objects(*DIFF, *prefixes, "--end-of-options", start, end)
        if prefix:  # git leaves it out of these lines
            patch = re.sub(r'(?m)^rename (from|to) "?', lambda line: line[0] + prefix, patch)
        for file in parse_patch(patch):
            *replaced, present = parts_of(file)  # a file may have made way for a repository
            sides: dict[str, str] = {}
            if inner:
                sides = dict(_LINK_SIDE.findall(present.patch))
            folder = checkout / file.path.removeprefix(prefix)
            if not inner.isdisjoint(sides.values()) and is_checkout(folder):
                yield from replaced
                trees = sides.get("-", ""), sides.get("+", "")
                yield from self._differences(scratch, folder, f"{file.path}/", trees, inner)
            else:
                yield file

    def _is_work(self, checkout: Path, file: FileDiff) -> bool:
        """True if the file's change belongs in a diff.

        The board's own files do not, even if git tracks them. Nor does a file that seems deleted but only became
        ignored.
        """
        path = checkout / file.path
        if self._holds_board(checkout) and path.is_relative_to(self._board):
            return False
        is_there = file.kind == "deleted" and os.path.isfile(path) and path == path.resolve()
        return not (is_there and Spelling(checkout).is_exact(file.path))

    def _holds_board(self, checkout: Path) -> bool:
        return checkout in self._board.parents

    def _objects_of(self, checkout: Path, snapshots: Collection[str]) -> set[str]:
        trees = "".join(f"{tree}\n" for snapshot in snapshots for tree in snapshot.split("+"))
        command = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing"]
        if not is_checkout(checkout):
            command.append("--indexed-objects")  # the next snapshot builds on the private index
        return set(PrivateGit(self._home, checkout).run(*command, "--stdin", stdin=trees.encode()).split())


def _is_old(path: Path) -> bool:
    try:
        return path.stat().st_mtime < time.time() - GRACE_SECONDS
    except FileNotFoundError:
        return False


def _delete(file: Path) -> None:
    with suppress(FileNotFoundError):  # every server prunes
        file.chmod(0o600)  # Windows does not delete a read-only file
        file.unlink()
