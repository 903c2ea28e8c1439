"""Reading a transcript's whole lines from an offset, while its host writes, cuts or replaces it."""

import errno
import os
import stat
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path
from typing import BinaryIO, Protocol

_LONGEST_LINE = 8 * 1024 * 1024
_SEAL_BYTES = 512


class Transcript(Protocol):
    """One agent's lines of JSON, wherever its host keeps them. Every failure is an OSError."""

    def lines(self, offset: int) -> Iterator[tuple[bytes, int]]:
        """Yield each whole line from the offset on, with the offset after it."""

    def seal(self, offset: int) -> str:
        """Return a digest of what lies just before the offset. It stays the same while lines are only added."""

    def tail(self, most_bytes: int) -> tuple[int, int]:
        """Return the offset at which the last `most_bytes` begin, and a size that exceeds them if there is more."""

    def close(self) -> None: ...


class LinesFile:
    """A transcript that is a file with a JSON value on each line."""

    def __init__(self, path: Path) -> None:
        self._file = open_file(path)

    def lines(self, offset: int) -> Iterator[tuple[bytes, int]]:
        return lines(self._file, offset)

    def seal(self, offset: int) -> str:
        start = self._file.seek(max(0, offset - _SEAL_BYTES))
        return digest(self._file.read(offset - start))

    def tail(self, most_bytes: int) -> tuple[int, int]:
        size = self._file.seek(0, os.SEEK_END)
        return max(0, size - most_bytes), size

    def rest(self, offset: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(_LONGEST_LINE)

    def close(self) -> None:
        self._file.close()


def all_lines(transcript: Transcript) -> Iterator[bytes]:
    """Yield each line of a transcript that nobody writes any more, so its last line needs no line break."""
    end = 0
    for line, offset in transcript.lines(0):
        end = offset
        yield line
    if isinstance(transcript, LinesFile):
        yield transcript.rest(end)


def stamp(path: Path) -> object:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode


def digest(content: bytes) -> str:
    return blake2b(content, digest_size=8).hexdigest()


def open_file(path: Path) -> BinaryIO:
    """Open a regular file, and raise OSError for any other: a pipe would wait, and a device may have no end."""
    if "\0" in str(path) or not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "It is not a regular file", str(path))
    return open(path, "rb", 256 * 1024, opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0)))


def lines(file: BinaryIO, offset: int) -> Iterator[tuple[bytes, int]]:
    """Yield each line with the offset after it. An overlong line, or one that the offset cuts, comes as empty ones."""
    file.seek(max(0, offset - 1))
    is_whole = not offset or file.read(1) == b"\n"
    while line := file.readline(_LONGEST_LINE):
        has_end = line[-1] == 10
        if not has_end and len(line) < _LONGEST_LINE:
            return  # the host is still writing it
        offset += len(line)
        if is_whole and has_end:
            yield line, offset
        else:
            yield b"", offset
        is_whole = has_end


def first_lines(path: Path, count: int) -> Iterator[bytes]:
    with open_file(path) as file:
        for _, (line, _) in zip(range(count), lines(file, 0), strict=False):
            yield line
