"""The activity files as typed records."""

from pathlib import Path

from flybridge.model.agent import ToolCall
from flybridge.store.live import activity


def calls(board: Path, agent: str, last_bytes: int | None = None) -> list[ToolCall]:
    lines = activity.read_lines(activity.calls_file(str(board), agent), last_bytes)
    sound = (line for line in lines if isinstance(line.get("time"), int | float))
    return [ToolCall(float(line["time"]), str(line.get("tool", "")), str(line.get("target", ""))) for line in sound]


def last_call(board: Path, agent: str) -> ToolCall | None:
    """Return the agent's latest tool call, or None.

    The dashboard asks after every step of every agent, so this first tries just the last few bytes of the file.
    """
    return next(reversed(calls(board, agent, last_bytes=256) or calls(board, agent, last_bytes=2048)), None)
