"""A commit as one line of the log."""

from pydantic_core import from_json, to_json

from flybridge.model.event import Change, Commit, Event


def encode(commit: Commit) -> bytes:
    line = {
        "commit": commit.number,
        "time": commit.time,
        "events": [event._asdict() for event in commit.events],
        "changes": [change._asdict() for change in commit.changes],
    }
    return to_json(line, inf_nan_mode="null") + b"\n"


def decode(line: bytes) -> Commit:
    """Raises ValueError if the line is not a commit."""
    try:
        parsed = from_json(line)
        events = [Event(**event) for event in parsed["events"]]
        return Commit(parsed["commit"], parsed["time"], events, [Change(**change) for change in parsed["changes"]])
    except (KeyError, TypeError) as error:
        raise ValueError("it is not a commit") from error
