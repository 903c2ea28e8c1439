"""Remembering the checkouts in which git is too slow for a hook to wait.

Each has a file in `activity/slow/` that holds the error's text.
"""

import os
import time

from flybridge import stored_paths, system

PAUSE_SECONDS = 300  # after a time-out, before git is asked about all files again


def note(board: str, folder: str, cause: str) -> None:
    """Record that git timed out. `folder` is the checkout's folder of versions."""
    system.make_folders(board, _folder(board))
    with open(_file(board, folder), "wb") as file:
        file.write(os.fsencode(cause))


def is_paused(board: str, folder: str) -> bool:
    """True if git timed out here within the last `PAUSE_SECONDS`, so it is not to be asked about all files."""
    try:
        return 0 <= time.time() - os.path.getmtime(_file(board, folder)) < PAUSE_SECONDS
    except OSError:
        return False


def forget(board: str, folder: str) -> None:
    if os.path.exists(_file(board, folder)):
        os.remove(_file(board, folder))


def causes(board: str) -> list[str]:
    """Return the time-out's text for each slow checkout."""
    if not os.path.isdir(_folder(board)):
        return []
    found = []
    for name in sorted(os.listdir(_folder(board))):
        try:
            with open(_file(board, name), "rb") as file:
                found.append(file.read().decode(errors="replace"))
        except FileNotFoundError:
            continue  # git has just answered in time
    return found


def _folder(board: str) -> str:
    return os.path.join(board, stored_paths.SLOW_CHECKOUTS)


def _file(board: str, folder: str) -> str:
    return os.path.join(_folder(board), os.path.basename(folder))
