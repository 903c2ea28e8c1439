"""What changed in the working tree while a task ran."""

from dataclasses import dataclass
from typing import Literal

ChangeKind = Literal["added", "modified", "deleted", "renamed"]
SnapshotType = Literal["git", "checksum"]


@dataclass(frozen=True, slots=True)
class FileDiff:
    """One file's part of a patch. Paths are relative to the checkout and use `/`."""

    path: str
    kind: ChangeKind
    patch: str  # starts at its `diff --git` line; a change of type has two, which `parts_of` separates
    old_path: str | None = None  # of a rename
    added: int = 0
    removed: int = 0
    listed_only: bool = False  # binary, too large to store, or unreadable
    original: bytes | None = None  # the exact bytes, if they are not UTF-8 and `patch` has replacement characters
    cause: str = ""  # why it is listed only, such as "it is binary"
    masked: bool = False  # a secret in it was masked or erased, so it is for reading and never applied

    @property
    def paths(self) -> list[str]:
        if self.old_path:
            return [self.path, self.old_path]
        return [self.path]

    def as_bytes(self) -> bytes:
        """Return the patch exactly as git wrote it, for `git apply`."""
        return self.original or self.patch.encode()
