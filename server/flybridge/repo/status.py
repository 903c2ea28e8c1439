"""What differs from a checkout's last commit, for hooks. Any failure of git is an OSError."""

import os

from flybridge.repo import git_process
from flybridge.repo.checkout import is_checkout

_SECONDS = 20  # an agent waits for as long as its hook does
_STATUS = ("status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Status:
    def __init__(self, board: str, checkout: str) -> None:
        """A folder with no repository borrows the snapshots' git directory, and all of its files are untracked."""
        self._checkout = checkout
        self._env = {"GIT_CEILING_DIRECTORIES": os.path.dirname(checkout)}
        if not is_checkout(checkout):
            directory = os.path.join(board, "snapshots", "git")
            self._env |= {"GIT_DIR": directory, "GIT_WORK_TREE": checkout, "GIT_INDEX_FILE": f"{directory}/no-index"}

    def whole(self) -> tuple[str, set[str], set[str]]:
        """The last commit, if any; the paths that differ from it; and the ignored ones, a folder's ending in `/`."""
        entries = self._ask(*_STATUS, "--branch", "--no-ahead-behind", "--ignored=matching")
        head = next(entry.rpartition(" ")[2] for entry in entries if entry.startswith("# branch.oid"))
        listed = (entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1] for entry in entries if entry[0] not in "#!")
        ignored = {entry[2:] for entry in entries if entry[0] == "!"}
        return head if head.isalnum() else "", {path for path in listed if not path.endswith("/")}, ignored

    def of_file(self, path: str, *, exactly: bool) -> str:
        """One of "ignored", "changed" and "same". Unless `exactly`, a file that is not there counts as deleted."""
        if not os.path.lexists(os.path.join(self._checkout, path)):
            ignored = git_process.run(self._checkout, ["check-ignore", "-q", f"./{path}"], self._env, timeout=_SECONDS)
            if ignored.returncode != 1 or not exactly:
                return "changed" if ignored.returncode == 1 else "ignored"
        entries = self._ask("--literal-pathspecs", *_STATUS, "--ignored", "--", path)
        return "same" if not entries else "ignored" if entries[0][0] == "!" else "changed"

    def between(self, old: str, new: str) -> set[str]:
        """The files that differ between two commits, of which one may be none."""
        if not (old and new):
            return set(self._ask("ls-tree", "-r", "-z", "--name-only", old or new))
        return set(self._ask("diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", old, new))

    def cause_of_move(self, old: str, new: str, since: float) -> str:
        """One of "commits", made here since then; "git", as in a switch or a pull; or "both", as in a rebase."""
        if not new:
            return "git"
        span = f"{old}...{new}" if old else new
        listed = self._ask(
            "log", "-z", "--no-show-signature", "--format=%m %at %ct", "--left-right", "-n999", span, "--"
        )
        commits = [(side == ">", int(written), int(made)) for side, written, made in map(str.split, listed)]
        if all(is_new and written >= int(since) for is_new, written, _ in commits):
            steps = self._ask(
                "log", "-z", "--no-show-signature", "-g", "--format=%gs", f"-n{len(commits)}", "HEAD", "--"
            )
            return "both" if any(step.startswith("pull") for step in steps) else "commits"  # dates are others' word
        return "both" if any(is_new and made >= int(since) for is_new, _, made in commits) else "git"

    def _ask(self, *arguments: str) -> list[str]:
        done = git_process.run(self._checkout, arguments, self._env, timeout=_SECONDS)
        if done.returncode:
            raise OSError(f"git failed in {self._checkout}: {done.stderr.decode(errors='replace').strip()}")
        return [entry for entry in os.fsdecode(done.stdout).split("\0") if entry]
