"""A worktree's leftovers: what no commit holds, such as ignored files, inner repositories and submodules' commits.

Files are moved by renaming, one at a time, so each is whole in one place whenever the process is killed.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import system
from flybridge.model.errors import GitError
from flybridge.repo.branches import file_kinds, kept_files, submodules
from flybridge.repo.branches.file_kinds import Kind
from flybridge.repo.checkout import is_checkout, linked_git_dir
from flybridge.repo.git import entries, git

_MADE_FILE = "flybridge-made.json"


class Leftovers(NamedTuple):
    folder: Path  # where they are kept once the worktree is removed
    work: list[str]  # files and repositories that somebody may have written by hand
    histories: list[str]  # submodules with commits or stashes of their own
    has_more: bool  # whether the folder gets anything else, such as build output


def survey(root: Path, worktree: Path) -> Leftovers:
    """Return what removing the worktree would keep. Nothing is changed."""
    with _as_git_error(worktree):
        kinds = _kinds(root, worktree)
        embedded = submodules.embedded(root, worktree)
        histories = [clone.name for clone in (*submodules.clones(root, worktree), *embedded) if clone.own_commits]
    folder = kept_files.folder_of(worktree)
    work = [name for name, kind in kinds.items() if kind is Kind.WORK]
    return Leftovers(folder, work, histories, Kind.OUTPUT in kinds.values() or bool(embedded) or folder.exists())


def keep(root: Path, worktree: Path) -> None:
    """Move every leftover that is not provably disposable to the kept folder.

    Call just before removing the worktree.
    """
    put_back(worktree)
    with _as_git_error(worktree):
        embedded = tuple(f"{clone.name}/" for clone in submodules.embedded(root, worktree))
        for name in embedded:  # copied, not moved: after a kill, git would see a move as a change
            shutil.copytree(worktree / name, kept_files.free_place(worktree, name), symlinks=True)
        for name, kind in _kinds(root, worktree).items():
            if kind is not Kind.DISPOSABLE and not name.startswith(embedded):
                kept_files.keep(worktree, worktree / name, name)
        for clone in submodules.clones(root, worktree):
            if clone.own_commits:
                submodules.keep(worktree, clone)


def hide(root: Path, worktree: Path) -> list[str]:
    """Move the git-ignored work out of the worktree, so that the checks cannot use it, and return its paths.

    `put_back` undoes this. Ignored files at paths that the main checkout tracks are moved too, since git would
    overwrite them when it merges.
    """
    with _as_git_error(worktree):
        kinds = _kinds(root, worktree)
        incoming = _committed_files(root)
        submodule_folders = {worktree / path for path in submodules.paths_in(worktree)}
        for name, kind in kinds.items():
            if kind is Kind.WORK or _is_replaced_by(incoming, name):
                place = _hiding_place(worktree) / name
                place.parent.mkdir(parents=True, exist_ok=True)
                (worktree / name).rename(place)
                _remove_empty_parents(worktree / name, {worktree, *submodule_folders})
    return [name for name, kind in kinds.items() if kind is Kind.WORK]


def is_hiding(worktree: Path) -> bool:
    """True if files that `hide` moved have yet to be put back."""
    return _hiding_place(worktree).exists()


def put_back(worktree: Path) -> None:
    """Return the hidden files to the worktree. One whose path is now taken goes to `task_N.kept/` instead."""
    if not is_hiding(worktree):
        return
    place, made_again = _hiding_place(worktree), []
    with _as_git_error(worktree):
        for name in list(_files_under(place)):
            hidden, home = place / name, worktree / name
            if file_kinds.is_copy(hidden, home):
                made_again.append(name)  # a check wrote the same file again, which proves that it is output
                hidden.unlink()
            elif is_checkout(worktree) and _is_free(worktree, name):
                home.parent.mkdir(parents=True, exist_ok=True)
                hidden.rename(home)
            else:
                kept_files.keep(worktree, hidden, name)
        _note_made(worktree, _stamps(worktree, made_again))
        for folder, _, _ in os.walk(place, topdown=False):
            os.rmdir(folder)


@contextmanager
def noting_what_is_made(worktree: Path) -> Iterator[None]:
    """Record the git-ignored files that the block writes.

    They count as disposable for as long as they are unchanged.
    """
    before = _stamps(worktree, _untracked(worktree))
    try:
        yield
    finally:
        with suppress(GitError, OSError):  # a file that is not noted is kept
            after = _stamps(worktree, _untracked(worktree))
            _note_made(worktree, {name: stamp for name, stamp in after.items() if before.get(name) != stamp})


def _kinds(root: Path, worktree: Path) -> dict[str, Kind]:
    classifier, kinds = file_kinds.Classifier(root, worktree, _read_made(worktree)), {}
    for name in _untracked(worktree):
        with suppress(FileNotFoundError):  # a program that still runs there has deleted it
            kinds[name] = classifier.kind_of(name)
    return kinds


def _untracked(checkout: Path, *, only_ignored: bool = True) -> Iterator[str]:
    """Yield the files that no commit of the worktree would hold. An inner repository is one path, ending in a slash."""
    if not is_checkout(checkout):
        return
    command = ["ls-files", "-z", "--others"]
    if only_ignored:
        command += ["--ignored", "--exclude-standard"]
    yield from entries(git(checkout, *command))
    for path in submodules.paths_in(checkout):
        # Git sees nothing that is written into the empty folder of a submodule that is not initialised.
        folder = checkout / path
        if is_checkout(folder):
            yield from (f"{path}/{name}" for name in _untracked(folder, only_ignored=False))
        else:
            yield from (f"{path}/{name}" for name in _files_under(folder))


def _files_under(folder: Path) -> Iterator[str]:
    if folder.is_symlink() or not folder.is_dir():
        return
    for entry in sorted(folder.iterdir()):
        if entry.is_symlink() or not entry.is_dir():
            yield entry.name
        elif is_checkout(entry):
            yield f"{entry.name}/"
        else:
            yield from (f"{entry.name}/{name}" for name in _files_under(entry))


def _committed_files(checkout: Path) -> set[str]:
    listed = (entry.partition("\t") for entry in entries(git(checkout, "ls-tree", "-r", "-z", "HEAD")))
    return {name for facts, _, name in listed if " blob " in facts}


def _is_replaced_by(incoming: set[str], name: str) -> bool:
    """True if an incoming file has this file's path, or the path of a folder above it."""
    return name in incoming or any(parent.as_posix() in incoming for parent in Path(name).parents)


def _is_free(worktree: Path, name: str) -> bool:
    parents = (worktree / parent for parent in Path(name).parents)
    return all(map(kept_files.can_be_folder, parents)) and not os.path.lexists(worktree / name)


def _remove_empty_parents(file: Path, stop_at: set[Path]) -> None:
    with suppress(OSError):  # stop at the first folder that is not empty
        for folder in file.parents:
            if folder in stop_at:
                return
            folder.rmdir()


def _hiding_place(worktree: Path) -> Path:
    return worktree.with_name(f"{worktree.name}.hidden")


def _stamps(worktree: Path, names: Iterable[str]) -> dict[str, str]:
    stamps = {}
    for name in names:
        with suppress(OSError):
            stamps[name] = file_kinds.stamp_of(worktree / name)
    return stamps


def _read_made(worktree: Path) -> dict[str, str]:
    """Return the stamps of the files that `_note_made` recorded as generated, by path."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        if git_dir := linked_git_dir(worktree):
            return dict(json.loads(Path(git_dir, _MADE_FILE).read_bytes()))
    return {}


def _note_made(worktree: Path, stamps: dict[str, str]) -> None:
    if stamps and (git_dir := linked_git_dir(worktree)):
        draft = Path(git_dir, f"{_MADE_FILE}.tmp")
        draft.write_text(json.dumps(_read_made(worktree) | stamps), encoding="utf-8")
        system.replace(draft, Path(git_dir, _MADE_FILE))


@contextmanager
def _as_git_error(worktree: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GitError(
            f"The ignored files of {worktree} could not be read or moved, and nothing is lost: {error}. "
            "Mend that, then try again."
        ) from error
