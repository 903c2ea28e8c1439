"""Files by their content: out of a commit or the index, compared with each other, and with a patch applied."""

import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.model.contents import LINK, File
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.patch import parse_patch, within_limit
from flybridge.repo.git import ended, entries
from flybridge.repo.snapshots.private_git import PrivateGit, scratch_folder
from flybridge.repo.snapshots.snapshots import DIFF

Files = Mapping[str, File | None]  # by path, as they are in a working tree; None where there is none


class _Entry(NamedTuple):
    mode: str
    name: str  # of its object


class FileContents:
    """Git converts between a working file and its object here, as it does for the person. Nothing is kept."""

    def __init__(self, git: PrivateGit, scratch: Path) -> None:
        self._git, self._scratch = git, scratch

    def in_tree(self, tree: str, path: str, like: File | None = None) -> File | None:
        """Return a tree's file as it would be in the working tree. `like` is another version of that working file."""
        entry = self._entry(tree, path)
        return self._checked_out(entry, path, like) if entry else None

    def as_it_was(self, commit: str, path: str, like: File | None, size: str) -> tuple[File | None, bool]:
        """Return a working file that git had found unchanged, and whether those are its very bytes.

        Git's filters and line endings can make one object of different files. `size` is `OBJECT:SIZE` from the index.
        """
        if not (entry := self._entry(commit, path)):
            return None, True
        file = self._checked_out(entry, path, like)
        name, _, length = size.partition(":")
        if name != entry.name:
            return file, self._attributes([path], "filter").get(path, "lfs") == "lfs"
        if len(file.content) == int(length):
            return file, True
        unconverted = self._git.run("cat-file", "blob", name).encode(errors="surrogateescape")
        for content in (unconverted, unconverted.replace(b"\n", b"\r\n")):
            if len(content) == int(length) and self._stored(path, File(file.mode, content)) == name:
                return File(file.mode, content), True
        return file, False

    def staged_tree(self) -> str | None:
        """Return the index as a tree. None while it has conflicts."""
        with self._git.scratch_index():
            return None if self._git.run("ls-files", "--unmerged") else self._git.run("write-tree").strip()

    def differing_between(self, tree: str, other: str) -> set[str]:
        return set(entries(self._git.run("diff-tree", "-r", "-z", "--name-only", tree, other)))

    def ignored_in(self, folders: Collection[str]) -> list[str]:
        listing = (
            "--literal-pathspecs",
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        )
        return entries(self._git.run(*listing, "--", *folders)) if folders else []

    def committed(self, path: str) -> File | None:
        """Return a file of the last commit. None if there is no such file or commit, or if the path leads outside."""
        has_commit = self._git.run("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))
        return self.in_tree("HEAD", path) if has_commit and not Path(path).is_absolute() else None

    def compare(self, before: Files, after: Files) -> list[FileDiff]:
        if not (differing := [path for path in {*before, *after} if before.get(path) != after.get(path)]):
            return []
        trees = [self._tree_of({path: side.get(path) for path in differing}) for side in (before, after)]
        return within_limit(parse_patch(self._git.run_on_objects(*DIFF, *trees)))

    def survives_git(self, files: Files) -> bool:
        """Return whether git gives these files back byte for byte, once it has stored them."""
        tree = self._tree_of(files)
        return all(self.in_tree(tree, path, file) == file for path, file in files.items())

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
        present = {path: file for path, file in files.items() if file}
        converted = self._attributes(present, "filter", "ident", "working-tree-encoding")
        lines = []
        for path, file in present.items():
            needs_git = path in converted or b"\r" in file.content  # the others are stored without a process each
            lines.append(
                f"{file.mode} {self._stored(path, file) if needs_git else self._git.store(file.content)}\t{path}"
            )
        with self._git.empty_index():
            self._git.run("update-index", "-z", "--index-info", stdin=ended(lines))
            yield

    def _entry(self, tree: str, path: str) -> _Entry | None:
        listed = entries(self._git.run("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--", path))
        if not listed or " blob " not in listed[0].partition("\t")[0]:
            return None
        mode, _, name = listed[0].partition("\t")[0].split()
        return _Entry(mode, name)

    def _checked_out(self, entry: _Entry, path: str, like: File | None) -> File:
        conversion = ["blob"] if entry.mode == LINK else ["--filters", f"--path={path}"]
        file = File(entry.mode, self._git.run("cat-file", *conversion, entry.name).encode(errors="surrogateescape"))
        if like is None or LINK in (like.mode, file.mode):
            return file
        if like.mode != file.mode and self._git.run("config", "--bool", "core.fileMode", ok=(0, 1)).strip() == "false":
            file = file._replace(mode=like.mode)
        alike = file._replace(content=_with_line_endings_of(like.content, file.content))
        return alike if alike != file and self._stored(path, alike) == entry.name else file

    def _attributes(self, paths: Collection[str], *names: str) -> dict[str, str]:
        """Return the value of one of these attributes, for each path that has one."""
        fields = entries(self._git.run("check-attr", "-z", "--stdin", *names, stdin=ended(paths))) if paths else []
        pairs = zip(fields[::3], fields[2::3], strict=True)
        return {path: value for path, value in pairs if value not in ("unspecified", "unset")}

    def _stored(self, path: str, file: File) -> str:
        return self._git.run(*storing(path, as_it_is=file.mode == LINK), stdin=file.content).strip()


@contextmanager
def opened(board: Path, checkout: Path) -> Iterator[FileContents]:
    with scratch_folder(board / stored_paths.SNAPSHOTS) as scratch:
        yield FileContents(PrivateGit(board / stored_paths.SNAPSHOTS, checkout, scratch), scratch)


def _with_line_endings_of(like: bytes, content: bytes) -> bytes:
    """Return the content with each line ending as the same line does in `like`, and the others as most do there."""
    if b"\r" not in like and b"\r" not in content:
        return content
    known = {line.removesuffix(b"\r"): line for line in like.split(b"\n")[:-1]}
    usual = b"\r" if 2 * like.count(b"\r\n") > like.count(b"\n") else b""
    *lines, last = content.split(b"\n")
    bare = (line.removesuffix(b"\r") for line in lines)
    return b"\n".join([*(known.get(line, line + usual) for line in bare), last])


def storing(path: str, *, as_it_is: bool) -> list[str]:
    """The git command that makes an object of the content on its input."""
    return ["hash-object", "-w", "--stdin", "--no-filters" if as_it_is else f"--path={path}"]
