"""A commit as one line of the log."""

from collections.abc import Iterable
from io import BytesIO

from pydantic_core import from_json, to_json

from flybridge.model.event import Change, Commit, Event


def encode(commit: Commit, new_tasks: Iterable[tuple[int, bytes]] = ()) -> bytes:
    """Return a commit as one line of JSON. `new_tasks` adds a change for each new task, given as its id and JSON."""
    line = {
        "commit": commit.number,
        "time": commit.time,
        "events": [event._asdict() for event in commit.events],
        "changes": [change._asdict() for change in commit.changes],
    }
    encoded = BytesIO()
    comma = b"," if commit.changes else b""
    encoded.write(memoryview(to_json(line, inf_nan_mode="null"))[: -len(b"]}")])
    for task_id, document in new_tasks:
        encoded.write(b'%b{"table":"tasks","key":%d,"was":null,"now":%b}' % (comma, task_id, document))
        comma = b","
    encoded.write(b"]}\n")
    return encoded.getvalue()


def decode(line: bytes) -> Commit:
    """Parse a line of the log. Raises ValueError if the line is not a commit."""
    try:
        parsed = from_json(line)
        events = [Event(**event) for event in parsed["events"]]
        return Commit(parsed["commit"], parsed["time"], events, [Change(**change) for change in parsed["changes"]])
    except (KeyError, TypeError) as error:
        raise ValueError("it is not a commit") from error
