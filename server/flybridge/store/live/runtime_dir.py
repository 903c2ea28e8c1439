"""The user's private runtime folder, whose sockets carry a host's permission prompt to a dashboard and the answer back.

Dashboards listen there and hooks connect. To pose as a dashboard, a process must be able to create a socket in that
folder, which an agent that may only edit the project cannot. Hooks run this code, so it loads nothing of the board.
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
    """Return the runtime folder, and create it if it is missing.

    Raises NotPrivateError if other users can use it or, when a board is given, if it lies inside that board's project.
    """
    bases = [os.environ.get("XDG_RUNTIME_DIR", "")]
    if sys.platform != "win32":
        bases.append(f"/run/user/{os.getuid()}")
    base = next((base for base in bases if os.path.isabs(base) and os.access(base, os.W_OK)), None)
    path = os.path.expanduser("~/.cache/flybridge/run")
    if base:
        path = os.path.join(base, "flybridge")
    project = os.path.join(os.path.dirname(system.real_path(board)), "")
    is_home = project == os.path.join(system.real_path(os.path.expanduser("~")), "")
    if board and not is_home and system.real_path(path).startswith(project):
        raise NotPrivateError(f"{path} lies in the project, where agents can write.")
    os.makedirs(path, mode=0o700, exist_ok=True)
    status = os.lstat(path)
    if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode != stat.S_IFDIR | 0o700):
        raise NotPrivateError(f"{path} is not a folder that only you can use (mode 700).")
    return path


def prompt_socket_prefix(board: str) -> str:
    """Return the start of the socket names of this board's dashboards."""
    return f"desk-{binascii.crc32(os.fsencode(system.real_path(board))):08x}-"


def prompt_sockets(board: str) -> list[str]:
    """Return the socket paths of the board's dashboards. One may be stale, left by a dashboard that was killed."""
    place, prefix = folder(board), prompt_socket_prefix(board)
    return [os.path.join(place, name) for name in os.listdir(place) if name.startswith(prefix)]


def new_socket() -> "socket.socket":
    if sys.platform == "win32":
        raise OSError("Python has no Unix sockets on Windows.")
    import socket

    return socket.socket(socket.AF_UNIX)


class Address:
    """A context manager that gives a short path to a socket, since a socket's path is limited to about 100 bytes.

    The short path goes through `/proc/self/fd`. On a system without that, the path stays as it is.
    """

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> str:
        self._folder = os.open(os.path.dirname(self._path), os.O_RDONLY)
        shortcut = f"/proc/self/fd/{self._folder}"
        if os.path.isdir(shortcut):
            return os.path.join(shortcut, os.path.basename(self._path))
        return self._path

    def __exit__(self, *_: object) -> None:
        os.close(self._folder)


def leave_request(board: str, request_id: str, request: object) -> None:
    """Write a request as a JSON file in the runtime folder, for another process to read.

    That is how `status` and the queue get a prompt's details, and a started agent its instructions. An answer to a
    prompt never travels through such a file.
    """
    with open(_request_file(folder(board), request_id), "w", encoding="ascii") as file:
        json.dump(request, file)


def read_request(request_id: str) -> object:
    try:
        with open(request_file(request_id), "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def take_request(place: str, request_id: str) -> object:
    """Read a request from the folder `place`, and delete it.

    The folder is given because the reader's environment may lead to another runtime folder than the writer's.
    """
    with open(file := _request_file(place, request_id), "rb") as opened:
        request = json.load(opened)
    os.remove(file)
    return request


def drop_request(request_id: str) -> None:
    try:  # noqa: SIM105 (contextlib is too slow to import here)
        os.remove(request_file(request_id))
    except OSError:
        pass


def sweep() -> None:
    """Delete requests that are over 30 days old, such as those of a board that was deleted while an agent waited."""
    with os.scandir(folder()) as entries:
        for entry in entries:
            if entry.name.startswith("request-") and time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                os.remove(entry)


def request_file(request_id: str) -> str:
    return _request_file(folder(), request_id)


def _request_file(place: str, request_id: str) -> str:
    return os.path.join(place, f"request-{request_id}.json")
