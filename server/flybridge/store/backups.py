"""Copies of boards' logs and patches in the user's data folder, because `git clean -fdx` deletes a board."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from flybridge.store.folder import Folder
from flybridge.store.log import Position
from flybridge.store.user_data import data_folder, key_of

LIMIT_BYTES = 2 * 1024**3


class Backup(NamedTuple):
    name: str  # the start of the board's id
    path: Path
    time: float
    size: int


def _home() -> Path:
    return data_folder() / "backups"


def back_up(folder: Folder, identity: str, end: Position) -> None:
    """The log only grows, so this copies just what the copy lacks, up to the last commit."""
    copy = _home() / f"{key_of(folder.path)}-{identity[:12]}"
    if end.offset and _size(copy / "log" / f"{end.segment:06}.jsonl") == end.offset:
        return
    _home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(_home() / "lock", poll_interval=0.005):
        segments = len(list((copy / "log").glob("*.jsonl")))
        for name in ("log", "diffs"):
            (copy / name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder.path / "board.json", copy / "board.json")
        for number in range(max(segments, 1), end.segment + bool(end.offset)):
            name = f"log/{number:06}.jsonl"
            _extend(copy / name, folder.path / name, end.offset if number == end.segment else _size(folder.path / name))
        if end.segment > segments:
            _keep_within_limit(copy)
        _copy_patches(folder.path / "diffs", copy / "diffs")


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _extend(copy: Path, original: Path, size: int) -> None:
    with copy.open("ab") as target, original.open("rb") as source:
        source.seek(target.tell())
        target.write(source.read(max(0, size - target.tell())))


def _copy_patches(original: Path, copy: Path) -> None:
    copied = copy.stat().st_mtime
    if original.exists() and original.stat().st_mtime >= copied - 1:
        for patch in original.glob("*.patch"):
            if patch.stat().st_mtime >= copied - 1 or not (copy / patch.name).exists():
                shutil.copyfile(patch, copy / patch.name)
        copy.touch()


def _describe(path: Path) -> Backup:
    files = [file.stat() for file in path.rglob("*") if file.is_file()]
    time = max((file.st_mtime for file in files), default=0.0)
    return Backup(path.name.partition("-")[2], path, time, sum(file.st_size for file in files))


def backups_of(folder: Folder) -> list[Backup]:
    """One for each board that has stood in this folder, newest first."""
    return sorted(map(_describe, _home().glob(f"{key_of(folder.path)}-*")), key=lambda backup: -backup.time)


def _keep_within_limit(current: Path) -> None:
    """Drop the copies that were written longest ago, but never the one in use."""
    backups = sorted(map(_describe, _home().glob("*-*")), key=lambda backup: backup.time)
    excess = sum(backup.size for backup in backups) - LIMIT_BYTES
    for backup in backups:
        if excess > 0 and backup.path != current:
            with suppress(OSError):
                shutil.rmtree(backup.path)
            excess -= backup.size
