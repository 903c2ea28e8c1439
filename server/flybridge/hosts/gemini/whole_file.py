"""A session that an older Gemini CLI saved as one JSON object, read as if each message were a line."""

from collections.abc import Iterator
from pathlib import Path

from pydantic_core import to_json

from flybridge.hosts.transcript_files import digest, open_file
from flybridge.hosts.transcript_values import json_object


class WholeFile:
    """Its first line has the session's own fields. An offset is the number of a line."""

    def __init__(self, path: Path) -> None:
        with open_file(path) as file:
            session = json_object(file.read().decode("utf-8-sig", "replace"))
        messages = session.pop("messages", None)
        self._lines = []
        if isinstance(messages, list):
            self._lines = [to_json(part) for part in (session, *messages)]

    def lines(self, offset: int) -> Iterator[tuple[bytes, int]]:
        for number in range(offset, len(self._lines)):
            yield self._lines[number], number + 1

    def seal(self, offset: int) -> str:
        return digest(b"".join(self._lines[max(1, offset - 1) : offset]))

    def tail(self, most_bytes: int) -> tuple[int, int]:
        size = 0
        for number in reversed(range(len(self._lines))):
            size += len(self._lines[number])
            if size > most_bytes:
                return number + 1, size
        return 0, size

    def close(self) -> None:
        pass
