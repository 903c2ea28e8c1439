"""The activity files as typed records."""

from pathlib import Path
from typing import NamedTuple

from flybridge.model.agent import ToolCall
from flybridge.store.live import activity


class Edits(NamedTuple):
    paths: set[str]  # relative to the checkout
    unseen: bool  # it also made calls that could have edited anything


def last_call(board: Path, agent: str) -> ToolCall | None:
    lines = activity.read_lines(activity.calls_file(str(board), agent), last_bytes=2048)
    return ToolCall(float(lines[-1]["time"]), str(lines[-1]["tool"]), str(lines[-1]["target"])) if lines else None


def edits_since(board: Path, agent: str, checkout: Path, start: float, end: float) -> Edits:
    lines = activity.read_lines(activity.edits_file(str(board), agent))
    paths = {str(line["path"]) for line in lines if start <= float(line["time"]) <= end}
    files = (Path(path) for path in paths if path)
    return Edits(
        {file.relative_to(checkout).as_posix() for file in files if file.is_relative_to(checkout)}, "" in paths
    )
