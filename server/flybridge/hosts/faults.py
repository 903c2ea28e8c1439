"""What went wrong in hooks, kept for `flybridge doctor` because a hook itself must stay silent."""

import json
import os
import time
from contextlib import suppress
from typing import NamedTuple

from flybridge import system
from flybridge.masking import masked
from flybridge.store.live import activity

_CAP_BYTES = 64 * 1024


class Fault(NamedTuple):
    time: float
    host: str
    text: str


def faults_file(board: str) -> str:
    return os.path.join(board, "cache", "hook-faults.jsonl")


def record(board: str, host: str, error: BaseException) -> None:
    """The fault may be a full disk, and the hook still has to answer."""
    file, fault = faults_file(board), Fault(time.time(), host, masked(f"{type(error).__name__}: {error}")[:300])
    with suppress(OSError):
        activity.record_gap(board, fault.time)
    with suppress(OSError):
        system.make_folders(board, os.path.dirname(file))
        full = os.path.exists(file) and os.path.getsize(file) > _CAP_BYTES
        with open(file, "w" if full else "a", encoding="utf-8") as stream:
            stream.write(json.dumps(fault._asdict()) + "\n")


def since(board: str, start: float) -> list[Fault]:
    lines = activity.read_lines(faults_file(board))
    faults = (Fault(float(line["time"]), str(line["host"]), str(line["text"])) for line in lines)
    return [fault for fault in faults if fault.time >= start]
