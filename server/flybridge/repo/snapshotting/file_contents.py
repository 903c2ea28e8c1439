"""Files by their content: out of a commit or the index, compared with each other, and with a patch applied."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from flybridge.model.contents import LINK, File
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.patch import parse_patch, within_limit
from flybridge.repo.git import ended, entries
from flybridge.repo.snapshotting.private import PrivateGit, scratch_folder
from flybridge.repo.snapshotting.snapshots import DIFF

Files = Mapping[str, File | None]  # by path, as they are in a working tree; None where there is none


class FileContents:
    """Git converts between a working file and its object here, as it does for the person. Nothing is kept."""

    def __init__(self, git: PrivateGit, scratch: Path) -> None:
        self._git, self._scratch = git, scratch

    def in_tree(self, tree: str, path: str, like: File | None = None) -> File | None:
        """`like` is a working file that git may have taken the carriage returns out of."""
        listed = entries(self._git.run("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--", path))
        if not listed or " blob " not in listed[0].partition("\t")[0]:
            return None
        mode, _, name = listed[0].partition("\t")[0].split()
        conversion = ["blob"] if mode == LINK else ["--filters", f"--path={path}"]
        file = File(mode, self._git.run("cat-file", *conversion, name).encode(errors="surrogateescape"))
        if like and b"\r\n" in like.content and b"\r" not in file.content:
            with_returns = File(mode, file.content.replace(b"\n", b"\r\n"))
            if self._stored(path, with_returns) == name:
                return with_returns
        return file

    def staged_tree(self) -> str:
        with self._git.scratch_index():
            return self._git.run("write-tree").strip()

    def compare(self, before: Files, after: Files) -> list[FileDiff]:
        return within_limit(parse_patch(self._git.run_on_objects(*DIFF, self._tree_of(before), self._tree_of(after))))

    def patched(self, files: Files, patch: bytes, *, reverse: bool) -> dict[str, File | None]:
        """Raises if the patch does not fit. `files` has all of its paths."""
        with self._index_of(files):
            self._git.run("apply", "--cached", "--whitespace=nowarn", *["--reverse"] * reverse, stdin=patch)
            tree = self._git.run("write-tree").strip()
        return {path: self.in_tree(tree, path, like) for path, like in files.items()}

    def merged(self, base: File | None, one: File | None, other: File | None) -> File | None:
        """With the changes that both have made to `base`. Raises if they conflict."""
        if base in (one, other) or one == other:
            return other if base == one else one
        if not (base and one and other):
            raise GitError("One side has added or deleted the file.")
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        for name, file in {"one": one, "base": base, "other": other}.items():
            (folder / name).write_bytes(file.content)
        content = self._git.run("merge-file", "--stdout", *(str(folder / name) for name in ("one", "base", "other")))
        return File(other.mode if one.mode == base.mode else one.mode, content.encode(errors="surrogateescape"))

    def _tree_of(self, files: Files) -> str:
        with self._index_of(files):
            return self._git.run("write-tree").strip()

    @contextmanager
    def _index_of(self, files: Files) -> Iterator[None]:
        lines = [f"{file.mode} {self._stored(path, file)}\t{path}" for path, file in files.items() if file]
        with self._git.empty_index():
            self._git.run("update-index", "-z", "--index-info", stdin=ended(lines))
            yield

    def _stored(self, path: str, file: File) -> str:
        return self._git.run(*storing(path, as_it_is=file.mode == LINK), stdin=file.content).strip()


@contextmanager
def opened(board: Path, checkout: Path) -> Iterator[FileContents]:
    with scratch_folder(board / "snapshots") as scratch:
        yield FileContents(PrivateGit(board / "snapshots", checkout, scratch), scratch)


def storing(path: str, *, as_it_is: bool) -> list[str]:
    """The git command that makes an object of the content on its input."""
    return ["hash-object", "-w", "--stdin", "--no-filters" if as_it_is else f"--path={path}"]
