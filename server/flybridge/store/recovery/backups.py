"""Copies of boards' logs and patches in the user's data folder, because `git clean -fdx` deletes a board."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.store.folder import Folder
from flybridge.store.locks.lock import Lock
from flybridge.store.log.segments import Position
from flybridge.store.user.user_data import data_folder, key_of

LIMIT_BYTES = 2 * 1024**3
_TAIL_BYTES = 8192
_PIECE_BYTES = 256 * 1024


class Backup(NamedTuple):
    name: str  # the start of the board's id
    path: Path
    time: float
    size: int

    def is_of(self, board_id: str) -> bool:
        return board_id.startswith(self.name)


def _home() -> Path:
    return data_folder() / stored_paths.BACKUPS


def _locked() -> AbstractContextManager[None]:
    _home().mkdir(mode=0o700, parents=True, exist_ok=True)
    return Lock(_home() / "lock", 60).held()


@contextmanager
def held_still() -> Iterator[None]:
    """Keep any backup from being written until the block ends.

    If the lock cannot be created, the block runs without it, since no backup can be written then either.
    """
    with ExitStack() as holding:
        with suppress(OSError):
            holding.enter_context(_locked())
        yield


def folders_of(folder: Folder, identity: str) -> list[Path]:
    """Return the backups of every board that has been in this folder, and of this board from before it moved here."""
    copies = set(_home().glob(f"{key_of(folder.path)}-*"))
    if identity:
        copies.update(_home().glob(f"*-{identity[:12]}"))
    return sorted(copies)


def back_up(folder: Folder, identity: str, end: Position) -> None:
    """Bring the board's backup up to the position `end`. The log only grows, so only the new bytes are copied."""
    copy = _home() / f"{key_of(folder.path)}-{identity[:12]}"
    with _locked():
        segments = len(list(copy.glob(f"{stored_paths.LOG}/*.jsonl")))
        if segments and not _is_start_of(copy / _segment(segments), folder.path / _segment(segments)):
            # The board lost or changed some of its past, which this copy may be the last to hold.
            copy.rename(copy.with_name(f"{key_of(folder.path)}-{uuid.uuid4().hex[:12]}"))
            segments = 0
        for name in (stored_paths.LOG, stored_paths.DIFFS):
            (copy / name).mkdir(parents=True, exist_ok=True)
        _copy_if_changed(folder.path / stored_paths.HEADER, copy / stored_paths.HEADER)
        for number in range(max(segments, 1), end.segment):
            original = folder.path / _segment(number)
            _extend(copy / _segment(number), original, _size(original))
        if end.offset and end.segment >= segments:
            _extend(copy / _segment(end.segment), folder.path / _segment(end.segment), end.offset)
        _copy_patches(folder.path / stored_paths.DIFFS, copy / stored_paths.DIFFS)
        if end.segment > segments:
            _keep_within_limit(copy)


def _segment(number: int) -> str:
    return f"{stored_paths.LOG}/{number:06}.jsonl"


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _is_start_of(copy: Path, original: Path) -> bool:
    """True if the original begins with the copy. Every line holds its time, so comparing the copy's end is enough."""
    if _size(original) < _size(copy):
        return False
    with copy.open("rb") as copied, original.open("rb") as source:
        source.seek(copied.seek(max(0, _size(copy) - _TAIL_BYTES)))
        tail = copied.read()
        return source.read(len(tail)) == tail


def _extend(copy: Path, original: Path, size: int) -> None:
    with copy.open("ab") as target, original.open("rb") as source:
        source.seek(target.tell())
        while piece := source.read(max(0, min(_PIECE_BYTES, size - target.tell()))):
            target.write(piece)


def _copy_if_changed(original: Path, copy: Path) -> None:
    if not copy.exists() or copy.stat().st_mtime_ns != original.stat().st_mtime_ns:
        shutil.copy2(original, copy)


def _copy_patches(original: Path, copy: Path) -> None:
    """Copy the patches that have changed.

    A copy carries its original's time. The times are compared only for equality, since the clock may be set back.
    """
    if original.exists() and (changed := original.stat().st_mtime_ns) != copy.stat().st_mtime_ns:
        for patch in original.glob("*.patch"):
            _copy_if_changed(patch, copy / patch.name)
        os.utime(copy, ns=(changed, changed))


def _describe(path: Path) -> Backup:
    files = [file.stat() for file in path.rglob("*") if file.is_file()]
    time = max((file.st_mtime for file in files), default=0.0)
    return Backup(path.name.partition("-")[2], path, time, sum(file.st_size for file in files))


def backups_of(folder: Folder) -> list[Backup]:
    """Return a backup for each board that has been in this folder, newest first."""
    logs = _home().glob(f"{key_of(folder.path)}-*/{_segment(1)}")
    begun = (log.parents[1] for log in logs if _size(log))  # one that failed at its start holds no board
    return sorted(map(_describe, begun), key=lambda backup: -backup.time)


def _keep_within_limit(current: Path) -> None:
    """Delete the oldest backups until all fit in `LIMIT_BYTES`. The backup `current` is never deleted."""
    backups = sorted(map(_describe, _home().glob("*-*")), key=lambda backup: backup.time)
    excess = sum(backup.size for backup in backups) - LIMIT_BYTES
    for backup in backups:
        if excess > 0 and backup.path != current:
            with suppress(OSError):
                shutil.rmtree(backup.path)
            excess -= backup.size
