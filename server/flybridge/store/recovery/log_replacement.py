"""Putting another log in a board's folder. What was there goes to `damaged/`. Call with the local lock held."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from flybridge import stored_paths
from flybridge.model.event import Commit
from flybridge.store.disk import move_to_damaged, sync_folder
from flybridge.store.folder import TASK_FILE, Folder, Header, read_header
from flybridge.store.index.database import discard_cache
from flybridge.store.log import lines
from flybridge.store.log.segments import Log, Position
from flybridge.store.recovery.backups import Backup


def replace_log(folder: Folder, commits: Sequence[Commit]) -> Path:
    """Replace the board's log with these commits, and return the folder that the old log was moved to.

    The board gets a new id, so that the backup of the old log stays as it is.
    """
    draft = _draft(folder)
    Log(draft).extend(Position(), map(lines.encode, commits))
    discard_cache(folder.path)  # first, since Windows may refuse it
    kept = move_to_damaged(folder.path, folder.path / stored_paths.LOG)
    _install(folder, draft, Header.new()._replace(upgraded_after=len(commits)))
    return kept


def replace_board(folder: Folder, backup: Backup) -> Path | None:
    """Replace the board with a backup.

    Returns the folder that the old board was moved to, or None if there was none.
    """
    draft = _draft(folder)
    for name in (stored_paths.LOG, stored_paths.DIFFS):
        shutil.copytree(backup.path / name, draft / name)
    header = read_header(backup.path) or Header.new()
    kept = set_board_aside(folder)
    _install(folder, draft, header)
    return kept


def set_board_aside(folder: Folder) -> Path | None:
    """Move the board's files to a new folder in `damaged/`, and return that folder. None if there is no board."""
    if not folder.exists():
        return None
    discard_cache(folder.path)  # first, since Windows may refuse it
    task_files = [path for path in folder.path.iterdir() if TASK_FILE.fullmatch(path.name)]
    others = [
        folder.path / name
        for name in (stored_paths.WORKFLOWS, stored_paths.AGENTS, stored_paths.DIFFS, stored_paths.LOG)
    ]
    kept = move_to_damaged(folder.path, *task_files, *others)
    if (folder.path / stored_paths.HEADER).exists():
        shutil.copyfile(folder.path / stored_paths.HEADER, kept / stored_paths.HEADER)
    return kept


def _draft(folder: Folder) -> Path:
    draft = folder.path / ".draft.tmp"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    return draft


def _install(folder: Folder, draft: Path, header: Header) -> None:
    folder.raise_format(header.format)
    for part in draft.iterdir():
        part.rename(folder.path / part.name)
    draft.rmdir()
    sync_folder(folder.path)
    folder.write_header(header)
    discard_cache(folder.path)
