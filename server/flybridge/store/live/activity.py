"""What agents do in their hosts, in files that need no lock.

`activity/<agent>.jsonl` has the latest tool calls, and its modification time says when the agent was last seen.
`activity/<agent>.edits` outlives that file's cap: it has the paths that the agent edited, and an empty path for each
call, such as a shell command, that could have edited anything. Clocks get set back, so each line is placed by
`after`: the last event at which a task changed status, which the board leaves in `activity/position`.
A call is noted before its host asks for permission, so later lines give its `fate`: `asked`, then `ran` or `refused`.

Hooks run this around every tool call, so it imports only `json` and `os`.
"""

import json
import os

_CAP_BYTES = 128 * 1024
_EDITS_CAP_BYTES = 1024 * 1024
ANYONE = ""  # in place of an agent whose name is not known


def calls_file(board: str, agent: str) -> str:
    return os.path.join(board, "activity", f"{agent}.jsonl")


def edits_file(board: str, agent: str) -> str:
    return os.path.join(board, "activity", f"{agent}.edits")


def touch(board: str, agent: str, now: float) -> None:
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


def record_call(board: str, agent: str, now: float, tool: str, target: str = "") -> None:
    """`target` is a short hint, such as a path; never a tool's output or a file's content."""
    file = calls_file(board, agent)
    if _append(file, [{"time": now, "tool": tool[:60], "target": target[:120]}]) > _CAP_BYTES:
        _rewrite(file, read_lines(file)[-100:])
    os.utime(file, (now, now))


def record_edits(board: str, agent: str, now: float, paths: list[str], call: str = "", fate: str = "") -> None:
    """`paths` are absolute, or one empty string for a call that could have edited anything."""
    facts = _position(board) | ({"call": call} if call else {}) | ({"fate": fate} if fate else {})
    _add_edits(board, agent, [{"time": now, "path": path, **facts} for path in paths])


def record_fate(board: str, agent: str, call: str, fate: str) -> None:
    """Of the agent's latest call with this key."""
    _add_edits(board, agent, [{"call": call, "fate": fate, **_position(board)}])


def record_gap(board: str) -> None:
    """A hook failed, so somebody's edit may have gone unseen."""
    _add_edits(board, ANYONE, [{"gap": True, **_position(board)}])


def begin_edits(board: str, agent: str, seq: int) -> None:
    """While this line is there, the file is known to reach back to that event."""
    _add_edits(board, agent, [{"after": seq}])


def advance(board: str, seq: int) -> None:
    _rewrite(_position_file(board), [{"after": seq}])


def read_lines(file: str, last_bytes: int | None = None) -> list[dict[str, str | float]]:
    try:
        with open(file, "rb") as stream:
            if last_bytes:
                stream.seek(max(0, os.fstat(stream.fileno()).st_size - last_bytes))
            lines = stream.read().splitlines()
    except OSError:
        return []
    parsed = []
    for line in lines:
        try:
            value = json.loads(line)
        except ValueError:
            continue  # cut by a crash, or by `last_bytes`
        if isinstance(value, dict):
            parsed.append(value)
    return parsed


def hand_over(board: str, old_name: str, new_name: str) -> None:
    for file_of in (calls_file, edits_file):
        if os.path.exists(file_of(board, old_name)):
            _append(file_of(board, new_name), read_lines(file_of(board, old_name)))
            os.remove(file_of(board, old_name))


def _position_file(board: str) -> str:
    return os.path.join(board, "activity", "position")


def _position(board: str) -> dict[str, str | float]:
    return next(iter(read_lines(_position_file(board))), {})


def _add_edits(board: str, agent: str, lines: list[dict[str, str | float]]) -> None:
    """At the cap, repeats go first. If the oldest lines must go too, a gap is noted in their place."""
    file = edits_file(board, agent)
    if _append(file, lines) <= _EDITS_CAP_BYTES:
        return
    # Without repeats no call can be told from another, so each counts as run, and each prompt as never answered.
    bare = ({key: value for key, value in line.items() if key != "call"} for line in read_lines(file))
    kept = list({(one.get("path"), one.get("after"), "gap" in one, one.get("fate")): one for one in bare}.values())
    excess = sum(len(json.dumps(line)) + 1 for line in kept) - _EDITS_CAP_BYTES // 2
    cut = 0
    while excess > 0:
        excess -= len(json.dumps(kept[cut])) + 1
        cut += 1
    if cut:
        kept[:cut] = [{"gap": True, "after": max(float(line.get("after", 0)) for line in kept[:cut])}]
    _rewrite(file, kept)


def _append(file: str, lines: list[dict[str, str | float]]) -> int:
    if not os.path.isdir(os.path.dirname(file)):
        try:  # noqa: SIM105 (contextlib is too slow to import here)
            os.mkdir(os.path.dirname(file))
        except FileExistsError:
            pass
    with open(file, "ab", buffering=0) as stream:
        stream.write("".join(json.dumps(line) + "\n" for line in lines).encode())
        return stream.tell()


def _rewrite(file: str, lines: list[dict[str, str | float]]) -> None:
    draft = f"{file}.{os.getpid()}.tmp"
    _append(draft, lines)
    os.replace(draft, file)
