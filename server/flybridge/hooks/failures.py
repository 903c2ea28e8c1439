"""What a hook does about its own failure. It must stay silent, since its output goes to the agent."""

import time
from contextlib import suppress

from flybridge.store import error_log
from flybridge.store.live import activity


def record(board: str, host: str, error: BaseException) -> None:
    """Log the error, and note that a change to a file may have gone unseen."""
    with suppress(OSError):
        activity.record_gap(board, time.time())
    error_log.record(board, f"{host} hook", error)
