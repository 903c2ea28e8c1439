"""The activity files as typed records."""

from pathlib import Path
from typing import NamedTuple

from flybridge.model.agent import ToolCall
from flybridge.store.live import activity


class NumberedCall(NamedTuple):
    number: int
    id: str
    time: float
    tool: str
    target: str


def numbered_calls(board: Path, agent: str) -> list[NumberedCall]:
    """Return the agent's latest calls with their numbers, without those of an earlier agent that had its name."""
    found: list[NumberedCall] = []
    for line in activity.numbered_lines(activity.calls_file(str(board), agent)):
        number, time = line["step"], line.get("time")
        if isinstance(number, int) and isinstance(time, int | float):
            if found and number <= found[-1].number:
                found = []
            call_id, tool, target = (str(line.get(key, "")) for key in ("id", "tool", "target"))
            found.append(NumberedCall(number, call_id, time, tool, target))
    return found


def calls(board: Path, agent: str, last_bytes: int | None = None) -> list[ToolCall]:
    lines = activity.read_lines(activity.calls_file(str(board), agent), last_bytes)
    sound = (line for line in lines if isinstance(line.get("time"), int | float))
    return [ToolCall(float(line["time"]), str(line.get("tool", "")), str(line.get("target", ""))) for line in sound]


def last_call(board: Path, agent: str) -> ToolCall | None:
    """Return the agent's latest tool call, or None.

    The dashboard asks after every step of every agent, so this first tries just the last few bytes of the file.
    """
    return next(reversed(calls(board, agent, last_bytes=256) or calls(board, agent, last_bytes=2048)), None)
