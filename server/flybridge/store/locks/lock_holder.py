"""Which process holds a file's lock, as far as the system tells. Only Linux does."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_STATES = {"R": "running", "S": "sleeping", "D": "waiting for a disk", "T": "suspended", "t": "held by a debugger"}


class Holder(NamedTuple):
    pid: int
    program: str
    state: str  # the system's letter

    @property
    def is_suspended(self) -> bool:
        return self.state in "Tt"

    def __str__(self) -> str:
        return f"process {self.pid} ({self.program}, {_STATES.get(self.state, f'in state {self.state}')})"


def holder_of(file: Path) -> Holder | None:
    with suppress(OSError):
        inode = f":{file.stat().st_ino}"
        for line in Path("/proc/locks").read_text(encoding="ascii").splitlines():
            _, kind, _, _, pid, place, *_ = line.split()
            if kind == "FLOCK" and place.endswith(inode) and _has_open(pid, file):
                status = Path("/proc", pid, "stat").read_text(encoding="utf-8", errors="replace")
                program, _, rest = status.partition("(")[2].rpartition(") ")
                return Holder(int(pid), program, rest[0])
    return None


def _has_open(pid: str, file: Path) -> bool:
    """True if the process has the file open.

    The inode in `/proc/locks` does not prove that: other disks use the same numbers, and on btrfs that list names
    another device than `stat` does.
    """
    return os.path.realpath(file) in map(os.path.realpath, Path("/proc", pid, "fd").iterdir())
