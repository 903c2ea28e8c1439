"""Bringing a scratch index up to date with the working tree. A file that a diff only lists gets a stand-in."""

import os
import stat
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from flybridge.model.errors import GitError
from flybridge.model.patch import PATCH_BYTES
from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import ended, entries
from flybridge.repo.snapshots import stand_in
from flybridge.repo.snapshots.private_git import PrivateGit
from flybridge.repo.status import is_placeholder

_TOO_LARGE = f"it is over {PATCH_BYTES // 2**20} MB, so only its size and times are compared"
_SNIFFED_BYTES = 8000  # git calls a file binary if it has a NUL among these
_GITLINK = "160000"


class Staging:
    def __init__(self, git: PrivateGit, pathspecs: Sequence[str], *, wary: bool) -> None:
        """`wary` is slower, and outlasts a file that git's filters fail on."""
        self._git = git
        self._pathspecs = pathspecs
        self._wary = wary
        self._plain: list[str] = []
        self._binary: dict[str, str] = {}  # the id of each one's content
        self._gone: list[str] = []
        self._inner: list[str] = []
        self._stand_ins: dict[str, bytes] = {}
        self._is_real = cache(lambda folder: os.path.realpath(folder) == folder)
        self._top = os.path.realpath(git.checkout)

    def add_all(self) -> list[str]:
        """Returns the repositories inside the checkout, which are left to the caller."""
        if self._wary:
            self._git.excuse_filters()
        for path in self._changed():
            self._sort(path)
        self._settle_binaries()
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
        """The tag, mode and path of all but the ordinary, unchanged files."""
        command = ("ls-files", "-z", "-v", "--stage", "--modified", "--others", "--exclude-standard")
        output, warned = self._git.run_with_warnings(*command, "--", *self._pathspecs)
        if warned:
            self._list_closed_folders()
        return [
            ("?", "", line[2:].removesuffix("/")) if line[0] == "?" else (line[0], line[2:8], line.partition("\t")[2])
            for line in entries(output)
            if not line.startswith(("H 10", "H 12"))
        ]

    def _list_closed_folders(self) -> None:
        """Git passes over an untracked folder that it cannot open, with only a warning."""
        command = ("ls-files", "-z", "--others", "--directory", "--exclude-standard")
        errors: list[OSError] = []
        for path in entries(self._git.run(*command, "--", *self._pathspecs)):
            if path.endswith("/"):
                for folder, below, _ in os.walk(os.path.join(self._top, path), onerror=errors.append):
                    if is_checkout(folder):
                        below.clear()  # it gets a snapshot of its own
        closed = {f"./{Path(error.filename).relative_to(self._top).as_posix()}": error for error in errors}
        ignored = entries(self._git.run("check-ignore", "-z", "--stdin", stdin=ended(closed), ok=(0, 1)))
        for path in closed.keys() - ignored:
            self._only_list(path[2:], f"it is a folder that cannot be opened ({closed[path].strerror})")

    def _reveal(self, listed: Sequence[tuple[str, str, str]]) -> bool:
        """Make git look at the files that it was told to pass over. What a sparse checkout lacks is not deleted."""
        assumed = [path for tag, _, path in listed if tag in "hs"]
        skipped = [path for tag, _, path in listed if tag in "Ss"]
        if skipped and self._git.run("config", "--bool", "core.sparseCheckout", ok=(0, 1)).strip() == "true":
            skipped = [path for path in skipped if os.path.lexists(os.path.join(self._top, path))]
        self._update(assumed, "--no-assume-unchanged", "--stdin")
        self._update(skipped, "--no-skip-worktree", "--stdin")
        return bool(assumed or skipped)

    def _sort(self, path: str) -> None:
        file = os.path.normpath(os.path.join(self._top, path))
        try:
            if self._is_real(os.path.dirname(file)):
                self._sort_present(path, file, os.lstat(file))
            else:
                self._gone.append(path)  # its folder has become a symlink
        except (FileNotFoundError, NotADirectoryError):
            self._gone.append(path)
        except OSError as error:
            self._only_list(path, f"it cannot be read ({error.strerror})")

    def _sort_present(self, path: str, file: str, facts: os.stat_result) -> None:
        if stat.S_ISDIR(facts.st_mode):
            (self._inner if is_checkout(file) else self._gone).append(path)
        elif stat.S_ISLNK(facts.st_mode):
            self._plain.append(path)
        elif not stat.S_ISREG(facts.st_mode):
            self._only_list(path, "it is a pipe, a socket or a device")
        elif facts.st_size > PATCH_BYTES:
            self._only_list(path, _TOO_LARGE)
        else:
            with open(file, "rb") as stream:
                if b"\0" in (start := stream.read(_SNIFFED_BYTES)):
                    self._binary[path] = self._git.id_of(start + stream.read())
                else:
                    self._plain.append(path)

    def _settle_binaries(self) -> None:
        """One that git has already costs no room, and one that git converts may become text."""
        if not self._binary:
            return
        converted = self._converted(self._binary)
        answers = self._git.run("cat-file", "--batch-check", stdin="\n".join(self._binary.values()).encode())
        for (path, content), answer in zip(self._binary.items(), answers.splitlines(), strict=True):
            if path in converted or answer != f"{content} missing":
                self._plain.append(path)
            else:
                self._only_list(path, stand_in.BINARY, content)

    def _try_conversions(self) -> None:
        for path in self._converted(self._plain):
            try:
                self._git.convert(path)
            except GitError as error:
                if error.__cause__:  # git did not run to its end, which says nothing about this file
                    raise
                self._plain.remove(path)
                self._only_list(path, "git's filter or encoding for it fails")

    def _converted(self, paths: Iterable[str]) -> set[str]:
        command = ("check-attr", "-z", "--stdin", "filter", "working-tree-encoding")
        fields = entries(self._git.run(*command, stdin=ended(paths)))
        return {path for path, value in zip(fields[::3], fields[2::3], strict=True) if value != "unspecified"}

    def _only_list(self, path: str, cause: str, content: str = "") -> None:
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
            self._git.run("update-index", "-z", *options, stdin=ended(lines))
