"""What changed in the working tree while a task ran."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

ChangeKind = Literal["added", "modified", "deleted", "renamed"]
SnapshotType = Literal["git", "checksum"]


class Snapshot(NamedTuple):
    id: str
    type: SnapshotType


@dataclass(frozen=True, slots=True)
class FileDiff:
    """One file's part of a patch. Paths are relative to the checkout and use `/`."""

    path: str
    kind: ChangeKind
    patch: str  # starts at its `diff --git` line; only the header when the file is listed only
    old_path: str | None = None  # of a rename
    added: int = 0
    removed: int = 0
    listed_only: bool = False  # binary, or too large to store
