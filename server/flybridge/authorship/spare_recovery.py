"""Putting a checkout's versions back from their spare copy, after the board's folder was deleted."""

import json
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from flybridge import stored_paths, system
from flybridge.authorship import calls, spare_copy
from flybridge.store.live import activity

_OLDEST_SECONDS = 7 * 86_400  # an older copy says nothing of the files as they are now


def recover(board: str, folder: str, spare: str, last_task_id: int) -> None:
    """Fill an empty folder of versions from its spare copy. Call this with the folder's lock held.

    Tasks after `last_task_id` were lost with the board, and new tasks will get their ids. So their lines keep their
    agents, and lose their tasks.
    """
    state_file = os.path.join(spare, stored_paths.CHECKOUT_STATE)
    state: dict[str, Any] = next(iter(activity.read_lines(state_file)), {})
    journal = Path(spare, stored_paths.JOURNAL)
    if not (state and journal.exists()) or time.time() - os.path.getmtime(state_file) > _OLDEST_SECONDS:
        shutil.rmtree(spare, ignore_errors=True)
        return
    contents = os.path.join(spare, stored_paths.CONTENTS)
    spare_copy.mirror_folder(contents, os.path.join(folder, stored_paths.CONTENTS), set(os.listdir(contents)))
    _recover_commands(board, spare, last_task_id)
    activity.record_gap(board, time.time())  # no hook has worked since the board was deleted
    lines = journal.read_bytes()[: state.get("journal_bytes")].split(b"\n")[1:]
    text = b"".join(b"\n" + _without_lost_tasks(line, last_task_id) for line in lines)
    state |= {"journal_bytes": len(text), "was_deleted": True}
    _write(os.path.join(folder, stored_paths.CHECKOUT_STATE), json.dumps(state).encode())
    _write(os.path.join(folder, stored_paths.JOURNAL), text)  # last, since a folder without it is filled again


def board_id_in(spare: str) -> str:
    """Return the id of the board that a spare copy was made for, or "" if that is not known."""
    try:
        return str(json.loads(Path(spare, stored_paths.HEADER).read_bytes())["id"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def _recover_commands(board: str, spare: str, last_task_id: int) -> None:
    """Put back the records of the calls that were open, as abandoned, and their agents' lists of calls."""
    system.make_folders(board, calls.folder_of(board))
    for file in Path(spare, spare_copy.ACTIVITY).glob("*.jsonl"):
        if not (own := Path(board, stored_paths.ACTIVITY, file.name)).exists():
            shutil.copy2(file, own)
    tokens = set()
    for file in Path(spare, spare_copy.CALLS).glob("*"):
        shutil.copyfile(file, Path(calls.folder_of(board), file.name))
        tokens.add(file.suffix[1:])
    for call in calls.every_call(board):
        if call.token in tokens:
            if call.reach:
                call.reach.tasks = {place: _kept(ids, last_task_id) for place, ids in call.reach.tasks.items()}
            call.close("abandoned")
            calls.save(board, call)


def _without_lost_tasks(text: bytes, last_task_id: int) -> bytes:
    try:
        line = json.loads(text)
        for part in (line, line.get("switch") or {}, *line.get("by", ()), *line.get("exposure", {}).get("calls", ())):
            for key in ("tasks", "begins"):
                if part.get(key):
                    part[key] = _kept(part[key], last_task_id)
    except (ValueError, AttributeError, TypeError):
        return text  # it is damaged, and readers treat it so
    return json.dumps(line).encode()


def _kept(task_ids: Iterable[int], last_task_id: int) -> list[int]:
    return [task_id for task_id in task_ids if task_id <= last_task_id]


def _write(file: str, content: bytes) -> None:
    Path(f"{file}.tmp").write_bytes(content)
    system.replace(f"{file}.tmp", file)
