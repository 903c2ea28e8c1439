"""Git on a checkout, with everything that it writes kept inside the board."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import git

_SETTINGS = (
    *("-c", "core.splitIndex=false"),  # its shared half would be written beside the person's index
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.safecrlf=false"),
    *("-c", "index.skipHash=true"),
)


class PrivateGit:
    """New objects go to `home`, and the repository's own are read as an alternate.

    A folder with no repository gets a git directory in `home`.
    """

    def __init__(self, home: Path, checkout: Path) -> None:
        self.checkout = checkout
        self._home = home
        self._has_repository = is_checkout(checkout)
        # The ceiling keeps a damaged repository from being mistaken for the one around it.
        self._env = {"GIT_OBJECT_DIRECTORY": str(home / "objects"), "GIT_CEILING_DIRECTORIES": str(checkout.parent)}
        with _as_git_error(home):
            (home / "objects").mkdir(parents=True, exist_ok=True)
            self._index = self._borrow_repository() if self._has_repository else self._make_repository()

    def run(self, *arguments: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> str:
        return git(self.checkout, *_SETTINGS, *arguments, env=self._env, stdin=stdin, ok=ok)

    @contextmanager
    def scratch_index(self) -> Iterator[None]:
        """Meanwhile git works on a copy of the index."""
        with _as_git_error(self._home), tempfile.TemporaryDirectory(prefix="scratch-", dir=self._home) as scratch:
            copy = Path(scratch, "index")
            with suppress(FileNotFoundError):
                shutil.copy2(self._index, copy)  # with its time, by which git knows what it must read again
            self._env["GIT_INDEX_FILE"] = str(copy)
            try:
                yield
            except GitError:
                if not self._has_repository:
                    self._index.unlink(missing_ok=True)  # it may name objects that were lost
                raise
            finally:
                del self._env["GIT_INDEX_FILE"]
            if not self._has_repository and copy.exists():
                os.replace(copy, self._index)  # so that the next snapshot reads only the files that changed

    def _borrow_repository(self) -> Path:
        env = {"GIT_CEILING_DIRECTORIES": str(self.checkout.parent)}
        paths = git(self.checkout, "rev-parse", "--git-path", "index", "--git-path", "objects", env=env)
        index, objects = (self.checkout / path for path in paths.split("\n")[:2])
        quoted = str(objects).replace("\\", "\\\\").replace('"', '\\"')  # or a colon in it would end it
        self._env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{quoted}"'
        return index

    def _make_repository(self) -> Path:
        directory = self._home / "git"
        if not directory.exists():
            with tempfile.TemporaryDirectory(prefix="scratch-", dir=self._home) as scratch:
                git(Path(scratch), "init", "--quiet", "--bare", "--template=", "git")
                with suppress(OSError):  # another process was first
                    Path(scratch, "git").rename(directory)
        self._env |= {"GIT_DIR": str(directory), "GIT_WORK_TREE": str(self.checkout)}
        return directory / "index"


@contextmanager
def _as_git_error(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GitError(f"Snapshots cannot be kept in {home}: {error}.") from error
