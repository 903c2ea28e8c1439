"""What differs from a checkout's last commit, for hooks. Any failure of git is an OSError."""

from __future__ import annotations

import os
import re
import stat
import subprocess

from flybridge import stored_paths
from flybridge.repo import git_process
from flybridge.repo.checkout import first_line, git_folder_of, is_checkout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

PATIENCE_SECONDS = 10  # an agent waits for as long as its hook does
_STATUS = ("status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}
_OPERATION_FILES = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "SQUASH_MSG")
_MOST_PATHS = 200  # on one command line


class Listing:
    """What `git status` lists."""

    def __init__(self) -> None:
        self.head = ""  # the last commit, if there is one
        self.differing: set[str] = set()
        self.added: set[str] = set()  # the differing files that the last commit lacks
        self.staged: set[str] = set()  # the differing files that are fully staged, or in a conflict
        self.ignored: set[str] = set()  # a folder's path ends in `/`


def is_among(path: str, ignored: Collection[str]) -> bool:
    """True if the path, or a folder above it, is in `ignored`."""
    parts = path.split("/")
    return path in ignored or any("/".join(parts[:depth]) + "/" in ignored for depth in range(1, len(parts)))


def is_placeholder(file: str) -> bool:
    """True if an untracked file is only a mount point of a host's sandbox: a device, or empty and read-only."""
    try:
        facts = os.lstat(file)
    except OSError:
        return False
    is_read_only = facts.st_mode & 0o622 == 0o400
    return stat.S_ISCHR(facts.st_mode) or (stat.S_ISREG(facts.st_mode) and is_read_only and not facts.st_size)


class Status:
    def __init__(self, board: str, checkout: str) -> None:
        """Prepare to ask git about a checkout.

        A folder with no repository borrows the snapshots' git directory, and all of its files count as untracked.
        """
        self._checkout = checkout
        self._env = {"GIT_CEILING_DIRECTORIES": os.path.dirname(checkout)}
        if not is_checkout(checkout):
            directory = os.path.join(board, stored_paths.SNAPSHOTS, "git")
            self._env |= {"GIT_DIR": directory, "GIT_WORK_TREE": checkout, "GIT_INDEX_FILE": f"{directory}/no-index"}

    def of_all(self) -> Listing:
        return self._listing(self._ask(*_STATUS, "--branch", "--no-ahead-behind", "--ignored=matching"))

    def of_files(self, paths: Collection[str]) -> Listing:
        return self._listing(self._ask("--literal-pathspecs", *_STATUS, "--ignored", "--", *_pathspecs(paths)))

    def ignored_among(self, paths: Collection[str]) -> set[str]:
        """Return the paths that git ignores, or would ignore if they existed."""
        if not paths:
            return set()
        given = b"".join(os.fsencode(f"./{path}") + b"\0" for path in paths)
        listed = self._ask("check-ignore", "-z", "--stdin", stdin=given, ok=(0, 1))
        return {path.removeprefix("./") for path in listed}

    def tracked_below(self, folder: str) -> list[str]:
        return self._ask("--literal-pathspecs", "ls-files", "-z", "--", folder)

    def sizes_in_index(self, paths: Collection[str]) -> dict[str, str]:
        """Return `OBJECT:SIZE` by path: the object in the index, and the working file's size when it matched that."""
        listed = self._ask("--literal-pathspecs", "ls-files", "-z", "--stage", "--debug", "--", *_pathspecs(paths))
        entries = re.findall(r"(\w+) 0\t([^\0]+)\0[^\0]*?size: (\d+)", "\0".join(listed))
        return {path: f"{name}:{size}" for name, path, size in entries if size != "0"}

    def between(self, old: str, new: str) -> set[str]:
        """Return the files that differ between two commits. If one id is empty, return all files of the other."""
        if not (old and new):
            return set(self._ask("ls-tree", "-r", "-z", "--name-only", old or new))
        return set(self._ask("diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", old, new))

    def cause_of_move(self, old: str, new: str) -> str:
        """Return why HEAD moved from `old` to `new`, according to the reflog.

        The answer is "commits" for commits made here, "git" for a switch, a pull or the like, and "both" for a mix or
        if it is unknown. A reset counts as "both": it brings old lines back, and throws work away.
        """
        if not new:
            return "git"
        causes = set()
        for entry in self._ask("log", "-z", "--no-show-signature", "-g", "--format=%H %gs", "-n999", "HEAD", "--"):
            commit, _, step = entry.partition(" ")
            if commit == old:
                break
            if re.match(r"commit( \((amend|initial)\))?:", step):
                causes.add("commits")
            elif step == "reset: moving to HEAD":
                continue  # this is how a stash shows
            elif step.startswith(("commit", "reset")):
                causes.add("both")
            else:
                causes.add("git")
        else:
            if old:
                return "both"  # the reflog is off, or does not reach back that far
        if len(causes) == 1:
            return causes.pop()
        return "both"

    def stamps(self) -> tuple[str, str]:
        """Return two texts that show git activity, without running git.

        The first changes when a merge, a stash or the like begins or ends. The second changes when HEAD moves.
        """
        own = git_folder_of(self._checkout)
        files = [*(os.path.join(own, name) for name in _OPERATION_FILES), _stash_log(own)]
        return " ".join(map(_stamp, files)), _stamp(os.path.join(own, "logs", "HEAD"))

    def stashes(self) -> list[str]:
        """Return the start of the id of each stash, oldest first, without running git."""
        try:
            with open(_stash_log(git_folder_of(self._checkout)), "rb") as log:
                entries = [line.split() for line in log]
        except OSError:
            return []
        return [os.fsdecode(entry[1][:12]) for entry in entries if len(entry) > 1]

    def _listing(self, entries: list[str]) -> Listing:
        listing, untracked = Listing(), set[str]()
        for entry in entries:
            if entry.startswith("# branch.oid"):
                head = entry.rpartition(" ")[2]
                if head.isalnum():  # it is "(initial)" before the first commit
                    listing.head = head
            elif entry[0] == "!":
                listing.ignored.add(entry[2:])
            elif entry[0] == "?":
                if not (entry.endswith("/") or is_placeholder(os.path.join(self._checkout, entry[2:]))):
                    untracked.add(entry[2:])
            elif entry[0] in _FIELDS_BEFORE_PATH:
                path = entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1]
                listing.differing.add(path)
                if entry[0] == "u" or entry[3] == ".":
                    listing.staged.add(path)
                if entry[0] == "1" and "A" in entry[2:4]:
                    listing.added.add(path)
        listing.added |= untracked - listing.differing  # after `git rm --cached`, a file is listed twice
        listing.differing |= untracked
        return listing

    def _ask(self, *arguments: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> list[str]:
        try:
            done = git_process.run(self._checkout, arguments, self._env, stdin, timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise TimeoutError(f"git took over {PATIENCE_SECONDS} s in {self._checkout}") from error
        if done.returncode not in ok:
            raise OSError(f"git failed in {self._checkout}: {done.stderr.decode(errors='replace').strip()}")
        return [entry for entry in os.fsdecode(done.stdout).split("\0") if entry]


def _pathspecs(paths: Collection[str]) -> list[str]:
    """Return the paths for git's command line. If there are too many, return none, which asks git about all files."""
    if len(paths) > _MOST_PATHS:
        return []
    return sorted(paths)


def _stash_log(git_folder: str) -> str:
    """Return the file that lists the stashes, which all worktrees of a repository share."""
    try:
        common = os.path.join(git_folder, first_line(os.path.join(git_folder, "commondir")))
    except OSError:
        common = git_folder
    return os.path.join(common, "logs", "refs", "stash")


def _stamp(file: str) -> str:
    try:
        facts = os.stat(file)
    except OSError:
        return "-"
    return f"{facts.st_mtime_ns}:{facts.st_size}"
