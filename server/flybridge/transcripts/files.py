"""Reading a transcript's whole lines from an offset, while its host writes, cuts or replaces it."""

import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from flybridge.transcripts.reader import digest

_LONGEST_LINE = 8 * 1024 * 1024
_SEAL_BYTES = 512


def open_file(path: Path) -> BinaryIO:
    """Opening a pipe would wait for a writer, and a device may have no end."""
    if "\0" in str(path) or not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "It is not a regular file", str(path))
    return open(path, "rb", 256 * 1024, opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0)))


def lines(file: BinaryIO, offset: int) -> Iterator[tuple[bytes, int]]:
    """Each with the offset after it. An overlong line, or one that the offset cuts, comes as empty pieces."""
    file.seek(max(0, offset - 1))
    is_whole = not offset or file.read(1) == b"\n"
    while line := file.readline(_LONGEST_LINE):
        has_end = line[-1] == 10
        if not has_end and len(line) < _LONGEST_LINE:
            return  # the host is still writing it
        offset += len(line)
        yield line if is_whole and has_end else b"", offset
        is_whole = has_end


def seal(file: BinaryIO, offset: int) -> str:
    """Stays the same for as long as the file is only added to."""
    start = file.seek(max(0, offset - _SEAL_BYTES))
    return digest(file.read(offset - start))


def opening(path: Path, count: int) -> Iterator[bytes]:
    with open_file(path) as file:
        for _, (line, _) in zip(range(count), lines(file, 0), strict=False):
            yield line
