"""A cache of the counts that `status --short` shows, valid until the log grows. Reading it loads no pydantic."""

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
    at_rest: bool  # no agent and no review can time out, so only a commit can change the counts


def stamp_of(folder: Folder) -> str:
    """Return a text that changes when the board is moved, repaired, restored, shared or upgraded."""
    return f"{folder.header_stamp()}:{folder.path}"


def keep(folder: Folder, stamp: str, end: Position, kept: Kept) -> None:
    """Save the counts. Read `stamp` and `end` before counting, so that a change meanwhile invalidates the cache."""
    with suppress(OSError):
        replace_file(_file(folder), json.dumps({"stamp": stamp, "end": end} | kept._asdict()).encode())


def recall(folder: Folder) -> Kept | None:
    """Return the saved counts, or None if there are none or the board has changed since."""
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
