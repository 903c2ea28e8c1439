"""Keeping an agent's own writes out of the board's folder, where they would pass for the person's or for Flybridge's.

Hooks run this before every call that writes, so it imports next to nothing.
"""

from __future__ import annotations

import os
import re

from flybridge import stored_paths, system
from flybridge.store.live import activity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import ToolCall

_TASK_FILE = r"task_[0-9]+\.json"
_OWN_FILE = (
    rf"{_TASK_FILE}|board\.json|lock|\.gitignore|(log|agents|workflows|activity|snapshots|diffs|damaged|cache)/.*"
)
_TASK_ADVICE = (
    "Call complete_task to finish a task, update_task to change one and split_tasks to add some. "
    "Without those tools, `flybridge call TOOL JSON` does the same in a shell."
)
_OTHER_ADVICE = "Call send_message to write to someone, and log_milestone or log_decision to add to the log."


def refusal_of(call: ToolCall, board: str) -> str:
    """Return why this call may not run, or "" if it may. An edit tool may write none of the board's own files.

    A shell can reach them in many ways, so only a command that plainly writes to the log is refused.
    """
    if call.effect == "edits" and call.paths:
        refused = [name for name in _names_in(board, call.folder, call.paths) if re.fullmatch(_OWN_FILE, name)]
    else:
        refused = [name for name in _written_by_command(call, board) if name.startswith(f"{stored_paths.LOG}/")]
    if not refused:
        return ""
    advice = _TASK_ADVICE if re.fullmatch(_TASK_FILE, refused[0]) else _OTHER_ADVICE
    return (
        f"[Flybridge] This was not run: it writes to a file of the project's board, which only Flybridge does. {advice}"
    )


def note_task_files(call: ToolCall, board: str, agent: str, now: float) -> None:
    """Note the task files that a command names as written, so that the log can say who edited them."""
    for name in _written_by_command(call, board):
        if re.fullmatch(_TASK_FILE, name):
            activity.note_writer(board, name, agent, now)


def _written_by_command(call: ToolCall, board: str) -> list[str]:
    """Return the board's files that the call's shell command plainly writes, relative to the board's folder."""
    if not call.effects:
        return []
    return _names_in(board, call.folder, [write.path for write in call.effects.writes if not write.only_deletes])


def _names_in(board: str, folder: str, paths: list[str]) -> list[str]:
    """Return those paths that lead into the board, relative to it. They are in lower case, as some disks ignore it."""
    if not paths:
        return []
    top = os.path.join(system.real_path(board), "").lower()
    files = (system.real_path(os.path.join(folder, path)).lower() for path in paths if "\0" not in path)
    return [file.removeprefix(top).replace(os.sep, "/") for file in files if file.startswith(top)]
