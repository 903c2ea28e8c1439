"""The activity files as typed records."""

import json
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from flybridge.model.agent import ToolCall
from flybridge.store.live import activity


class Edits(NamedTuple):
    paths: set[str]  # relative to the checkout
    unseen: bool  # it also made calls that could have edited anything
    gaps: bool  # some sightings are known to be lost
    reaches_back: float  # to just after this event; infinite if there is no record
    held_back: bool  # a call asked for permission, and is not known to have run
    perhaps: set[str]  # the paths of such calls, unless they are known not to have run


@dataclass
class _Call:
    time: object = None
    paths: set[str] = field(default_factory=set)
    fate: str = "ran"
    counts: bool = False  # it lies between the start and the end


def calls(board: Path, agent: str, last_bytes: int | None = None) -> list[ToolCall]:
    lines = activity.read_lines(activity.calls_file(str(board), agent), last_bytes)
    sound = (line for line in lines if isinstance(line.get("time"), int | float))
    return [ToolCall(float(line["time"]), str(line.get("tool", "")), str(line.get("target", ""))) for line in sound]


def last_call(board: Path, agent: str) -> ToolCall | None:
    return next(reversed(calls(board, agent, last_bytes=2048)), None)


def edits_since(board: Path, agent: str, checkout: Path, start: float, end: float, held: Collection[str] = ()) -> Edits:
    """From the event numbered `start` up to the one numbered `end`. `held` are the calls that cannot have begun."""
    made: list[_Call] = []
    latest: dict[str, _Call] = {}
    position, earliest = 0, math.inf
    gaps = damaged = False
    for line in _edit_lines(Path(activity.edits_file(str(board), agent))):
        if line is None:
            damaged = True
            continue
        if "after" in line:
            position, earliest = line["after"], min(earliest, line["after"])
            damaged &= position >= start  # or it lies before the start, as this line does
        if "path" in line or "fate" in line:
            key = str(line.get("call", ""))
            call = latest.get(key) if key else None
            if call is None or ("fate" not in line and call.time != line.get("time")):
                made.append(call := _Call(line.get("time")))
                latest[key] = call
            call.fate = line.get("fate", call.fate)
            if start <= position < end:
                call.counts = True
                call.paths.update([line["path"]] if "path" in line else [])
        gaps |= "gap" in line and start <= position
    for key in held:
        if key in latest and latest[key].fate == "asked":
            latest[key].fate = "refused"  # for now
    ran, asked = ({path for call in made if call.fate == fate for path in call.paths} for fate in ("ran", "asked"))
    held_back = any(call.counts and call.fate != "ran" for call in made)
    unseen = "" in ran or "" in asked
    return Edits(_inside(ran, checkout), unseen, gaps or damaged, earliest, held_back, _inside(asked, checkout))


def _inside(paths: set[str], checkout: Path) -> set[str]:
    files = (Path(path) for path in paths if path)
    return {file.relative_to(checkout).as_posix() for file in files if file.is_relative_to(checkout)}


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
