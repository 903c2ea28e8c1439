"""A trial merge: the main checkout's last commit, merged into a task's worktree and not committed.

It is noted in the worktree's git folder before it begins, so that the next merge can tidy up after one that was killed.
"""

import json
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import system
from flybridge.model.errors import GitError
from flybridge.repo.branches import submodules
from flybridge.repo.branches.kept_files import numbered
from flybridge.repo.branches.queries import commit_of, conflicts, current_branch, exists, is_ahead
from flybridge.repo.branches.worktrees import Worktree
from flybridge.repo.checkout import linked_git_dir
from flybridge.repo.git import git
from flybridge.repo.repository import opened

_MARKER = re.compile(r"(?m)^(?:[<>|]{7,} [^\r\n]*|={7})(?=\r?$)")
_OPTIONS = ("--no-commit", "--no-ff", "--strategy=ort", "--no-autostash", "--no-verify-signatures")


class Trial(NamedTuple):
    hand_in: str  # identifies the submission that was tried, since the owner may hand the task in again
    work: str  # the last commit of the task's branch
    onto: str  # the last commit of the main checkout's branch
    into: str  # the name of the main checkout's branch
    tree: str = ""  # the result, with any conflict markers
    conflicts: tuple[str, ...] = ()
    account: str = ""  # git's messages about the conflicts
    is_landing: bool = False  # the trial has passed, so git may have begun the real merge in the main checkout


def begin(worktree: Worktree, hand_in: str) -> Trial:
    """Merge the main checkout's last commit into the worktree without committing, and return the record of the trial.

    All of the task's work must be committed first.
    """
    with opened(worktree.root) as main, opened(worktree.path) as repo:
        trial = _note(worktree, Trial(hand_in, commit_of(repo, "HEAD"), commit_of(main, "HEAD"), current_branch(main)))
        output = ""
        if is_ahead(repo, trial.onto):
            settings = [f"branch.{worktree.branch}.mergeOptions=", "rerere.enabled=false"]
            output = repo.git(c=settings).merge(*_OPTIONS, trial.onto, with_exceptions=False)
            if not exists(repo, "MERGE_HEAD"):
                raise GitError(f"Git would not merge {trial.into} in {worktree.path}. `git merge` there says why.")
            submodules.follow_index(worktree.path, trial.work, trial.onto)
        conflicting = tuple(conflicts(repo))
    account = "\n".join(line for line in output.split("\n") if line.startswith(("CONFLICT", "warning")))
    account = account.replace(trial.onto, trial.into).encode(errors="replace").decode()
    return _note(worktree, trial._replace(tree=_present_tree(worktree), conflicts=conflicting, account=account))


def note_landing(worktree: Worktree, trial: Trial) -> None:
    """Record that the real merge is starting, so that `main_merge.tidy_up` can clean up if this process is killed."""
    _note(worktree, trial._replace(is_landing=True))


def last(worktree: Worktree) -> Trial | None:
    """Return the record of the worktree's last trial merge, or None if there is none."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        if file := _file(worktree):
            return Trial(**json.loads(file.read_bytes()))
    return None


def forget(worktree: Worktree) -> None:
    if file := _file(worktree):
        file.unlink(missing_ok=True)


def is_current(worktree: Worktree, trial: Trial) -> bool:
    """True if neither branch has changed since the trial, so that merging now would give the result that was tried."""
    with opened(worktree.root) as main:
        now = commit_of(main, f"refs/heads/{worktree.branch}"), commit_of(main, "HEAD"), current_branch(main)
    return now == (trial.work, trial.onto, trial.into)


def tree_of_main(worktree: Worktree, trial: Trial) -> str:
    return git(worktree.root, "rev-parse", f"{trial.onto}^{{tree}}").strip()


def take_back(worktree: Worktree, trial: Trial) -> Path | None:
    """Undo the trial merge in the worktree. Returns the path of a patch with any edits made meanwhile, or None.

    Those edits are saved because a file that a check left behind cannot be told from somebody's work.
    """
    with opened(worktree.path) as repo:
        if commit_of(repo, "HEAD") != trial.work:
            return None  # somebody has committed in the worktree since, so it is not ours to reset
        present, before = _present_tree(worktree), commit_of(repo, "HEAD^{tree}")
        patch = None
        if present not in (trial.tree, before):
            patch = _set_aside(worktree, trial.tree or before, present)
        repo.git.reset(hard=True, quiet=True)
        repo.git.clean(force=True, d=True, quiet=True)
    submodules.follow_index(worktree.path, trial.work, trial.onto)
    return patch


def unresolved(worktree: Worktree) -> list[str]:
    """Return the files that conflicted and still have a conflict marker.

    A line that looks like a marker does not count if either side of the merge already had it.
    """
    trial = last(worktree)
    with opened(worktree.path) as repo:
        paths = set(conflicts(repo))
    sides = "HEAD", "MERGE_HEAD"
    if trial and trial.conflicts:
        paths.update(trial.conflicts)
        sides = trial.work, trial.onto
    return sorted(path for path in paths if _has_new_marker(worktree, path, sides))


def _has_new_marker(worktree: Worktree, path: str, sides: tuple[str, str]) -> bool:
    try:
        markers = set(_MARKER.findall((worktree.path / path).read_bytes().decode(errors="surrogateescape")))
    except OSError:
        return False  # resolved by deleting it
    for side in sides:
        markers -= set(_MARKER.findall(git(worktree.path, "cat-file", "blob", f"{side}:{path}", ok=(0, 128))))
    return bool(markers)


def _present_tree(worktree: Worktree) -> str:
    """Write the worktree's files, as they are now, to a git tree, and return its id.

    It works on a copy of the index, so that the real one still shows its conflicts to an agent that asks git.
    """
    index = git(worktree.path, "rev-parse", "--git-path", "index").removesuffix("\n")
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": shutil.copy2(worktree.path / index, os.path.join(scratch, "index"))}
        git(worktree.path, "-c", "core.safecrlf=false", "add", "--all", env=env)
        return git(worktree.path, "write-tree", env=env).strip()


def _set_aside(worktree: Worktree, before: str, after: str) -> Path:
    """Save the diff between two trees as a patch file beside the worktree, and return the file's path."""
    files = (Path(f"{name}.patch") for name in numbered(f"{worktree.path}.set-aside"))
    file = next(file for file in files if not file.exists())
    file.write_bytes(git(worktree.path, "diff-tree", "-p", "--binary", before, after).encode(errors="surrogateescape"))
    return file


def _note(worktree: Worktree, trial: Trial) -> Trial:
    if not (file := _file(worktree)):
        raise GitError(f"{worktree.path} is a repository of its own, not a worktree. Merge its work with git.")
    file.with_suffix(".tmp").write_text(json.dumps(trial._asdict()), encoding="utf-8")
    system.replace(file.with_suffix(".tmp"), file)
    return trial


def _file(worktree: Worktree) -> Path | None:
    if folder := linked_git_dir(worktree.path):
        return Path(folder, "flybridge-trial.json")
    return None
