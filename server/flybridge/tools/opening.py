"""The server's stdin and stdout. While the MCP SDK loads, a session's first requests are answered from a cache.

The cache holds only answers that the SDK gave earlier. The SDK still receives every line, so its state is the same as
without the cache. Its own answer to a request that was already answered is not sent, but updates the cache.
"""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from flybridge import stored_paths
from flybridge.store.disk import replace_file, stamp
from flybridge.store.user.user_data import data_folder

_GREETINGS = ("initialize", "notifications/initialized", "server/discover")  # later answers depend on these
_LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
_MOST_KEPT = 200


class Wire:
    def __init__(self, *settings: str) -> None:
        """Take over stdin and stdout, and start reading. Anything else that the process prints goes to stderr.

        `settings` must hold everything besides the code that the cached answers depend on.
        """
        self._in, self._out = os.fdopen(os.dup(0), "rb", closefd=False), os.fdopen(os.dup(1), "wb", closefd=False)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._folder, self._context = data_folder() / stored_paths.OPENINGS, [*settings, *_code_stamps()]
        self._lock = threading.Lock()
        self._early: list[bytes] = []
        self._deliver: Callable[[bytes], object] = self._early.append
        self._is_opening = self._may_answer = True
        # By request id: the request's cache file, and the answer that was sent from it, or None.
        self._awaited: dict[int | str, tuple[Path, object]] = {}
        threading.Thread(target=self._listen, daemon=True).start()

    def hand_over(self, deliver: Callable[[bytes], object]) -> None:
        """Stop answering from the cache, because the SDK has loaded.

        `deliver` is called with every line of stdin from the very first, and with an empty line when stdin closes.
        """
        with self._lock:
            for line in self._early:
                deliver(line)
            self._deliver, self._may_answer = deliver, False

    def write(self, line: str) -> None:
        """Send a line from the SDK, unless its request was answered from the cache. Cache new opening answers."""
        if not self._awaited:
            self._send(line)
            return
        message = json.loads(line)
        file, given = None, None
        if "method" not in message:
            file, given = self._awaited.pop(message.get("id", ""), (None, None))
        if given is None:
            self._send(line)
        if file and (given is not None or "result" in message) and message.get("result") != given:
            _write_cached(file, message.get("result"))

    def _listen(self) -> None:
        with suppress(OSError):
            for line in self._in:
                with self._lock:
                    self._is_opening = self._is_opening and self._take(line)
                    self._deliver(line)
        with self._lock:
            self._deliver(b"")

    def _take(self, line: bytes) -> bool:
        """Answer a request from the cache if possible. Return True if the line is still part of the opening."""
        try:
            request = {**json.loads(line.decode())}
        except (ValueError, TypeError, RecursionError):
            return False
        number = request.pop("id", False)
        if request.get("method") not in (*_GREETINGS, *_LISTS):
            return False
        asked = [*self._context, json.dumps([request, number is False])]
        if request["method"] in _GREETINGS:
            self._context = asked
        if type(number) not in (int, str) or number in self._awaited:
            return number is False
        file = self._folder / hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:32]
        given = _read_cached(file) if self._may_answer else None
        self._awaited[number], self._may_answer = (file, given), given is not None
        if given is not None:
            self._send(json.dumps({"jsonrpc": "2.0", "id": number, "result": given}) + "\n")
        return True

    def _send(self, line: str) -> None:
        with suppress(OSError):  # the client may have gone, but the calls that it made must still be carried out
            self._out.write(line.encode())
            self._out.flush()


def _code_stamps() -> Iterable[str]:
    """Return the size and time of each file that an answer may depend on.

    Version numbers are not enough: reading them is slow, and an installation from a clone changes without a new one.
    """
    files = [spec.origin for spec in map(find_spec, ("mcp", "pydantic")) if spec and spec.origin]
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        if "__pycache__" in subfolders:
            subfolders.remove("__pycache__")
        files += [os.path.join(folder, name) for name in names if name.endswith((".py", ".md"))]
    return sorted(f"{file} {stamp(os.stat(file))}" for file in files)


def _read_cached(file: Path) -> object:
    """Return the answer in this file, or None unless the file is exactly what `_write_cached` wrote under this name."""
    with suppress(OSError):
        if file.is_file():
            checksum, _, content = file.read_bytes().partition(b"\n")
            if checksum == _checksum(file, content):
                return json.loads(content)
    return None


def _checksum(file: Path, content: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + content).hexdigest().encode()


def _write_cached(file: Path, result: object) -> None:
    with suppress(OSError):  # without the cache, the next start is only slower
        file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        content = json.dumps(result).encode()
        replace_file(file, _checksum(file, content) + b"\n" + content)
        for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_MOST_KEPT]:
            old.unlink()
