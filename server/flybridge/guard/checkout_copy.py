"""A checkout's uncommitted files as records, on which commands can be rehearsed. Git is only ever asked questions.

A version of a file is named `NO_FILE`, `ON_DISK` for what the working tree holds now, or else "MODE OBJECT".
"""

import os
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from flybridge.repo import git_process
from flybridge.repo.status import PATIENCE_SECONDS, is_placeholder

NO_FILE, ON_DISK = "", "on disk"
Verb = Literal["discard", "stash", "delete"]
_STATUS = ("status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
_MOST_PATHS = 200  # on one command line


@dataclass(eq=False)
class ChangedFile:
    """A file with uncommitted changes. `head`, `index` and `work` are its versions after the steps so far."""

    path: str
    committed: str  # before the command
    present: str
    head: str
    index: str
    work: str
    is_in_conflict: bool = False
    has_moved: bool = False  # a step gave it another name, so no later one reaches its lines
    is_named: bool = False  # a step that changed it has its very path as an argument
    verb: Verb = "discard"  # what the last step that changed it does

    def __post_init__(self) -> None:
        self.was_in_index = bool(self.index)

    @property
    def is_tracked(self) -> bool:
        return bool(self.head or self.index)

    @property
    def loses_lines(self) -> bool:
        """True if what it holds now would end up neither in the working tree nor in a commit."""
        return self.present != self.work and not (self.is_committed or self.has_moved)

    @property
    def is_committed(self) -> bool:
        return self.head == self.present != self.committed

    def replace(self, version: str, verb: Verb, named: Collection[str] = ()) -> None:
        """Put another version into the working tree. `named` are the paths that the step has as arguments."""
        if version != self.work:
            self.work, self.verb, self.is_named = version, verb, self.path in named


@dataclass(eq=False)
class Stash:
    """An entry of the stash: one that git has, or one that the command itself makes."""

    commit: str = ""
    held: dict[ChangedFile, str] = field(default_factory=dict)  # the working versions that the command put aside
    ignored: list[str] = field(default_factory=list)  # the ignored files and folders that went with them


class CheckoutCopy:
    def __init__(self, top: str) -> None:
        self.top = top
        self.files = {file.path: file for file in self._changed_files(top, [])}
        self.dropped_stashes: list[str] = []  # their commits
        self.applied_stashes: set[str] = set()
        self.stashed_away: list[str] = []  # ignored files and folders
        self._stashes: list[Stash] | None = None

    @property
    def stashes(self) -> list[Stash]:
        """Return the stash's entries, newest first. Steps change this list."""
        if self._stashes is None:
            self._stashes = [Stash(commit) for commit in ask(self.top, "stash", "list", "--format=%H").split()]
        return self._stashes

    def matching(self, folder: str, pathspecs: Sequence[str]) -> list[ChangedFile]:
        """Return the changed files that git matches with these pathspecs in that folder. With none, return all."""
        if not (pathspecs and self.files):
            return list(self.files.values())
        paths = {file.path for file in self._changed_files(folder, pathspecs)}
        return [file for path, file in self.files.items() if path in paths]

    def knows_all(self, folder: str, pathspecs: Sequence[str], commit: str = "") -> bool:
        """True if each pathspec matches a file of the index or of that commit. Otherwise git does nothing at all."""
        options = ["--error-unmatch", "--cached"]
        if commit:
            options.append(f"--with-tree={commit}")
        if any(file.index and not file.was_in_index for file in self.files.values()):
            options += ["--others", "--exclude-standard"]  # an earlier step may have added them
        return bool(ask(folder, "ls-files", *options, "--", *pathspecs))

    def commit_named(self, name: str) -> str:
        """Return the commit that a name stands for, or "" if there is none."""
        if "\0" in name:
            return ""
        if name == "-":
            name = "@{-1}"
        return ask(self.top, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()

    def versions_in(self, name: str) -> dict[str, str]:
        """Return each changed file's version in a commit. HEAD stands in for one that has yet to be fetched or made."""
        if name != "HEAD" and (commit := self.commit_named(name)):
            return dict.fromkeys(self.files, NO_FILE) | self.tree_of(commit, self.files)
        return {path: file.head for path, file in self.files.items()}

    def tree_of(self, commit: str, paths: Collection[str]) -> dict[str, str]:
        """Return the versions of those of these files that a commit has."""
        wanted = list(paths) if len(paths) <= _MOST_PATHS else []
        versions = {}
        for entry in ask(self.top, "--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *wanted).split("\0"):
            facts, _, path = entry.partition("\t")
            if path in paths:
                mode, _, name = facts.split()
                versions[path] = f"{mode} {name}"
        return versions

    def has_git_file(self, *names: str) -> bool:
        """True if the checkout's git folder has one of these files, such as MERGE_HEAD."""
        folder = ask(self.top, "rev-parse", "--absolute-git-dir").removesuffix("\n")
        return any(os.path.exists(os.path.join(folder, name)) for name in names)

    def path_of(self, file: str) -> str:
        """Return the path in the checkout of a file whose folder is a real path."""
        return os.path.relpath(file, self.top).replace(os.sep, "/")

    def _changed_files(self, folder: str, pathspecs: Sequence[str]) -> list[ChangedFile]:
        files: dict[str, ChangedFile] = {}
        for entry in ask(folder, *_STATUS, "--", *pathspecs).split("\0"):
            if entry.startswith("1 "):
                file = _ordinary(entry)
            elif entry.startswith("u "):
                file = _in_conflict(entry)
            elif entry.startswith("? ") and not is_placeholder(os.path.join(self.top, entry[2:])):
                head = files[entry[2:]].head if entry[2:] in files else NO_FILE  # it has one after `git rm --cached`
                file = ChangedFile(entry[2:], head, ON_DISK, head, NO_FILE, ON_DISK)
            else:
                continue
            files[file.path] = file
        return list(files.values())


def _ordinary(entry: str) -> ChangedFile:
    _, states, _, head_mode, index_mode, work_mode, head_object, index_object, path = entry.split(" ", 8)
    head, index = _version(head_mode, head_object), _version(index_mode, index_object)
    work = ON_DISK if int(work_mode) else NO_FILE
    if states[1] == ".":
        index = work
    elif states[1] == "A":  # after `git add -N`, the index has an empty file
        index = f"{work_mode} {index_object}"
    return ChangedFile(path, head, work, head, index, work)


def _in_conflict(entry: str) -> ChangedFile:
    _, _, _, _, our_mode, _, work_mode, _, our_object, _, path = entry.split(" ", 10)
    head = _version(our_mode, our_object)
    work = ON_DISK if int(work_mode) else NO_FILE
    return ChangedFile(path, head, work, head, head, work, is_in_conflict=True)


def _version(mode: str, name: str) -> str:
    return f"{mode} {name}" if int(mode) else NO_FILE


def ask(folder: str, *arguments: str) -> str:
    """Return git's answer, or "" if git refuses the question, as it would then refuse the command."""
    return os.fsdecode(ask_for_bytes(folder, arguments))


def ask_for_bytes(folder: str, arguments: Sequence[str], stdin: bytes = b"") -> bytes:
    try:
        done = git_process.run(folder, arguments, {"LC_ALL": "C"}, stdin, PATIENCE_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise TimeoutError(f"git took over {PATIENCE_SECONDS} s in {folder}, so a command ran unguarded.") from error
    return b"" if done.returncode else done.stdout
