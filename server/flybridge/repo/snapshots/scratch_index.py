"""Bringing a scratch index up to date with the working tree.

A file whose content is not stored, such as a huge, binary or unreadable one, gets a stand-in: see `stand_in.py`.
"""

import os
import stat
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.model.patch import PATCH_BYTES
from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import entries, nul_terminated
from flybridge.repo.snapshots import stand_in
from flybridge.repo.snapshots.private_git import PrivateGit
from flybridge.repo.status import is_placeholder

_TOO_LARGE = f"it is over {PATCH_BYTES // 2**20} MB, so only its size and times are compared"
_SNIFFED_BYTES = 8000  # git calls a file binary if it has a NUL among these
_GITLINK = "160000"


class Staging:
    """Does the work of `git add --all` for one snapshot."""

    def __init__(self, git: PrivateGit, pathspecs: Sequence[str], *, wary: bool) -> None:
        """Prepare to stage. With `wary` it is slower, but copes with a file on which git's filters fail."""
        self._git = git
        self._pathspecs = pathspecs
        self._wary = wary
        self._plain: list[str] = []
        self._binary: dict[str, str] = {}  # the object id of each binary file, by path
        self._gone: list[str] = []
        self._inner: list[str] = []
        self._stand_ins: dict[str, bytes] = {}
        self._is_real = cache(lambda folder: os.path.realpath(folder) == folder)
        self._top = os.path.realpath(git.checkout)

    def add_all(self) -> list[str]:
        """Stage every change. Returns the paths of the inner repositories, which the caller must stage."""
        if self._wary:
            self._git.make_filters_optional()
        for path in self._changed():
            self._classify(path)
        self._classify_binaries()
        if self._wary:
            self._try_conversions()
        self._update(self._gone, "--force-remove", "--stdin")
        self._update(self._plain, "--add", "--remove", "--replace", "--stdin")
        lines = [f"{stand_in.MODE} {self._git.store(text)}\t{path}" for path, text in self._stand_ins.items()]
        self._update(lines, "--add", "--replace", "--index-info")
        return list(dict.fromkeys(self._inner))

    def _changed(self) -> list[str]:
        listed = self._listed()
        if self._reveal(listed):
            listed = self._listed()
        self._inner += [path for _, mode, path in listed if mode == _GITLINK]
        placeholders = {path for tag, _, path in listed if tag == "?" and is_placeholder(f"{self._top}/{path}")}
        return list(dict.fromkeys(path for tag, _, path in listed if tag in "?CM" and path not in placeholders))

    def _listed(self) -> list[tuple[str, str, str]]:
        """Return the `git ls-files` tag, the mode and the path of all but the ordinary, unchanged files."""
        command = ("ls-files", "-z", "-v", "--stage", "--modified", "--others", "--exclude-standard")
        output, warned = self._git.run_with_warnings(*command, "--", *self._pathspecs)
        if warned:
            self._list_unreadable_folders()
        return [_parse_listed(line) for line in entries(output) if not line.startswith(("H 10", "H 12"))]

    def _list_unreadable_folders(self) -> None:
        """Add a stand-in for each untracked folder that cannot be opened. Git skips those with only a warning."""
        command = ("ls-files", "-z", "--others", "--directory", "--exclude-standard")
        errors: list[OSError] = []
        for path in entries(self._git.run(*command, "--", *self._pathspecs)):
            if path.endswith("/"):
                for folder, below, _ in os.walk(os.path.join(self._top, path), onerror=errors.append):
                    if is_checkout(folder):
                        below.clear()  # it gets a snapshot of its own
        closed = {f"./{Path(error.filename).relative_to(self._top).as_posix()}": error for error in errors}
        ignored = entries(self._git.run("check-ignore", "-z", "--stdin", stdin=nul_terminated(closed), ok=(0, 1)))
        for path in closed.keys() - ignored:
            self._add_stand_in(path[2:], f"it is a folder that cannot be opened ({closed[path].strerror})")

    def _reveal(self, listed: Sequence[tuple[str, str, str]]) -> bool:
        """Clear the `assume-unchanged` and `skip-worktree` flags, so that git sees edits. True if any was cleared.

        A file that a sparse checkout leaves out keeps its flag, so that it does not count as deleted.
        """
        assumed = [path for tag, _, path in listed if tag in "hs"]
        skipped = [path for tag, _, path in listed if tag in "Ss"]
        if skipped and self._git.run("config", "--bool", "core.sparseCheckout", ok=(0, 1)).strip() == "true":
            skipped = [path for path in skipped if os.path.lexists(os.path.join(self._top, path))]
        self._update(assumed, "--no-assume-unchanged", "--stdin")
        self._update(skipped, "--no-skip-worktree", "--stdin")
        return bool(assumed or skipped)

    def _classify(self, path: str) -> None:
        file = os.path.normpath(os.path.join(self._top, path))
        try:
            if self._is_real(os.path.dirname(file)):
                self._classify_existing(path, file, os.lstat(file))
            else:
                self._gone.append(path)  # its folder has become a symlink
        except (FileNotFoundError, NotADirectoryError):
            self._gone.append(path)
        except OSError as error:
            self._add_stand_in(path, f"it cannot be read ({error.strerror})")

    def _classify_existing(self, path: str, file: str, facts: os.stat_result) -> None:
        if stat.S_ISDIR(facts.st_mode):
            if is_checkout(file):
                self._inner.append(path)
            else:
                self._gone.append(path)
        elif stat.S_ISLNK(facts.st_mode):
            self._plain.append(path)
        elif not stat.S_ISREG(facts.st_mode):
            self._add_stand_in(path, "it is a pipe, a socket or a device")
        elif facts.st_size > PATCH_BYTES:
            self._add_stand_in(path, _TOO_LARGE)
        else:
            with open(file, "rb") as stream:
                if b"\0" in (start := stream.read(_SNIFFED_BYTES)):
                    self._binary[path] = self._git.id_of(start + stream.read())
                else:
                    self._plain.append(path)

    def _classify_binaries(self) -> None:
        """Decide for each binary file whether it is stored or gets a stand-in.

        It is stored if git already has its content, which costs no space, or if git converts it, which may give text.
        """
        if not self._binary:
            return
        converted = self._converted(self._binary)
        answers = self._git.run("cat-file", "--batch-check", stdin="\n".join(self._binary.values()).encode())
        for (path, content), answer in zip(self._binary.items(), answers.splitlines(), strict=True):
            if path in converted or answer != f"{content} missing":
                self._plain.append(path)
            else:
                self._add_stand_in(path, stand_in.BINARY, content)

    def _try_conversions(self) -> None:
        """Run git's filters on each file that has one, and use a stand-in for a file on which they fail."""
        for path in self._converted(self._plain):
            try:
                self._git.convert(path)
            except GitError as error:
                if error.__cause__:  # git did not run to its end, which says nothing about this file
                    raise
                self._plain.remove(path)
                self._add_stand_in(path, "git's filter or encoding for it fails")

    def _converted(self, paths: Iterable[str]) -> set[str]:
        """Return the paths that have a git filter or a working-tree encoding."""
        command = ("check-attr", "-z", "--stdin", "filter", "working-tree-encoding")
        fields = entries(self._git.run(*command, stdin=nul_terminated(paths)))
        return {path for path, value in zip(fields[::3], fields[2::3], strict=True) if value != "unspecified"}

    def _add_stand_in(self, path: str, cause: str, content: str = "") -> None:
        try:
            facts = Path(self._top, path).lstat()
        except OSError:
            self._stand_ins[path] = stand_in.text("100644", "unknown", cause)
            return
        mode = "100755" if facts.st_mode & stat.S_IXUSR else "100644"
        version = content or f"size:{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}"
        self._stand_ins[path] = stand_in.text(mode, version, cause)

    def _update(self, lines: Sequence[str], *options: str) -> None:
        if lines:
            self._git.run("update-index", "-z", *options, stdin=nul_terminated(lines))


def _parse_listed(line: str) -> tuple[str, str, str]:
    """Return the tag, mode and path in a line of `git ls-files -v --stage`. An untracked file has no mode."""
    if line[0] == "?":
        return "?", "", line[2:].removesuffix("/")
    return line[0], line[2:8], line.partition("\t")[2]
