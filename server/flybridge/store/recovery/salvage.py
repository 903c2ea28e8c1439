"""Making a usable log from what is left of a damaged one, its backups, the index and the JSON files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from flybridge import stored_paths
from flybridge.model.agent import Agent
from flybridge.model.errors import FlybridgeError
from flybridge.model.event import Change, Commit, Event
from flybridge.model.record import Key, Record
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.store.board import Board
from flybridge.store.disk import read_json
from flybridge.store.folder import TASK_FILE, Folder, read_header
from flybridge.store.index.entries import RECORD_TYPES
from flybridge.store.json_files import file_of
from flybridge.store.log import lines
from flybridge.store.recovery.backups import backups_of
from flybridge.store.task_files import parse_task
from flybridge.store.transaction import document_of

Records = dict[tuple[str, Key], Record]
_COMMIT = TypeAdapter(Commit)


class Salvage(NamedTuple):
    commits: list[Commit]  # numbered from 1, without a gap
    recovered: int  # commits that the log itself had lost


def salvage(folder: Folder, identity: str | None, index: Board | None, now: float) -> Salvage:
    """Return every commit that can be found, followed by one that brings each record up to its latest known state."""
    found = _commits_in(folder.path)
    own = len(found)
    for backup in backups_of(folder):
        copied = _commits_in(backup.path)
        if _same_history(found, copied, identity is not None and _identity_of(backup.path) == identity):
            found = copied | found
    recovered = len(found) - own
    indexed: Records = {}
    with suppress(FlybridgeError, ValueError):
        if index and index.index.head().number >= max(found, default=0):
            indexed = {(table, one.key): one for table, kind in RECORD_TYPES.items() for one in index.every(kind)}
            found = _events_by_commit(index) | found

    records: Records = {}
    commits = _replayed((found[number] for number in sorted(found)), records)
    latest = dict(indexed or records)
    latest.update(_newer_files(folder, latest))
    _mend_graph(latest)
    changes = [_change(place, records.get(place), latest.get(place)) for place in records | latest]
    commits.append(Commit(len(commits) + 1, now, [], [change for change in changes if change.was != change.now]))
    return Salvage(commits, recovered)


def _commits_in(board: Path) -> dict[int, Commit]:
    found = {}
    for segment in sorted(board.glob(f"{stored_paths.LOG}/*.jsonl")):
        for line in segment.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines():
            with suppress(ValueError):
                commit = _COMMIT.validate_python(lines.decode(line))
                found[commit.number] = commit
    return found


def _identity_of(board: Path) -> str | None:
    with suppress(FlybridgeError):
        if header := read_header(board):
            return header.id
    return None


def _same_history(one: dict[int, Commit], other: dict[int, Commit], same_id: bool) -> bool:
    """True if the commits that both logs have were made at the same times. If they share none, `same_id` decides."""
    both = one.keys() & other.keys()
    if not both:
        return same_id
    return all(one[number].time == other[number].time for number in both)


def _events_by_commit(index: Board) -> dict[int, Commit]:
    """Rebuild commits from the index, which has their events, such as decisions and issues, but not their changes."""
    numbers: dict[int, int] = dict(index.index.run("SELECT seq, number FROM events"))
    groups = {number: list(events) for number, events in groupby(index.history.events(), lambda e: numbers[e.seq])}
    return {number: Commit(number, events[0].time, events, []) for number, events in groups.items()}


def _replayed(commits: Iterable[Commit], records: Records) -> list[Commit]:
    """Apply the commits to `records`, and return them renumbered, without what cannot apply after a lost commit."""
    replayed: list[Commit] = []
    seq = 0
    for commit in commits:
        events: list[Event] = []
        for event in commit.events:
            if event.seq > seq:
                events.append(event)
                seq = event.seq
        changes = [made for change in commit.changes if (made := _apply(change, records))]
        replayed.append(Commit(len(replayed) + 1, commit.time, events, changes))
    return replayed


def _apply(change: Change, records: Records) -> Change | None:
    place = change.table, change.key
    old = records.get(place)
    document = change.applied_to(document_of(old))
    if document is None:
        if old and change.table == Agent.table:
            return _change(place, records.pop(place), None)
        return None
    try:
        new = RECORD_TYPES[change.table].model_validate(document)
    except (KeyError, ValueError):
        return None
    if new.key != change.key:
        return None
    records[place] = new
    return _change(place, old, new)


def _change(place: tuple[str, Key], old: Record | None, new: Record | None) -> Change:
    return Change.between(*place, document_of(old), document_of(new))


def _newer_files(folder: Folder, known: Records) -> Records:
    """Return the records in the JSON files, except tasks whose revision is older than the known one.

    Files are written after the log, so they normally hold its last state.
    """
    newer: Records = {}
    for record in _records_in_files(folder):
        old = known.get((record.table, record.key))
        if not (isinstance(old, Task) and isinstance(record, Task) and record.rev < old.rev):
            newer[record.table, record.key] = record
    return newer


def _records_in_files(folder: Folder) -> Iterator[Record]:
    """Yield the records that Flybridge wrote to JSON files.

    A task file that it never wrote, or that does not parse, is skipped. It is later adopted or reported as usual.
    """
    for file in folder.path.glob("task_*.json"):
        with suppress(OSError, ValueError):
            name = TASK_FILE.fullmatch(file.name)
            if name and (task := parse_task(file.read_bytes(), file.name, int(name[1]))).rev:
                yield task
    for kind in (Workflow, Agent):
        for file in folder.path.glob(f"{kind.table}/*.json"):
            with suppress(OSError, ValueError):
                document = read_json(file)
                if isinstance(document, dict):
                    document.pop("state", None)  # an agent's, for people to read
                record = kind.model_validate(document)
                if file == file_of(folder, record.table, record.key):
                    yield record


def _mend_graph(records: Records) -> None:
    """Drop each reference to a lost record and each edge that closes a cycle, and write every edge in both tasks."""
    tasks = {task.id: task for task in records.values() if isinstance(task, Task) and task.removed_in is None}
    waits = {task.id: [needed for needed in task.dependencies if needed in tasks] for task in tasks.values()}
    parents = {task.id: task.parent_task_id for task in tasks.values() if task.parent_task_id in tasks}
    while cycle := _cycle(waits, parents):
        needed, waiter = cycle[:2]
        if needed in waits[waiter]:
            waits[waiter].remove(needed)
        else:
            del parents[needed]
    blocks: dict[int, list[int]] = {task_id: [] for task_id in tasks}
    for waiter in sorted(waits):
        for needed in waits[waiter]:
            blocks[needed].append(waiter)
    for task in tasks.values():
        workflow_id = task.workflow_id
        if (Workflow.table, workflow_id or 0) not in records:
            workflow_id = None
        records[Task.table, task.id] = task.changed(
            dependencies=tuple(waits[task.id]),
            blocks=tuple(blocks[task.id]),
            parent_task_id=parents.get(task.id),
            workflow_id=workflow_id,
        )


def _cycle(waits: dict[int, list[int]], parents: dict[int, int]) -> list[int]:
    """Return a cycle of task ids, in which each task is needed by the next, or an empty list if there is none."""
    sorter: TopologicalSorter[int] = TopologicalSorter(waits)
    for child, parent in parents.items():
        sorter.add(parent, child)
    try:
        sorter.prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
