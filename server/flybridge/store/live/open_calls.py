"""The tool calls that have begun and not returned: a file for each, in `activity/open/<the agent's host id>/`.

It is empty unless the call has asked for permission. Hooks run this around every tool call, so it imports only
`os` and `time`.
"""

import os
import time

from flybridge.store.live.signals import file_name

BATCH_SECONDS = 5  # a call that begins this much later than another is not of its batch


def begin(board: str, agent: str, call: str, *, alone: bool) -> None:
    """`alone` ends those of earlier batches, for a host that has no event for a call that fails or is refused."""
    if alone:
        end(board, agent, [name for name, at in begun(board, agent).items() if time.time() - at > BATCH_SECONDS])
    folder = _folder(board, agent)
    for part in (os.path.join(board, "activity"), os.path.dirname(folder), folder):  # never the board's own
        try:  # noqa: SIM105 (contextlib is too slow to import here)
            os.mkdir(part)
        except FileExistsError:
            pass
    os.close(os.open(os.path.join(folder, file_name(call)), os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o666))


def begun(board: str, agent: str) -> dict[str, float]:
    """When each began."""
    try:
        with os.scandir(_folder(board, agent)) as entries:
            return {entry.name: entry.stat().st_mtime for entry in entries}
    except OSError:
        return {}


def mark(board: str, agent: str, call: str, *, asked: bool) -> bool:
    """False if no such call is open. Its time starts again, since waiting is not running."""
    try:
        with open(os.path.join(_folder(board, agent), file_name(call)), "r+b") as file:
            file.truncate(int(asked))
    except OSError:
        return False
    return True


def asked(board: str, agent: str) -> list[str]:
    try:
        with os.scandir(_folder(board, agent)) as entries:
            return [entry.name for entry in entries if entry.stat().st_size]
    except OSError:
        return []


def end(board: str, agent: str, calls: list[str] | None = None) -> None:
    """These, or all."""
    for call in begun(board, agent) if calls is None else calls:
        try:  # noqa: SIM105
            os.remove(os.path.join(_folder(board, agent), file_name(call)))
        except FileNotFoundError:
            pass


def forget(board: str, agent: str) -> None:
    end(board, agent)
    try:  # noqa: SIM105
        os.rmdir(_folder(board, agent))
    except OSError:
        pass


def _folder(board: str, agent: str) -> str:
    return os.path.join(board, "activity", "open", file_name(agent))
