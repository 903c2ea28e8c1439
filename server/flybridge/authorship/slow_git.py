"""A checkout in which git is too slow for an agent to wait: a file for each, in `activity/slow/`, with the cause."""

import os
import time

from flybridge import stored_paths, system

PAUSE_SECONDS = 300  # after a time-out, before git is asked about all files again


def note(board: str, folder: str, cause: str) -> None:
    system.make_folders(board, _folder(board))
    with open(_file(board, folder), "wb") as file:
        file.write(os.fsencode(cause))


def is_being_spared(board: str, folder: str) -> bool:
    try:
        return 0 <= time.time() - os.path.getmtime(_file(board, folder)) < PAUSE_SECONDS
    except OSError:
        return False


def forget(board: str, folder: str) -> None:
    if os.path.exists(_file(board, folder)):
        os.remove(_file(board, folder))


def causes(board: str) -> list[str]:
    found = []
    for name in sorted(os.listdir(_folder(board))) if os.path.isdir(_folder(board)) else ():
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
