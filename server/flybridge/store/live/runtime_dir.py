"""The user's private runtime folder: the one way by which a host's prompt reaches a dashboard, and an allow comes back.

A dashboard listens there and hooks connect, so to pose as one takes the right to make a socket in that folder. An agent
that may only edit the project has no such right. A hook is waiting while this runs, so it loads nothing of the board.
"""

import binascii
import json
import os
import stat
import sys
import time

from flybridge import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket

_KEPT_SECONDS = 30 * 86_400


class NotPrivateError(OSError):
    pass


def folder(board: str = "") -> str:
    """Made if it is missing. With a board, it is also known to lie outside that board's project."""
    bases = [os.environ.get("XDG_RUNTIME_DIR", "")]
    if sys.platform != "win32":
        bases.append(f"/run/user/{os.getuid()}")
    base = next((base for base in bases if os.path.isabs(base) and os.access(base, os.W_OK)), None)
    path = os.path.join(base, "flybridge") if base else os.path.expanduser("~/.cache/flybridge/run")
    project = os.path.join(os.path.dirname(system.real_path(board)), "")
    is_home = project == os.path.join(system.real_path(os.path.expanduser("~")), "")
    if board and not is_home and system.real_path(path).startswith(project):
        raise NotPrivateError(f"{path} lies in the project, where agents can write.")
    os.makedirs(path, mode=0o700, exist_ok=True)
    status = os.lstat(path)
    if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode != stat.S_IFDIR | 0o700):
        raise NotPrivateError(f"{path} is not a folder that only you can use (mode 700).")
    return path


def desk_prefix(board: str) -> str:
    return f"desk-{binascii.crc32(os.fsencode(system.real_path(board))):08x}-"


def desks(board: str) -> list[str]:
    """The sockets of the board's dashboards. One that was killed leaves its own behind."""
    place, prefix = folder(board), desk_prefix(board)
    return [os.path.join(place, name) for name in os.listdir(place) if name.startswith(prefix)]


def new_socket() -> "socket.socket":
    if sys.platform == "win32":
        raise OSError("Python has no Unix sockets on Windows.")
    import socket

    return socket.socket(socket.AF_UNIX)


class Address:
    """A socket's path within the hundred bytes that one may have, where the system offers a short way to it."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> str:
        self._folder = os.open(os.path.dirname(self._path), os.O_RDONLY)
        way = f"/proc/self/fd/{self._folder}"
        return os.path.join(way, os.path.basename(self._path)) if os.path.isdir(way) else self._path

    def __exit__(self, *_: object) -> None:
        os.close(self._folder)


def leave_request(board: str, request_id: str, request: object) -> None:
    """For `status` and the queue to show. No answer goes by it."""
    with open(_request_file(folder(board), request_id), "w", encoding="ascii") as file:
        json.dump(request, file)


def read_request(request_id: str) -> object:
    try:
        with open(_request_file(folder(), request_id), "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def take_request(place: str, request_id: str) -> object:
    """For a process whose environment may lead to another folder."""
    with open(file := _request_file(place, request_id), "rb") as opened:
        request = json.load(opened)
    os.remove(file)
    return request


def drop_request(request_id: str) -> None:
    try:  # noqa: SIM105 (contextlib is too slow to import here)
        os.remove(_request_file(folder(), request_id))
    except OSError:
        pass


def sweep() -> None:
    """Requests of boards that were deleted while an agent waited."""
    with os.scandir(folder()) as entries:
        for entry in entries:
            if entry.name.startswith("request-") and time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                os.remove(entry)


def _request_file(place: str, request_id: str) -> str:
    return os.path.join(place, f"request-{request_id}.json")
