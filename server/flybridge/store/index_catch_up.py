"""Entering log lines that the index lacks: after a crash, from another machine, or all of them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from math import ceil

from pydantic import ValidationError

from flybridge import stored_paths
from flybridge.model.errors import DamagedError, StorageError
from flybridge.model.event import Commit
from flybridge.model.record import Document, Key
from flybridge.model.task import Task
from flybridge.model.wording import explain, one_line
from flybridge.model.workflow import Workflow
from flybridge.store import progress
from flybridge.store.board import Board
from flybridge.store.gc_pause import collector_paused
from flybridge.store.index.database import Head, Index, index_file
from flybridge.store.index.entries import RECORD_TYPES, TASKS_AT_ONCE, Indexer
from flybridge.store.json_files import Files
from flybridge.store.log import lines
from flybridge.store.log.segments import Log, Position
from flybridge.store.transaction import Versions

Batch = list[tuple[Position, Commit]]
_LARGE_BYTES = 1024 * 1024


def catch_up(log: Log, board: Board, files: Files | None) -> None:
    """Call with the local lock held, unless the folder is read-only; then there are no `files` to write."""
    head = board.index.head()
    _insist_on_length(log, head)
    if log.ends_at(head.end) and not log.size(head.end.segment + 1):
        return
    behind = sum(map(log.size, range(head.end.segment, log.end().segment + 1))) - head.end.offset
    is_rebuild = head.number == 0 and behind > _LARGE_BYTES
    name = "Rebuilding the index" if files and not head.number else "Reading the log"
    with progress.stage(name, behind) as reading, collector_paused(), board.index.transaction():
        entry = _Entry(board, files)
        with board.index.filling("events", "tasks") if is_rebuild else nullcontext():
            for batch, end, size in _batches(log, head):
                for share in entry.add(batch, end):
                    reading.advance(ceil(size * share))
                batch.clear()  # or two are in memory while the next is read
            entry.finish()
        if files:
            for table, key in progress.each("Checking files", entry.to_write, "files"):
                record = board.get(RECORD_TYPES[table], key)
                if not (isinstance(record, Workflow) and files.mirrors(record)):
                    files.write({(table, key): record})
            log.set_aside_torn_line(board.index.head().end)
        board.index.run("COMMIT")


def needs_a_long_rebuild(log: Log) -> bool:
    return not index_file(log.board).exists() and (log.size(1) > _LARGE_BYTES or bool(log.size(2)))


def replay(log: Log) -> Board:
    """The board as the log alone gives it, in memory. Refuses a log that is damaged anywhere."""
    board = Board(Index.create(None, ""))
    catch_up(log, board, None)
    return board


def _insist_on_length(log: Log, head: Head) -> None:
    """A log that was cut short or deleted must not pass for a younger board."""
    if log.size(head.end.segment) < head.end.offset:
        raise DamagedError(f"{log.segment(head.end.segment)} is shorter than it was, so commits are missing.")
    if head.number == 0:
        insist_on_a_log(log)


def insist_on_a_log(log: Log) -> None:
    """Files that only a commit writes show that there was one. Other tools write task files and `agents/` too."""
    agents = log.board.glob(f"{stored_paths.AGENTS}/*.json") if log.board.name == stored_paths.BOARD else ()
    if not log.size(1) and (any(agents) or any(log.board.glob(f"{stored_paths.WORKFLOWS}/workflow_*.json"))):
        raise DamagedError(f"The log of {log.board} is missing.")


def _batches(log: Log, head: Head) -> Iterator[tuple[Batch, Position, int]]:
    """A segment at a time, with its end and its bytes, so that a record which changes often is entered once."""
    batch: Batch = []
    end, size = head.end, 0
    for number, (start, line) in enumerate(log.read(head.end), head.number + 1):
        try:
            commit = lines.decode(line)
        except ValueError as error:
            raise damaged_at(log, start, str(error)) from error
        if commit.number != number:
            raise damaged_at(log, start, f"commit {number} is missing")
        batch.append((start, commit))
        end = start.after(line)
        size += len(line)
        if end.offset == 0:
            yield batch, end, size
            batch, size = [], 0
    if batch:
        yield batch, end, size
    if log.size(end.segment + 1):
        raise damaged_at(log, end, "the file ends early")


class _Entry:
    """Enters batches, and notes which records' files may be behind."""

    def __init__(self, board: Board, files: Files | None) -> None:
        self._board = board
        self._files = files
        self._indexer = Indexer(board.index)
        self._stamps: dict[int, str] = {}  # of files that hold just what the log has so far
        self.to_write: set[tuple[str, Key]] = set()

    def add(self, batch: Batch, end: Position) -> Iterator[float]:
        """Yields the share of each part as it is done, since one line may hold a whole import."""
        with _refusing_invalid_records():
            old, documents = self._fold(batch)
            new_tasks = []
            for (table, key), document in documents.items():
                if document is None:
                    self._indexer.drop_agent(key)
                elif table == Task.table and old[table, key] is None:
                    new_tasks.append(document)
                else:
                    self._indexer.put(old[table, key], RECORD_TYPES[table].model_validate(document))
                if table == Task.table:
                    self._stamps.pop(int(key), None)
            self.to_write.update(documents)
            starts = range(0, len(new_tasks), TASKS_AT_ONCE)
            share = 1 / (len(starts) + 2)
            yield share
            for start in starts:
                self._add_tasks([*map(Task.model_validate, new_tasks[start : start + TASKS_AT_ONCE])])
                yield share
            self._indexer.add_commits(batch, end)
            yield share

    def finish(self) -> None:
        with _refusing_invalid_records():
            self._indexer.finish()
        if self._files:
            self._files.set_stamps(self._stamps)

    def _fold(self, batch: Batch) -> tuple[Versions, dict[tuple[str, Key], Document | None]]:
        """Each record before the batch, and its document after it."""
        old: Versions = {}
        documents: dict[tuple[str, Key], Document | None] = {}
        last_task = self._board.last_id(Task)
        for _, commit in batch:
            for change in commit.changes:
                table, key = place = change.table, change.key
                if place not in old:
                    is_new = table == Task.table and int(key) > last_task
                    record = old[place] = None if is_new else self._board.get(RECORD_TYPES[table], key)
                    documents[place] = record.document() if record else None
                documents[place] = change.applied_to(documents[place])
        return old, documents

    def _add_tasks(self, tasks: list[Task]) -> None:
        for task, document in zip(tasks, self._indexer.add_tasks(tasks), strict=True):
            if self._files and task.removed_in is None and (seen := self._files.stamp_if_same(task.id, document)):
                self._stamps[task.id] = seen
                self.to_write.discard((Task.table, task.id))


@contextmanager
def _refusing_invalid_records() -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else one_line(repr(error))
        raise DamagedError(f"The log holds a record that is not valid ({cause}).") from error


def damaged_at(log: Log, at: Position, cause: str) -> StorageError:
    line = 1 + sum(start < at for start, _ in log.read(Position(at.segment, 0)))
    return DamagedError(f"{log.segment(at.segment)} is damaged at line {line}: {cause}.")
