"""Bringing the index up to date with the log: after a crash, after another machine's commits, or from scratch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    """Add to the index every commit that it lacks, and update the JSON files of the records that changed.

    Call with the local lock held. For a read-only folder no lock is needed, and `files` is None.
    """
    head = board.index.head()
    _refuse_shortened_log(log, head)
    if log.ends_at(head.end) and not log.size(head.end.segment + 1):
        return
    behind = sum(map(log.size, range(head.end.segment, log.end().segment + 1))) - head.end.offset
    is_rebuild = head.number == 0 and behind > _LARGE_BYTES
    name = "Reading the log"
    if files and not head.number:
        name = "Rebuilding the index"
    with progress.stage(name, behind) as reading, collector_paused(), board.index.transaction():
        indexer = _BatchIndexer(board, files)
        with ExitStack() as stack:
            if is_rebuild:
                stack.enter_context(board.index.without_sql_indexes("events", "tasks"))
            for batch, end, size in _batches(log, head):
                for share in indexer.add(batch, end):
                    reading.advance(ceil(size * share))
                batch.clear()  # frees it before the next batch is read
            indexer.finish()
        if files:
            for table, key in progress.each("Checking files", indexer.to_write, "files"):
                record = board.get(RECORD_TYPES[table], key)
                if not (isinstance(record, Workflow) and files.mirrors(record)):
                    files.write({(table, key): record})
            log.set_aside_torn_line(board.index.head().end)
        board.index.run("COMMIT")


def needs_a_long_rebuild(log: Log) -> bool:
    return not index_file(log.board).exists() and (log.size(1) > _LARGE_BYTES or bool(log.size(2)))


def replay(log: Log) -> Board:
    """Return a board that is built in memory from the log alone. Raises if the log is damaged anywhere."""
    board = Board(Index.create(None, ""))
    catch_up(log, board, None)
    return board


def _refuse_shortened_log(log: Log, head: Head) -> None:
    """Raise if the log is shorter than the index expects. A cut or deleted log must not pass for a younger board."""
    if log.size(head.end.segment) < head.end.offset:
        raise DamagedError(f"{log.segment(head.end.segment)} is shorter than it was, so commits are missing.")
    if head.number == 0:
        refuse_missing_log(log)


def refuse_missing_log(log: Log) -> None:
    """Raise if the log is missing although the folder has files that only a commit writes.

    Task files prove nothing, since other tools write them too. Nor does `agents/`, outside a `.flybridge` folder.
    """
    if log.size(1):
        return
    has_agents = log.board.name == stored_paths.BOARD and any(log.board.glob(f"{stored_paths.AGENTS}/*.json"))
    if has_agents or any(log.board.glob(f"{stored_paths.WORKFLOWS}/workflow_*.json")):
        raise DamagedError(f"The log of {log.board} is missing.")


def _batches(log: Log, head: Head) -> Iterator[tuple[Batch, Position, int]]:
    """Yield the commits after `head` one segment at a time, each batch with its end position and its size in bytes.

    A record that changes often in a batch is then written to the index only once.
    """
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


class _BatchIndexer:
    """Adds batches of commits to the index, and notes which records' JSON files may be out of date."""

    def __init__(self, board: Board, files: Files | None) -> None:
        self._board = board
        self._files = files
        self._indexer = Indexer(board.index)
        self._stamps: dict[int, str] = {}  # of the task files that already match the log
        self.to_write: set[tuple[str, Key]] = set()

    def add(self, batch: Batch, end: Position) -> Iterator[float]:
        """Add a batch in steps, and yield after each the fraction of the batch that it covered.

        Progress is reported within a batch because one line may hold a whole import.
        """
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
        """Return the records that the batch changes as they were before it, and their documents after it."""
        old: Versions = {}
        documents: dict[tuple[str, Key], Document | None] = {}
        last_task = self._board.last_id(Task)
        for _, commit in batch:
            for change in commit.changes:
                table, key = place = change.table, change.key
                if place not in old:
                    is_new = table == Task.table and int(key) > last_task
                    old[place] = documents[place] = None
                    if not is_new and (record := self._board.get(RECORD_TYPES[table], key)):
                        old[place], documents[place] = record, record.document()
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
