"""Bringing a mirror into line with an erasure that another machine has made in the database."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic_core import from_json

from flybridge.model.erasure import MARK, SHORTEST, Erasure, erased_between
from flybridge.store.disk import replace_file
from flybridge.store.folder import Folder
from flybridge.store.log.erasure_orders import Order, place_order
from flybridge.store.log.segments import ERASURE_EVENT, Log, Position


def follow(folder: Folder, log: Log, news: Sequence[bytes], fetch: Callable[[Position, Position], list[bytes]]) -> None:
    """Apply to this mirror any erasure that the new lines announce. Call before those lines are added.

    `fetch` returns the database's lines between two positions in one segment.

    The database never learns which texts were erased. The mirror works them out from how its own lines differ from the
    database's, and places an order to erase them from its other files.
    """
    events = [event for line in news if ERASURE_EVENT in line for event in from_json(line)["events"]]
    told = [event["data"] for event in events if event["type"] == "board.erased"]
    if not told or not log.size(1):
        return
    since, end = min(Position(*data["since"]) for data in told), log.end()
    starts = [max(since, Position(number, 0)) for number in range(since.segment, end.segment + 1)]
    segments, pieces = {}, set[tuple[str, str]]()
    for start in (start for start in starts if start < end):
        file = Path(log.segment(start.segment))
        old = file.read_bytes()
        new = old[: start.offset] + b"".join(fetch(start, end))
        for before, after in zip(old.splitlines(), new.splitlines(), strict=True):
            if before != after:
                pieces.update(erased_between(from_json(before), from_json(after)))
        segments[file] = new
    erasure = Erasure(
        texts=tuple(sorted(piece for piece, mark in pieces if mark == MARK and len(piece) >= SHORTEST)),
        names={piece: mark for piece, mark in pieces if mark != MARK},
        tasks={task_id: created for data in told for task_id, created in data["tasks"]},
        spares_code=True,
    )
    place_order(folder, Order(erasure=erasure))
    for file, content in segments.items():
        replace_file(file, content, durable=True)
