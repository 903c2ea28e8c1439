"""The files in `activity/origins/`, which have a line of JSON for each file of each checkout."""

import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from flybridge import stored_paths, system
from flybridge.steps.origins import DIGEST_DIGITS, FileOrigins, Origin, Surroundings, Writer
from flybridge.store.disk import replace_file

_FILES = 64  # over which the paths are spread

Key = tuple[str, str]  # a path, and the name of its checkout's folder of versions


def file_for(board: Path, path: str) -> Path:
    return board / stored_paths.ORIGINS / f"{zlib.crc32(os.fsencode(path)) % _FILES:02x}.jsonl"


def read(file: Path) -> dict[Key, FileOrigins]:
    """Return the records in one of the files. A damaged line is left out."""
    records = {}
    with suppress(FileNotFoundError):
        for line in file.read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                stored = json.loads(line)
                records[stored["path"], stored["checkout"]] = _record_in(stored)
    return records


def update(board: Path, file: Path, news: Mapping[Key, FileOrigins]) -> None:
    """Add these records to one of the files, in place of earlier ones."""
    system.make_folders(str(board), str(file.parent))
    documents = (_document(key, record) for key, record in (read(file) | dict(news)).items())
    lines = (json.dumps(document, separators=(",", ":")) + "\n" for document in documents)
    replace_file(file, "".join(lines).encode(), durable=True)


def _document(key: Key, record: FileOrigins) -> dict[str, Any]:
    entries: dict[Origin, dict[str, Any]] = {}

    def entry_of(origin: Origin) -> dict[str, Any]:
        by = [list(writer[:5]) for writer in origin.writers]
        new = {"by": by, "time": round(origin.time, 3), "grade": origin.grade, "why": origin.why, "at": [], "left": ""}
        return entries.setdefault(origin, new)

    start = 0
    for origin, run in groupby(record.origins):
        count = len(list(run))
        if origin:
            entry_of(origin)["at"].append([start, count])
        start += count
    for surroundings, origin in dict.fromkeys(record.departed):
        entry_of(origin)["left"] += b"".join(surroundings).decode()
    return {
        "path": key[0],
        "checkout": key[1],
        "through": record.through,
        "made_at": record.made_at,
        "lines": b"".join(record.digests).decode(),
        "origins": list(entries.values()),
    }


def _record_in(stored: dict[str, Any]) -> FileOrigins:
    digests = _digests_in(stored["lines"])
    origins: list[Origin | None] = [None] * len(digests)
    departed = []
    for entry in stored["origins"]:
        writers = tuple(Writer(kind, id, name, tuple(tasks), step) for kind, id, name, tasks, step in entry["by"])
        origin = Origin(writers, float(entry["time"]), entry["grade"], entry["why"])
        for start, count in entry["at"]:
            for index in range(start, start + count):
                origins[index] = origin
        left = _digests_in(entry["left"])
        departed += [(Surroundings(*left[start : start + 3]), origin) for start in range(0, len(left), 3)]
    return FileOrigins(digests, origins, departed, float(stored["through"]), float(stored["made_at"]))


def _digests_in(text: str) -> list[bytes]:
    return [text[start : start + DIGEST_DIGITS].encode() for start in range(0, len(text), DIGEST_DIGITS)]
