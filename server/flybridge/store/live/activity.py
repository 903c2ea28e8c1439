"""What agents do in their hosts, in files that need no lock.

`activity/<agent>.jsonl` has the latest tool calls, and its modification time says when the agent was last seen. A
call's number is its line's `step`, or else one more than that of the line before.
`activity/gap` has the time at which a hook last failed.
`activity/task_7.json.writer` names the last agent that began a shell command which writes that file.

Hooks run this around every tool call, so it imports next to nothing.
"""

import json
import os

from flybridge import stored_paths, system

_CAP_BYTES = 128 * 1024
_STEP = b'{"step":'  # begins a line that has its number
_LAG_SECONDS = 0.02  # how far file times may lag behind the clock
_WRITING_SECONDS = 10  # a write that comes later than this after an agent's command may just as well be the person's


def calls_file(board: str, agent: str) -> str:
    return os.path.join(board, stored_paths.ACTIVITY, f"{agent}.jsonl")


def steps_file(board: str, agent: str) -> str:
    return os.path.join(board, stored_paths.STEPS, f"{agent}.jsonl")


def touch(board: str, agent: str, now: float) -> None:
    """Record that the agent was seen at this time."""
    try:
        os.utime(calls_file(board, agent), (now, now))
    except FileNotFoundError:
        _append(calls_file(board, agent), [])
        os.utime(calls_file(board, agent), (now, now))


def last_seen(board: str, agent: str) -> float:
    try:
        return os.stat(calls_file(board, agent)).st_mtime
    except OSError:
        return 0.0


def record_call(board: str, agent: str, now: float, tool: str, target: str = "", call_id: str = "") -> int:
    """Append a tool call to the agent's activity file, and return its number among the calls that were noted there.

    `target` is a short hint, such as a path. It is never a tool's output or a file's content.
    """
    file = calls_file(board, agent)
    end = _append(file, [{"time": now, "tool": tool[:60], "target": target[:120], "id": call_id[:80]}])
    number = _number_at(file, end)
    if end > _CAP_BYTES:
        _rewrite(file, numbered_lines(file)[-100:])
    os.utime(file, (now, now))
    return number


def _number_at(file: str, end: int) -> int:
    """Return the number of the call whose line ends at this offset, or 0 if the file has been replaced meanwhile."""
    try:
        with open(file, "rb") as stream:
            content = stream.read(end)
    except FileNotFoundError:
        return 0
    if len(content) < end:
        return 0
    start = content.rfind(_STEP)
    if start < 0:
        return content.count(b"\n")
    digits = content[start + len(_STEP) : content.find(b",", start)].strip()
    if not digits.isdigit():
        return 0
    return int(digits) + content.count(b"\n", start) - 1


def numbered_lines(file: str) -> list[dict[str, str | float]]:
    """Return the calls in an activity file, each with its `step`."""
    numbered, number = [], 0
    for line in _each_line(file):
        number += 1
        if line is not None:
            if isinstance(stored := line.get("step"), int):
                number = stored
            numbered.append({"step": number, **line})
    return numbered


def record_gap(board: str, now: float) -> None:
    """Record that a hook failed at this time, so that some agent's call may have gone unseen."""
    _rewrite(_gap_file(board), [{"time": now}])


def last_gap(board: str) -> float:
    """Return the time at which a hook last failed, or -1 if none has."""
    return max((float(line["time"]) for line in read_lines(_gap_file(board))), default=-1.0)


def note_writer(board: str, file_name: str, agent: str, now: float) -> None:
    _rewrite(_writer_file(board, file_name), [{"time": now, "agent": agent}])


def take_writer(board: str, file_name: str, written_at: float) -> str:
    """Return the agent whose command began just before the file was written, or "". The note is then deleted."""
    file = _writer_file(board, file_name)
    for note in read_lines(file):
        os.remove(file)
        if -_LAG_SECONDS <= written_at - float(note["time"]) <= _WRITING_SECONDS:
            return str(note["agent"])
    return ""


def read_lines(file: str, last_bytes: int | None = None) -> list[dict[str, str | float]]:
    return [line for line in _each_line(file, last_bytes) if line is not None]


def _each_line(file: str, last_bytes: int | None = None) -> list[dict[str, str | float] | None]:
    """Return each line's object, or None for a line that has none."""
    try:
        with open(file, "rb") as stream:
            if last_bytes:
                stream.seek(max(0, os.fstat(stream.fileno()).st_size - last_bytes))
            lines = stream.read().splitlines()
    except OSError:
        return []
    parsed: list[dict[str, str | float] | None] = []
    for line in lines:
        try:
            value = json.loads(line)
        except ValueError:
            value = None  # cut by a crash, or by `last_bytes`
        parsed.append(value if isinstance(value, dict) else None)
    return parsed


def hand_over(board: str, old_name: str, new_name: str) -> None:
    """Move an agent's recorded calls, and their numbers, to the files for its new name."""
    if os.path.exists(steps_file(board, old_name)):
        system.replace(steps_file(board, old_name), steps_file(board, new_name))
    if os.path.exists(calls_file(board, old_name)):
        _append(calls_file(board, new_name), numbered_lines(calls_file(board, old_name)))
        os.remove(calls_file(board, old_name))


def _writer_file(board: str, file_name: str) -> str:
    return os.path.join(board, stored_paths.ACTIVITY, f"{file_name}.writer")


def _gap_file(board: str) -> str:
    return os.path.join(board, stored_paths.LAST_HOOK_FAILURE)


def _append(file: str, lines: list[dict[str, str | float]]) -> int:
    if not os.path.isdir(os.path.dirname(file)):
        try:  # noqa: SIM105 (contextlib is too slow to import here)
            os.mkdir(os.path.dirname(file))
        except FileExistsError:
            pass
    with open(file, "ab", buffering=0, opener=system.appending) as stream:
        stream.write("".join(json.dumps(line) + "\n" for line in lines).encode())
        return stream.tell()


def _rewrite(file: str, lines: list[dict[str, str | float]]) -> None:
    draft = f"{file}.{os.getpid()}.tmp"
    _append(draft, lines)
    system.replace(draft, file)
