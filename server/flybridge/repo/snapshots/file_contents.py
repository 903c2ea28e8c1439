"""Working with file contents in memory: reading them from a commit, and comparing, patching and merging them."""

import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.model.contents import LINK, File, with_line_endings_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.patch import parse_patch, within_limit
from flybridge.repo.git import entries, nul_terminated
from flybridge.repo.snapshots.private_git import PrivateGit, scratch_folder
from flybridge.repo.snapshots.snapshots import DIFF

Files = Mapping[str, File | None]  # contents by path, as in a working tree; None for a file that does not exist


class _Entry(NamedTuple):
    mode: str
    name: str  # the id of its git object


class FileContents:
    """Reads, compares, patches and merges file contents through git, without keeping any object.

    Git's filters and line-ending conversions apply, as they do for the person.
    """

    def __init__(self, git: PrivateGit, scratch: Path) -> None:
        self._git, self._scratch = git, scratch

    def in_tree(self, tree: str, path: str, like: File | None = None) -> File | None:
        """Return a tree's file as it would be in the working tree, or None if the tree lacks it.

        `like` is another version of the working file. Its line endings and mode are used where git ignores the
        difference.
        """
        if entry := self._entry(tree, path):
            return self._checked_out(entry, path, like)
        return None

    def as_it_was(self, commit: str, path: str, like: File | None, size: str) -> tuple[File | None, bool]:
        """Rebuild a working file that was unchanged from a commit. Returns it, and whether its bytes are exact.

        They may not be, since git's filters and line-ending conversions can turn different files into the same object.
        `size` is the `OBJECT:SIZE` that the index had for the working file, and tells the candidates apart.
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
            if len(content) == int(length) and self._write_object(path, File(file.mode, content)) == name:
                return File(file.mode, content), True
        return file, False

    def staged_tree(self) -> str | None:
        """Write the index to a tree and return the tree's id, or None while the index has conflicts."""
        with self._git.scratch_index():
            if self._git.run("ls-files", "--unmerged"):
                return None
            return self._git.run("write-tree").strip()

    def differing_between(self, tree: str, other: str) -> set[str]:
        return set(entries(self._git.run("diff-tree", "-r", "-z", "--name-only", tree, other)))

    def ignored_in(self, folders: Collection[str]) -> list[str]:
        """Return the git-ignored paths in these folders. A folder that is ignored whole is one path."""
        if not folders:
            return []
        options = "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        return entries(self._git.run("--literal-pathspecs", "ls-files", *options, "--", *folders))

    def committed(self, path: str) -> File | None:
        """Return a file of the last commit. None if there is no such file or commit, or if the path leads outside."""
        has_commit = self._git.run("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))
        if not has_commit or Path(path).is_absolute():
            return None
        return self.in_tree("HEAD", path)

    def compare(self, before: Files, after: Files) -> list[FileDiff]:
        if not (differing := [path for path in {*before, *after} if before.get(path) != after.get(path)]):
            return []
        trees = [self._tree_of({path: side.get(path) for path in differing}) for side in (before, after)]
        return within_limit(parse_patch(self._git.run_on_objects(*DIFF, *trees)))

    def survives_git(self, files: Files) -> bool:
        """True if storing these files in git and checking them out again gives the same bytes."""
        tree = self._tree_of(files)
        return all(self.in_tree(tree, path, file) == file for path, file in files.items())

    def patched(self, files: Files, patch: bytes, *, reverse: bool) -> dict[str, File | None]:
        """Return the files with the patch applied. Raises GitError if the patch does not fit.

        `files` must have every path that the patch names.
        """
        command = ["apply", "--cached", "--whitespace=nowarn"]
        if reverse:
            command.append("--reverse")
        with self._index_of(files):
            self._git.run(*command, stdin=patch)
            tree = self._git.run("write-tree").strip()
        return {path: self.in_tree(tree, path, like) for path, like in files.items()}

    def merged(self, base: File | None, one: File | None, other: File | None) -> File | None:
        """Return the three-way merge of two versions of `base`. Raises GitError if they conflict."""
        if one == base:
            return other
        if other in (base, one):
            return one
        if not (base and one and other):
            raise GitError("One side has added or deleted the file.")
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        for name, file in {"one": one, "base": base, "other": other}.items():
            (folder / name).write_bytes(file.content)
        content = self._git.run("merge-file", "--stdout", *(str(folder / name) for name in ("one", "base", "other")))
        mode = one.mode
        if mode == base.mode:
            mode = other.mode
        return File(mode, content.encode(errors="surrogateescape"))

    def _tree_of(self, files: Files) -> str:
        with self._index_of(files):
            return self._git.run("write-tree").strip()

    @contextmanager
    def _index_of(self, files: Files) -> Iterator[None]:
        present = {path: file for path, file in files.items() if file}
        converted = self._attributes(present, "filter", "ident", "working-tree-encoding")
        lines = []
        for path, file in present.items():
            if path in converted or b"\r" in file.content:
                object_id = self._write_object(path, file)
            else:
                object_id = self._git.store(file.content)  # nothing to convert, so no git process is needed
            lines.append(f"{file.mode} {object_id}\t{path}")
        with self._git.empty_index():
            self._git.run("update-index", "-z", "--index-info", stdin=nul_terminated(lines))
            yield

    def _entry(self, tree: str, path: str) -> _Entry | None:
        listed = entries(self._git.run("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--", path))
        if not listed or " blob " not in listed[0].partition("\t")[0]:
            return None
        mode, _, name = listed[0].partition("\t")[0].split()
        return _Entry(mode, name)

    def _checked_out(self, entry: _Entry, path: str, like: File | None) -> File:
        if entry.mode == LINK:
            content = self._git.run("cat-file", "blob", entry.name)
        else:
            content = self._git.run("cat-file", "--filters", f"--path={path}", entry.name)
        file = File(entry.mode, content.encode(errors="surrogateescape"))
        if like is None or LINK in (like.mode, file.mode):
            return file
        if like.mode != file.mode and self._git.run("config", "--bool", "core.fileMode", ok=(0, 1)).strip() == "false":
            file = file._replace(mode=like.mode)
        alike = file._replace(content=with_line_endings_of(like.content, file.content))
        if alike != file and self._write_object(path, alike) == entry.name:
            return alike
        return file

    def _attributes(self, paths: Collection[str], *names: str) -> dict[str, str]:
        """Return, for each path on which one of the named git attributes is set, that attribute's value."""
        if not paths:
            return {}
        fields = entries(self._git.run("check-attr", "-z", "--stdin", *names, stdin=nul_terminated(paths)))
        pairs = zip(fields[::3], fields[2::3], strict=True)
        return {path: value for path, value in pairs if value not in ("unspecified", "unset")}

    def _write_object(self, path: str, file: File) -> str:
        return self._git.run(*hash_object_arguments(path, as_it_is=file.mode == LINK), stdin=file.content).strip()


@contextmanager
def opened(board: Path, checkout: Path) -> Iterator[FileContents]:
    with scratch_folder(board / stored_paths.SNAPSHOTS) as scratch:
        yield FileContents(PrivateGit(board / stored_paths.SNAPSHOTS, checkout, scratch), scratch)


def hash_object_arguments(path: str, *, as_it_is: bool) -> list[str]:
    """Return the git arguments that store stdin as an object. With `as_it_is`, the path's filters do not apply."""
    if as_it_is:
        return ["hash-object", "-w", "--stdin", "--no-filters"]
    return ["hash-object", "-w", "--stdin", f"--path={path}"]
