"""What is known of a piece of work: the turns of one session, up to the commit or the undo of their lines."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from flybridge.model.evidence import ChangedFile
from flybridge.model.record import Value
from flybridge.model.wording import counted

# "discarded" is for lines that left the working tree with no commit and no undo, as by `git reset --hard`.
Fate = Literal["uncommitted", "partly_committed", "committed", "undone", "discarded"]
OPEN_FATES: tuple[Fate, ...] = ("uncommitted", "partly_committed")


class Size(NamedTuple):
    files: int = 0
    added: int = 0
    removed: int = 0

    @classmethod
    def of(cls, files: Sequence[ChangedFile]) -> "Size":
        paths = {file.path for file in files}
        return cls(len(paths), sum(file.added for file in files), sum(file.removed for file in files))

    def __str__(self) -> str:
        return f"+{self.added:,} −{self.removed:,} in {counted(self.files, 'file')}"


class Piece(Value):
    """The part of a task's record that only a piece of work has."""

    fate: Fate = "uncommitted"
    commit: str = ""  # the last commit with its lines, once all of them are committed
    branch: str = ""
    files: int = 0
    added: int = 0
    removed: int = 0
    estimated: bool = False  # the size is a sum over turns, which may count a line twice, and is yet to be measured
    measured_at: float | None = None  # when the size last took in the turn that still runs
    head_moved_at: float | None = None  # when HEAD had last moved as `fate` was worked out. None without a repository
    untitled: bool = False  # its subject is a stand-in, until a prompt tells the work
    cleared: bool = False  # its session was cleared

    @property
    def size(self) -> Size:
        return Size(self.files, self.added, self.removed)

    @property
    def is_open(self) -> bool:
        """True if its session's next turn belongs to it."""
        return self.fate in OPEN_FATES and not self.cleared

    @property
    def awaits_commit(self) -> bool:
        """True if it has lines that a commit could still take."""
        return self.fate in OPEN_FATES and self.files > 0 and self.head_moved_at is not None

    @property
    def fate_in_words(self) -> str:
        """Return what has become of its lines, or "" if it has none or there is no repository to commit them to."""
        if self.fate in OPEN_FATES and not self.awaits_commit:
            return ""
        return self.fate.replace("_", " ")

    def changed(self, **fields: object) -> "Piece":
        return self.model_copy(update=fields)
