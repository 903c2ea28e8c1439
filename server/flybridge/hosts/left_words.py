"""Passing the person's message to a plugin in a host, which hands it to its session as the user's own.

It goes through a file in the user's private folder, and never through the board, which agents can write. The hook that
waits beside the idle session takes the file.
"""

import os

from flybridge.store.live import runtime_dir
from flybridge.store.live.signals import file_name

FRESH_SECONDS = 5  # an older text was left by a sender that has died


def leave(board: str, session: str, text: str, now: float) -> None:
    runtime_dir.leave_request(board, _name(session), {"text": text, "time": now})


def is_waiting(session: str) -> bool:
    return os.path.exists(runtime_dir.request_file(_name(session)))


def take(session: str, now: float) -> str:
    """Return the text that was left for the session, or "". Of several processes that try, only one gets it."""
    left = runtime_dir.read_request(_name(session))
    if isinstance(left, dict) and withdraw(session) and now - left["time"] < FRESH_SECONDS:
        return str(left["text"])
    return ""


def withdraw(session: str) -> bool:
    """Delete the text. True if it was still there."""
    try:
        os.remove(runtime_dir.request_file(_name(session)))
    except OSError:
        return False
    return True


def _name(session: str) -> str:
    return f"{file_name(session)}-words"
