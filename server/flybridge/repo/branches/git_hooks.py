"""The person's git hooks. If they are stored among the project's files, a worktree may lack them or change them."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from flybridge.repo.branches.file_kinds import is_copy
from flybridge.repo.git import entries, git, nul_terminated

# The hooks that git runs for a commit or a merge.
_NAMES = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit", "post-merge"),
    *("reference-transaction", "post-index-change"),
)
# Hook managers read their settings from the checkout. Each is known by a text in the hooks that it installs.
_MANAGERS = {
    b"pre-commit-config": (".pre-commit-config.yaml",),
    b"lefthook": ("lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml", "lefthook.toml"),
}


def folder_of(root: Path) -> Path:
    """Return the folder whose hooks git runs in the main checkout."""
    return Path(os.path.normpath(root / git(root, "rev-parse", "--git-path", "hooks").removesuffix("\n")))


def copy_ignored(root: Path, worktree: Path) -> None:
    """Copy git-ignored hooks, such as husky's `.husky/_`, into a worktree, so that they run for the agent's commits."""
    setting = git(root, "config", "--path", "core.hooksPath", ok=(0, 1)).removesuffix("\n")
    if not setting or os.path.isabs(setting) or root not in Path(os.path.normpath(root / setting)).parents:
        return
    ignored = git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", f":(literal){setting}")
    copied = []
    for name in entries(ignored):
        copy = worktree / name
        if not os.path.lexists(copy) and copy.resolve().is_relative_to(worktree.resolve()):
            with suppress(OSError):  # the merge runs the main checkout's hooks in any case
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(root / name, copy)
                copied.append(name)
    # The rule that ignores them may not be committed, and then the copies would look like the task's work.
    ignored = git(worktree, "check-ignore", "-z", "--stdin", stdin=nul_terminated(copied), ok=(0, 1))
    for name in set(copied) - set(entries(ignored)):
        (worktree / name).unlink()


def changed_in(root: Path, worktree: Path) -> list[str]:
    """Return the hook files that the worktree has changed, and that differ from the main checkout's."""
    if not (paths := [f":(literal){name}" for name in _files_in_project(root)]):
        return []
    # An unfinished merge in the worktree brings in the person's own changes to the hooks, which must not count.
    base = git(worktree, "rev-parse", "--quiet", "--verify", "MERGE_HEAD", ok=(0, 1)).strip()
    base = base or git(worktree, "merge-base", "HEAD", git(root, "rev-parse", "HEAD").strip(), ok=(0, 1)).strip()
    changed = git(worktree, "diff", "--name-only", "-z", "--no-renames", base or "HEAD", "--", *paths)
    added = git(worktree, "ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
    return sorted(name for name in set(entries(changed + added)) if not _is_same(worktree / name, root / name))


def _files_in_project(root: Path) -> list[str]:
    """Return the paths in the main checkout that decide what its hooks do, whether or not a file is there."""
    folder = folder_of(root)
    hooks = [folder / name for name in _NAMES]
    files = {*hooks, *(Path(os.path.realpath(hook)) for hook in hooks)}
    if folder.name == "_":  # each of husky's hooks calls the file of the same name in the folder above
        files |= {folder.parent / name for name in _NAMES}
    for hook in hooks:
        with suppress(OSError):
            text = hook.read_bytes()
            files |= {root / name for sign, names in _MANAGERS.items() if sign in text for name in names}
    inside = (file.relative_to(root) for file in files if root in file.parents)
    return sorted(path.as_posix() for path in inside if path.parts[0] != ".git")


def _is_same(file: Path, original: Path) -> bool:
    if file.is_symlink() and original.is_symlink():
        return file.readlink() == original.readlink()
    if not os.path.lexists(file):
        return not os.path.lexists(original)
    return is_copy(file, original) and os.access(file, os.X_OK) == os.access(original, os.X_OK)
