"""Entering log lines that the index lacks: after a crash, from another machine, or all of them."""

from collections.abc import Iterator

from pydantic import ValidationError

from flybridge.model.errors import DamagedError, StorageError
from flybridge.model.event import Commit
from flybridge.model.record import Document, Key
from flybridge.model.wording import explain, one_line
from flybridge.store.board import Board
from flybridge.store.index.database import Head, Index
from flybridge.store.index.indexing import RECORD_TYPES, Indexer
from flybridge.store.json_files import Files
from flybridge.store.location import BOARD_NAME
from flybridge.store.log import lines
from flybridge.store.log.segments import Log, Position
from flybridge.store.transaction import Versions

Batch = list[tuple[Position, Commit]]


def catch_up(log: Log, board: Board, files: Files | None) -> None:
    """Call with the local lock held, unless the folder is read-only; then there are no `files` to write."""
    head = board.index.head()
    _insist_on_length(log, head)
    if log.ends_at(head.end) and not log.size(head.end.segment + 1):
        return
    touched: set[tuple[str, Key]] = set()
    with board.index.transaction():
        for batch, end in _batches(log, head):
            touched.update(_enter(board, batch, end))
        if files:
            for table, key in touched:
                files.write({(table, key): board.get(RECORD_TYPES[table], key)})
            log.set_aside_torn_line(board.index.head().end)
        board.index.run("COMMIT")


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
    agents = log.board.glob("agents/*.json") if log.board.name == BOARD_NAME else ()
    if not log.size(1) and (any(agents) or any(log.board.glob("workflows/workflow_*.json"))):
        raise DamagedError(f"The log of {log.board} is missing.")


def _batches(log: Log, head: Head) -> Iterator[tuple[Batch, Position]]:
    """A segment at a time, so that a record which changes often is entered once."""
    batch: Batch = []
    end = head.end
    for number, (start, line) in enumerate(log.read(head.end), head.number + 1):
        try:
            commit = lines.decode(line)
        except ValueError as error:
            raise damaged_at(log, start, str(error)) from error
        if commit.number != number:
            raise damaged_at(log, start, f"commit {number} is missing")
        batch.append((start, commit))
        end = start.after(line)
        if end.offset == 0:
            yield batch, end
            batch = []
    if batch:
        yield batch, end
    if log.size(end.segment + 1):
        raise damaged_at(log, end, "the file ends early")


def _enter(board: Board, batch: Batch, end: Position) -> Versions:
    old: Versions = {}
    documents: dict[tuple[str, Key], Document | None] = {}
    indexer = Indexer(board.index)
    try:
        for _, commit in batch:
            for change in commit.changes:
                place = change.table, change.key
                if place not in old:
                    record = old[place] = board.get(RECORD_TYPES[change.table], change.key)
                    documents[place] = record.document() if record else None
                documents[place] = change.applied_to(documents[place])
        for (table, key), document in documents.items():
            if document is None:
                indexer.drop_agent(key)
            else:
                indexer.put(old[table, key], RECORD_TYPES[table].model_validate(document))
        indexer.add_commits(batch, end)
    except (ValueError, KeyError, TypeError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else one_line(repr(error))
        raise DamagedError(f"The log holds a record that is not valid ({cause}).") from error
    return old


def damaged_at(log: Log, at: Position, cause: str) -> StorageError:
    line = 1 + sum(start < at for start, _ in log.read(Position(at.segment, 0)))
    return DamagedError(f"{log.segment(at.segment)} is damaged at line {line}: {cause}.")
