"""The figures of the last short status, which hold until the log grows. Reading them takes no pydantic."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.model.errors import InvalidError
from flybridge.store.disk import read_json, replace_file
from flybridge.store.folder import Folder
from flybridge.store.log.segments import Log, Position


class Kept(NamedTuple):
    counts: Counter[str]
    at_rest: bool  # no lease and no review can run out


def stamp_of(folder: Folder) -> str:
    """Differs once the board was moved, repaired, restored, shared or upgraded."""
    return f"{folder.header_stamp()}:{folder.path}"


def keep(folder: Folder, stamp: str, end: Position, kept: Kept) -> None:
    """Take `stamp` and `end` before counting, so that a change meanwhile voids the figures."""
    with suppress(OSError):
        replace_file(_file(folder), json.dumps({"stamp": stamp, "end": end} | kept._asdict()).encode())


def recall(folder: Folder) -> Kept | None:
    with suppress(OSError, InvalidError):
        match read_json(_file(folder)):
            case {"stamp": stamp, "end": [int(segment), int(offset)], "counts": dict(counts), "at_rest": bool(at_rest)}:
                is_sound = stamp == stamp_of(folder) and all(type(count) is int for count in counts.values())
                # A segment that is missing would seem to end at 0.
                if is_sound and offset and Log(folder.path).ends_at(Position(segment, offset)):
                    return Kept(Counter(counts), at_rest)
    return None


def _file(folder: Folder) -> Path:
    return folder.path / stored_paths.COUNTS
