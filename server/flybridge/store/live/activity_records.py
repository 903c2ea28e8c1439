"""The activity files as typed records."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from flybridge.model.agent import ToolCall
from flybridge.store.live import activity


class Edits(NamedTuple):
    paths: set[str]  # relative to the checkout
    unseen: bool  # it also made calls that could have edited anything
    gaps: bool  # some sightings are known to be lost
    reaches_back: float  # to just after this event; infinite if there is no record


def calls(board: Path, agent: str, last_bytes: int | None = None) -> list[ToolCall]:
    lines = activity.read_lines(activity.calls_file(str(board), agent), last_bytes)
    sound = (line for line in lines if isinstance(line.get("time"), int | float))
    return [ToolCall(float(line["time"]), str(line.get("tool", "")), str(line.get("target", ""))) for line in sound]


def last_call(board: Path, agent: str) -> ToolCall | None:
    return next(reversed(calls(board, agent, last_bytes=2048)), None)


def edits_since(board: Path, agent: str, checkout: Path, start: float, end: float) -> Edits:
    """From the event numbered `start` up to the one numbered `end`."""
    paths, position, earliest = set(), 0, math.inf
    gaps = damaged = False
    for line in _edit_lines(Path(activity.edits_file(str(board), agent))):
        if line is None:
            damaged = True
            continue
        if "after" in line:
            position, earliest = line["after"], min(earliest, line["after"])
            damaged &= position >= start  # or it lies before the start, as this line does
        if start <= position < end and "path" in line:
            paths.add(line["path"])
        gaps |= "gap" in line and start <= position
    files = (Path(path) for path in paths if path)
    inside = {file.relative_to(checkout).as_posix() for file in files if file.is_relative_to(checkout)}
    return Edits(inside, "" in paths, gaps or damaged, earliest)


def _edit_lines(file: Path) -> Iterator[dict[str, Any] | None]:
    """None for a damaged line."""
    try:
        lines = file.read_bytes().splitlines()
    except OSError:
        return
    for text in lines:
        try:
            line = json.loads(text)
        except ValueError:
            line = None
        sound = isinstance(line, dict) and isinstance(line.get("after", 0), int | float)
        yield line if sound and isinstance(line.get("path", ""), str) else None
