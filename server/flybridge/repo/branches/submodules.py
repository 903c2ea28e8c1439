"""A worktree's submodules. Each is a clone in the worktree's own git folder, which git deletes with the worktree."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from flybridge.repo.branches import kept_files
from flybridge.repo.checkout import first_line, is_checkout, linked_git_dir
from flybridge.repo.git import entries, git

_GITLINK_MODE = "160000"


class Clone(NamedTuple):
    name: str
    git_dir: Path
    own_commits: set[str]  # commits and stashes that neither its remotes nor the main checkout's clone have


def paths_in(checkout: Path) -> list[str]:
    """Return the paths of the checkout's submodules, initialised or not."""
    staged = entries(git(checkout, "ls-files", "--stage", "-z"))
    return sorted({entry.partition("\t")[2] for entry in staged if entry.startswith(_GITLINK_MODE)})


def initialised(checkout: Path) -> Iterator[str]:
    """Yield the paths of the initialised submodules, nested ones included."""
    for path in paths_in(checkout):
        if is_checkout(checkout / path):
            yield path
            yield from (f"{path}/{inner}" for inner in initialised(checkout / path))


def moved(checkout: Path, before: str, after: str) -> dict[str, str]:
    """Return the new commit of each submodule that was added, or points to another commit, between two commits."""
    fields = entries(git(checkout, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", before, after))
    changes = zip(fields[1::2], (field.split() for field in fields[::2]), strict=True)
    return {path: commit for path, (_, mode, _, commit, _) in changes if mode == _GITLINK_MODE}


def registered(checkout: Path, commit: str) -> set[str]:
    """Return the paths that the commit's `.gitmodules` names."""
    found = git(checkout, "config", "-z", f"--blob={commit}:.gitmodules", "--get-regexp", r"\.path$", ok=(0, 1, 128))
    return {entry.partition("\n")[2] for entry in entries(found)}


def follow_index(checkout: Path, before: str, after: str) -> None:
    """Update each initialised submodule that differs between two commits to the commit that the index names."""
    differing = moved(checkout, before, after).keys() & moved(checkout, after, before).keys()
    if paths := [f":(literal){path}" for path in sorted(differing) if is_checkout(checkout / path)]:
        git(checkout, "submodule", "--quiet", "update", "--checkout", "--recursive", "--", *paths)


def clones(root: Path, worktree: Path) -> list[Clone]:
    """Return the submodule clones in the worktree's git folder, including those of removed or deinitialised ones."""
    if not (git_dir := _git_dir_of(root, worktree)):
        return []
    found = []
    for clone in _git_dirs_under(git_dir / "modules"):
        way = clone.relative_to(git_dir)
        name = way.as_posix().removeprefix("modules/").replace("/modules/", "/")
        found.append(Clone(name, clone, _own_commits(clone, _git_dir_in(root) / way)))
    return found


def embedded(root: Path, worktree: Path) -> list[Clone]:
    """Return the submodules whose `.git` is a folder in the worktree itself, as after `git init` or `git clone`."""
    if not is_checkout(worktree):
        return []
    paths = (path for path in initialised(worktree) if (worktree / path / ".git").is_dir())
    return [
        Clone(path, worktree / path / ".git", _own_commits(worktree / path / ".git", _git_dir_in(root / path)))
        for path in paths
    ]


def keep(worktree: Path, clone: Clone) -> None:
    """Copy the clone to the kept folder, as a repository with no files checked out."""
    # After a move, git could not read the worktree if this process were killed before removing the worktree.
    copy = kept_files.free_place(worktree, f"{clone.name}/.git")
    shutil.copytree(clone.git_dir, copy, symlinks=True)
    git(copy.parent.parent, "config", "--file", str(copy / "config"), "--unset", "core.worktree", ok=(0, 5))


def _git_dir_in(checkout: Path) -> Path:
    return Path(linked_git_dir(checkout) or checkout / ".git")


def _git_dir_of(root: Path, worktree: Path) -> Path | None:
    """Return the worktree's git folder, which is still there if the worktree was deleted by hand."""
    if git_dir := linked_git_dir(worktree):
        return Path(git_dir)
    common = root / git(root, "rev-parse", "--git-common-dir").removesuffix("\n")
    links = common.glob("worktrees/*/gitdir")
    return next((link.parent for link in links if (link.parent / first_line(link)).resolve().parent == worktree), None)


def _git_dirs_under(modules: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(modules):
        if "HEAD" in files and "objects" in inner:
            yield Path(folder)
            inner[:] = [name for name in inner if name == "modules"]


def _own_commits(git_dir: Path, counterpart: Path) -> set[str]:
    """Return the commits of the clone at `git_dir` that neither its remotes nor the clone `counterpart` have."""
    commits = _in_clone(git_dir, "rev-list", "--all", "--reflog", "--not", "--remotes").split()
    if not commits or not (counterpart / "HEAD").exists():
        return set(commits)
    answers = _in_clone(counterpart, "cat-file", "--batch-check", stdin="\n".join(commits).encode() + b"\n")
    return {answer.split()[0] for answer in answers.splitlines() if answer.endswith(" missing")}


def _in_clone(git_dir: Path, *arguments: str, stdin: bytes = b"") -> str:
    """Run git in a clone's git folder. A work tree is given because the one in the clone's settings may be gone."""
    return git(git_dir, "--git-dir=.", "--work-tree=.", *arguments, stdin=stdin)
