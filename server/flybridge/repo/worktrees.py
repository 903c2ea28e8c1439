"""The worktrees of isolated tasks. Nothing here loses work: it is committed, or the step is refused.

Commits and merges go through `Repo.git`, since `Repo.index` neither signs nor runs all the person's hooks.
So do questions about branches: GitPython's own reader fails on reftables and on names that are not UTF-8.
"""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flybridge.model.errors import ConflictError, GitError
from flybridge.model.wording import listing, one_line
from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import entries, git
from flybridge.repo.repository import opened

if TYPE_CHECKING:
    from flybridge.repo.gitpython import Repo

# Of the person's `mergeOptions`, those that shape the commit. The others could leave it, or some of the work, out.
_HARMLESS_OPTIONS = ("--no-ff", "--log", "--signoff", "-S", "--gpg-sign", "--no-gpg-sign", "--verify-signatures")
_OTHER_MESSAGE = "If a hook objects to the message, give one with `flybridge merge ID -m MESSAGE`."


class Worktree(NamedTuple):
    root: Path  # the main checkout
    path: Path
    branch: str


def has_commit(checkout: Path) -> bool:
    if not is_checkout(checkout):
        return False
    with opened(checkout) as repo:
        return _exists(repo, "HEAD")


def listed(checkout: Path) -> list[Path]:
    """On plain git, because snapshots ask too."""
    if not is_checkout(checkout):
        return []
    lines = git(checkout, "worktree", "list", "--porcelain").split("\n")
    return [Path(line.removeprefix("worktree ")).resolve() for line in lines if line.startswith("worktree ")]


def create(root: Path, path: Path, branch: str) -> Worktree:
    """From the main checkout's last commit. Names that are taken get a number."""
    with opened(root) as main:
        taken = listed(root)
        paths = (Path(name) for name in _numbered(str(path)))
        path = next(path for path in paths if not path.exists() and path not in taken)
        branch = _free_branch(main, branch)
        try:
            main.git.worktree("add", "--quiet", "-b", branch, path, "HEAD")
        except GitError as error:
            hook_failed = is_checkout(path)  # after any other failure, git removes the worktree itself
            if hook_failed:
                main.git.worktree("remove", "--force", path)
            if _exists(main, f"refs/heads/{branch}"):
                main.git.branch(branch, D=True)
            if hook_failed:
                raise GitError(f"The repository's post-checkout hook failed, and must be mended. {error}") from error
            raise
    return Worktree(root, path, branch)


def fork_of(worktree: Path, other: Path) -> str:
    """The tree of the last commit that two checkouts have in common, or else of the worktree's own last."""
    commit = git(worktree, "merge-base", "HEAD", git(other, "rev-parse", "HEAD").strip(), ok=(0, 1)).strip()
    return git(worktree, "rev-parse", f"{commit or 'HEAD'}^{{tree}}").strip()


def changed_from(checkout: Path, tree: str) -> set[str]:
    """Committed or not. `git diff` would say so in one call, but it locks the person's index."""
    committed = git(checkout, "diff-tree", "-r", "--name-only", "-z", tree, "HEAD", "--")
    status = git(checkout, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return {*entries(committed), *(entry[3:] for entry in entries(status))}


def reveal_edits(worktree: Worktree) -> None:
    """Git neither commits an edit to a file that it was told to overlook, nor minds deleting it."""
    if not is_checkout(worktree.path):
        return
    files = [(entry[0], entry[2:]) for entry in entries(git(worktree.path, "ls-files", "-v", "-z"))]
    assumed = [name for tag, name in files if tag.islower()]
    skipped = [name for tag, name in files if tag in "Ss" and (worktree.path / name).exists()]
    for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if paths:
            listed_paths = b"".join(os.fsencode(path) + b"\0" for path in paths)
            git(worktree.path, "update-index", option, "-z", "--stdin", stdin=listed_paths)


def uncommitted(worktree: Worktree) -> list[str]:
    if not is_checkout(worktree.path):
        return []
    with opened(worktree.path) as repo:
        return _uncommitted(repo)


def has_work(worktree: Worktree) -> bool:
    """Whether its folder holds anything that the main checkout's branch lacks."""
    if not is_checkout(worktree.path):
        return False
    with opened(worktree.path) as repo, opened(worktree.root) as main:
        return bool(_uncommitted(repo)) or _is_ahead(main, repo.git.rev_parse("HEAD"))


def holds(worktree: Worktree, patch: bytes, added: Collection[str]) -> bool:
    """Whether the task's branch or the main checkout's has that patch and those new files committed."""
    root, _, branch = worktree
    for reference in (f"refs/heads/{branch}", "HEAD"):
        with tempfile.TemporaryDirectory() as scratch, suppress(GitError):
            env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
            git(root, "read-tree", reference, env=env)
            if patch:
                git(root, "apply", "--cached", "--reverse", "--check", "--whitespace=nowarn", env=env, stdin=patch)
            if not added or set(added) <= set(entries(git(root, "ls-files", "-z", env=env))):
                return True
    return False


def is_unmerged(worktree: Worktree) -> bool:
    with opened(worktree.root) as main:
        return _is_ahead(main, f"refs/heads/{worktree.branch}")


def merge(worktree: Worktree, message: str, *, verbatim: bool = False) -> None:
    """Returns only once the main checkout's branch is seen to hold the task's."""
    root, path, branch = worktree
    with opened(root) as main:
        if _exists(main, "MERGE_HEAD") or _conflicts(main):
            raise ConflictError(f"A merge is in progress in {root}. Finish or abort it, then merge again.")
        if not _current_branch(main):
            raise ConflictError(f"{root} is on no branch, so the work could get lost. Switch to one, then merge again.")
        if _current_branch(main) == branch:
            raise ConflictError(f"{root} is on {branch} itself. Switch to the branch that it goes into.")
        if is_checkout(path):
            with opened(path) as repo:
                if conflicts := _conflicts(repo):
                    raise ConflictError(
                        f"{path} has unresolved conflicts in {names(conflicts)}. Resolve them, then merge again."
                    )
                _commit_work(repo, worktree, message)
        if _is_ahead(main, f"refs/heads/{branch}"):
            _merge_branch(main, worktree, message if verbatim else f"Merge {message}")
        if _is_ahead(main, f"refs/heads/{branch}"):
            raise ConflictError(
                f"Git reported no fault, but {branch} is not in {_current_branch(main)}. Nothing is lost. "
                f"Run `git merge {branch}` in {root}, then merge again."
            )
        with suppress(GitError):  # the merge stands, even if git will not remove the worktree
            _remove(main, worktree)
            main.delete_head(branch)


def discard(worktree: Worktree) -> str | None:
    """Returns the branch on which the work is kept, unless the person has deleted it."""
    root, path, branch = worktree
    if is_checkout(path):
        with opened(path) as repo:
            _commit_work(repo, worktree, "Discarded work", verify=False)
    with opened(root) as main:
        _remove(main, worktree)
        if not _exists(main, branch):
            return None
        return main.branch(branch).rename(_free_branch(main, f"{branch}-discarded")).name


def names(paths: list[str]) -> str:
    return listing(one_line(path.encode(errors="replace").decode(), 100) for path in paths)


def _merge_branch(main: "Repo", worktree: Worktree, message: str) -> None:
    root, path, branch = worktree
    setting = f"branch.{_current_branch(main)}.mergeOptions"
    options = [option for option in _setting(main, setting).split() if option.startswith(_HARMLESS_OPTIONS)]
    if _setting(main, "merge.ff") == "only":
        options.insert(0, "--ff")
    options += ["--strategy=ort", "--no-edit", "--no-autostash", "--no-overwrite-ignore"]
    try:
        main.git(c=f"{setting}=").merge(*options, f"refs/heads/{branch}", message=message)
    except GitError as error:
        cause = str(error)
        if conflicts := _conflicts(main):
            other, place = (_current_branch(main), path) if is_checkout(path) else (branch, root)
            cause = (
                f"it conflicts in {names(conflicts)}. Run `git merge {other}` in {place}, "
                "resolve and commit there, then merge again."
            )
        elif not _exists(main, "MERGE_HEAD") and (in_the_way := _in_the_way(main, branch)):
            cause = f"you have uncommitted changes to {names(in_the_way)}. Commit or stash them, then merge again."
        elif _exists(main, "MERGE_HEAD"):
            cause = f"the commit was refused. {error} {_OTHER_MESSAGE}"
        if _exists(main, "MERGE_HEAD"):
            main.git.merge(abort=True)
        raise ConflictError(f"{branch} was not merged, and nothing is lost: {cause}") from error


def _in_the_way(main: "Repo", branch: str) -> list[str]:
    dirty = tuple(_uncommitted(main))
    incoming = entries(main.git.diff(f"HEAD...refs/heads/{branch}", name_only=True, z=True, no_renames=True))
    return [path for path in incoming if path.startswith(dirty)]


def _commit_work(repo: "Repo", worktree: Worktree, message: str, *, verify: bool = True) -> None:
    _return_to_branch(repo, worktree)
    if _uncommitted(repo):
        repo.git.add(all=True)
        _refuse_work_in_submodules(repo, worktree.path)
        try:
            repo.git.commit(message=message, quiet=True, no_verify=not verify)
        except GitError as error:
            advice = f" {_OTHER_MESSAGE}" if verify else ""
            raise GitError(f"The work was not committed, and nothing is lost: {error}{advice}") from error


def _refuse_work_in_submodules(repo: "Repo", path: Path) -> None:
    """It is all that is left unstaged after `git add --all`, and no commit here would hold it."""
    if submodules := entries(repo.git.diff(name_only=True, z=True, ignore_submodules="none")):
        raise ConflictError(f"{path} has unsaved work in the submodule {names(submodules)}. Commit and push it first.")


def _return_to_branch(repo: "Repo", worktree: Worktree) -> None:
    """An agent may have gone on to a branch of its own, or to none."""
    _, path, branch = worktree
    if _current_branch(repo) == branch:
        return
    if _is_ahead(repo, f"refs/heads/{branch}"):
        raise ConflictError(
            f"{path} has left {branch}, which has other commits. Bring the work onto that branch first."
        )
    # Not `git switch`, which fails with the person's post-checkout hook although no file changes.
    repo.git.branch(branch, "HEAD", force=True)
    repo.git.symbolic_ref("HEAD", f"refs/heads/{branch}")


def _remove(main: "Repo", worktree: Worktree) -> None:
    if worktree.path in listed(worktree.root):
        main.git.worktree("remove", worktree.path)


def _uncommitted(repo: "Repo") -> list[str]:
    status = repo.git.status(
        porcelain=True, z=True, no_renames=True, untracked_files="normal", ignore_submodules="none"
    )
    return [entry[3:] for entry in entries(status)]


def _exists(repo: "Repo", reference: str) -> bool:
    return bool(repo.git.rev_parse("--end-of-options", reference, quiet=True, verify=True, with_exceptions=False))


def _is_ahead(repo: "Repo", reference: str) -> bool:
    """Whether it has a commit that HEAD lacks."""
    return _exists(repo, reference) and bool(repo.git.rev_list(f"HEAD..{reference}", "--", max_count=1))


def _setting(repo: "Repo", name: str) -> str:
    return str(repo.git.config(name, with_exceptions=False))


def _current_branch(repo: "Repo") -> str:
    return str(repo.git.branch(show_current=True))


def _conflicts(repo: "Repo") -> list[str]:
    stages = entries(repo.git.ls_files(unmerged=True, z=True))
    return sorted({stage.partition("\t")[2] for stage in stages})


def _free_branch(main: "Repo", name: str) -> str:
    return next(name for name in _numbered(name) if not _exists(main, f"refs/heads/{name}"))


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))
