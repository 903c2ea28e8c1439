"""Git on a checkout, with everything that it writes kept inside the board."""

import hashlib
import os
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flybridge import system
from flybridge.model.errors import GitError
from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import entries, git, git_with_warnings

_SETTINGS = (
    *("-c", "core.splitIndex=false"),  # its shared half would be written beside the person's index
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.safecrlf=false"),
    *("-c", "index.skipHash=true"),
    *("-c", "core.ignoreStat=false"),
    *("-c", "core.bigFileThreshold=512m"),  # so that no new object is in a pack
)


@contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    """Yield a temporary folder for git's new objects. Unless `keep` is called, they are deleted with the folder."""
    with _as_git_error(home):
        system.make_folders(home.parents[1], home)
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=home) as scratch:
            Path(scratch, "objects").mkdir()
            yield Path(scratch)


def keep(scratch: Path, home: Path) -> None:
    """Move the new objects, and the private index if there is one, from a scratch folder into the board's snapshots."""
    for file in list(scratch.glob("objects/??/*")):
        kept = home / file.relative_to(scratch)
        kept.parent.mkdir(exist_ok=True)
        if kept.exists():
            os.utime(kept)  # or it may be pruned before its task names it
        else:
            system.replace(file, kept)
    if (scratch / "index").exists():
        system.replace(scratch / "index", home / "git" / "index")  # so the next snapshot reads only what changed


class PrivateGit:
    """Runs git on a checkout without writing to the person's repository.

    New objects go to `scratch` if it is given, or else to `home`. The objects in `home` and in the repository are read
    as alternates. A folder with no repository gets a git directory in `home`.
    """

    def __init__(self, home: Path, checkout: Path, scratch: Path | None = None) -> None:
        self.checkout = checkout
        self._home = home
        self._scratch = scratch or home
        self._has_repository = is_checkout(checkout)
        self._hash = "sha1"
        self._alternates = [home / "objects"]
        self._settings = (*_SETTINGS, "-c", f"lfs.storage={self._scratch / 'lfs'}")  # Git LFS copies what it reads
        self._optional_filters: list[str] = []
        # The ceiling keeps a damaged repository from being mistaken for the one around it.
        self._env = {"GIT_CEILING_DIRECTORIES": str(checkout.parent)}
        with _as_git_error(home):
            system.make_folders(home.parents[1], home / "objects")
            self._index = self._borrow_repository() if self._has_repository else self._make_repository()
        self._env["GIT_OBJECT_DIRECTORY"] = str(self._scratch / "objects")
        self._env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = os.pathsep.join(map(_quoted, self._alternates))

    def run(self, *arguments: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> str:
        return git(
            self.checkout, *self._settings, *self._optional_filters, *arguments, env=self._env, stdin=stdin, ok=ok
        )

    def run_on_objects(self, *arguments: str) -> str:
        """Run git with no index, so that it reads only stored objects.

        Given an index, git may read a working file in place of its object, even while that file is being written.
        """
        env = self._env | {"GIT_INDEX_FILE": str(self._home / "no-index")}
        return git(self.checkout, *self._settings, *arguments, env=env)

    def run_with_warnings(self, *arguments: str) -> tuple[str, bool]:
        return git_with_warnings(self.checkout, *self._settings, *self._optional_filters, *arguments, env=self._env)

    def make_filters_optional(self) -> None:
        """Make git ignore a failing filter from now on, in every method but `convert`.

        Git also runs filters on files that it merely checks, so one bad file would otherwise fail the whole command.
        """
        names = self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.required$", ok=(0, 1))
        self._optional_filters = [word for name in entries(names) for word in ("-c", f"{name}=false")]

    def convert(self, path: str) -> None:
        """Store a working file as an object, through its filters. Raises GitError if a required filter fails."""
        git(self.checkout, *self._settings, "hash-object", "-w", "--", path, env=self._env)

    def id_of(self, content: bytes) -> str:
        return hashlib.new(self._hash, _blob(content), usedforsecurity=False).hexdigest()

    def store(self, content: bytes) -> str:
        """Write the content as a loose git object, and return its id.

        This is done in Python, since git would need a process or a temporary file for each object.
        """
        name = self.id_of(content)
        file = self._scratch / "objects" / name[:2] / name[2:]
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(zlib.compress(_blob(content)))
        return name

    @contextmanager
    def scratch_index(self) -> Iterator[None]:
        """Make git work on a temporary copy of the index until the block ends."""
        copy = Path(tempfile.mkdtemp(dir=self._scratch), "index")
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
            system.replace(copy, self._scratch / "index")

    @contextmanager
    def empty_index(self) -> Iterator[None]:
        self._env["GIT_INDEX_FILE"] = str(Path(tempfile.mkdtemp(dir=self._scratch), "index"))
        try:
            yield
        finally:
            del self._env["GIT_INDEX_FILE"]

    def _borrow_repository(self) -> Path:
        """Use the checkout's own repository as a source of objects, and return the path of its index."""
        questions = ("--show-object-format", "--git-path", "index", "--git-path", "objects")
        self._hash, index, objects = git(self.checkout, "rev-parse", *questions, env=self._env).split("\n")[:3]
        self._alternates.append(self.checkout / objects)
        return self.checkout / index

    def _make_repository(self) -> Path:
        """Use a git directory inside the board, which is created if need be, and return the path of its index."""
        directory = self._home / "git"
        if not directory.exists():
            with tempfile.TemporaryDirectory(prefix="scratch-", dir=self._home) as scratch:
                git(Path(scratch), "init", "--quiet", "--bare", "--template=", "--object-format=sha1", "git")
                with suppress(OSError):  # another process was first
                    Path(scratch, "git").rename(directory)
        self._env |= {"GIT_DIR": str(directory), "GIT_WORK_TREE": str(self.checkout)}
        return directory / "index"


def _blob(content: bytes) -> bytes:
    return b"blob %d\0%b" % (len(content), content)


def _quoted(folder: Path) -> str:
    """Quote a folder for git's list of alternate object folders, in which a colon would otherwise end the path."""
    return '"' + str(folder).replace("\\", "\\\\").replace('"', '\\"') + '"'


@contextmanager
def _as_git_error(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GitError(f"Snapshots cannot be kept in {home}: {error}.") from error
