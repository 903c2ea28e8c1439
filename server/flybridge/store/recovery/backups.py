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
    """Meanwhile no backup is made. Where the lock cannot be written, no backup can either."""
    with ExitStack() as holding:
        with suppress(OSError):
            holding.enter_context(_locked())
        yield


def folders_of(folder: Folder, identity: str) -> list[Path]:
    """Return every copy of a board that stood in this folder, and of this board from before it was moved here."""
    moved = _home().glob(f"*-{identity[:12]}") if identity else ()
    return sorted({*_home().glob(f"{key_of(folder.path)}-*"), *moved})


def back_up(folder: Folder, identity: str, end: Position) -> None:
    """The log only grows, so this copies just what the copy lacks, up to the last commit."""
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
        for number in range(max(segments, 1), end.segment + bool(end.offset)):
            original = folder.path / _segment(number)
            _extend(copy / _segment(number), original, end.offset if number == end.segment else _size(original))
        _copy_patches(folder.path / stored_paths.DIFFS, copy / stored_paths.DIFFS)
        if end.segment > segments:
            _keep_within_limit(copy)


def _segment(number: int) -> str:
    return f"{stored_paths.LOG}/{number:06}.jsonl"


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _is_start_of(copy: Path, original: Path) -> bool:
    """Every line has its time in it, so the copy's last lines settle this."""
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
    """Copies carry their originals' times, which are compared only for equality: the clock may be set back."""
    if original.exists() and (changed := original.stat().st_mtime_ns) != copy.stat().st_mtime_ns:
        for patch in original.glob("*.patch"):
            _copy_if_changed(patch, copy / patch.name)
        os.utime(copy, ns=(changed, changed))


def _describe(path: Path) -> Backup:
    files = [file.stat() for file in path.rglob("*") if file.is_file()]
    time = max((file.st_mtime for file in files), default=0.0)
    return Backup(path.name.partition("-")[2], path, time, sum(file.st_size for file in files))


def backups_of(folder: Folder) -> list[Backup]:
    """One for each board that has stood in this folder, newest first."""
    logs = _home().glob(f"{key_of(folder.path)}-*/{_segment(1)}")
    begun = (log.parents[1] for log in logs if _size(log))  # one that failed at its start holds no board
    return sorted(map(_describe, begun), key=lambda backup: -backup.time)


def _keep_within_limit(current: Path) -> None:
    """Drop the copies that were written longest ago, but never the one in use."""
    backups = sorted(map(_describe, _home().glob("*-*")), key=lambda backup: backup.time)
    excess = sum(backup.size for backup in backups) - LIMIT_BYTES
    for backup in backups:
        if excess > 0 and backup.path != current:
            with suppress(OSError):
                shutil.rmtree(backup.path)
            excess -= backup.size
