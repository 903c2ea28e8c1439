"""Snapshots of a working tree, as git trees whose new objects stay inside the board."""

import os
import shutil
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from flybridge.model.diff import FileDiff, Snapshot
from flybridge.model.errors import GitError
from flybridge.model.patch import listed_only, parse_patch
from flybridge.repo.git import git, is_checkout

PATCH_BYTES = 20 * 1024 * 1024
_GRACE_SECONDS = 3600  # a snapshot that was just taken may not be on its task yet


class Snapshots:
    def __init__(self, board: Path) -> None:
        self._board = board
        self._home = board / "snapshots"
        self._objects = self._home / "objects"

    def take(self, checkout: Path) -> Snapshot:
        try:
            env, index = self._setting(checkout)
            with tempfile.TemporaryDirectory(dir=self._home) as scratch:
                copy = Path(scratch, "index")
                with suppress(FileNotFoundError):
                    shutil.copy2(index, copy)  # with its time, by which git knows what it must read again
                env["GIT_INDEX_FILE"] = str(copy)
                git(checkout, "-c", "core.splitIndex=false", "add", "-A", ".", *self._left_out(checkout), env=env)
                tree = git(checkout, "-c", "core.splitIndex=false", "write-tree", env=env).strip()
                if not is_checkout(checkout) and copy.exists():
                    os.replace(copy, index)
        except OSError as error:
            raise GitError(f"No snapshot of {checkout} could be taken: {error}.") from error
        return Snapshot(tree, "git" if is_checkout(checkout) else "checksum")

    def compare(self, checkout: Path, start: str, end: str) -> list[FileDiff]:
        """The largest files are listed only, until the patch fits its limit."""
        options = ("-r", "-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--end-of-options")
        files = parse_patch(git(checkout, "diff-tree", *options, start, end, env=self._setting(checkout)[0]))
        excess = sum(len(file.patch) for file in files) - PATCH_BYTES
        for place in sorted(range(len(files)), key=lambda place: -len(files[place].patch)):
            if excess > 0:
                excess -= len(files[place].patch)
                files[place] = listed_only(files[place])
        return files

    def prune(self, checkout: Path, in_use: Collection[str]) -> None:
        """Delete the private objects that none of these snapshots holds."""
        cutoff = time.time() - _GRACE_SECONDS
        if old := [file for file in self._objects.glob("??/*") if file.stat().st_mtime < cutoff]:
            command = (
                "rev-list",
                "--objects",
                "--no-object-names",
                "--missing=allow-any",
                "--ignore-missing",
                "--stdin",
            )
            stdin = "".join(f"{tree}\n" for tree in in_use).encode()
            needed = set(git(checkout, *command, env=self._setting(checkout)[0], stdin=stdin).split())
            for file in old:
                if file.parent.name + file.name not in needed:
                    file.chmod(0o600)  # Windows does not delete a read-only file
                    file.unlink()

    def _setting(self, checkout: Path) -> tuple[dict[str, str], Path]:
        """The environment that keeps git's writes private, and the index to start from."""
        self._objects.mkdir(parents=True, exist_ok=True)
        env = {"GIT_OBJECT_DIRECTORY": str(self._objects)}
        if is_checkout(checkout):
            index, objects = git(checkout, "rev-parse", "--git-path", "index", "--git-path", "objects").splitlines()
            quoted = str(checkout / objects).replace("\\", "\\\\").replace('"', '\\"')
            return env | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}, checkout / index
        private = self._home / "git"
        if not (private / "HEAD").exists():
            git(self._home, "init", "--quiet", "--bare", "--template=", str(private))
        return env | {"GIT_DIR": str(private), "GIT_WORK_TREE": str(checkout)}, private / "index"

    def _left_out(self, checkout: Path) -> list[str]:
        inside = self._board != checkout and self._board.is_relative_to(checkout)
        return [f":(exclude,literal){self._board.relative_to(checkout).as_posix()}"] if inside else []
