"""One process's handle on a board: reading it, committing to it and following it."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Self

from pydantic_core import PydanticSerializationError

from flybridge.model.errors import InvalidError, StorageError
from flybridge.model.event import Commit
from flybridge.model.settings import Settings
from flybridge.model.task import Task
from flybridge.store import backups, lines
from flybridge.store.board import Board
from flybridge.store.files import Files
from flybridge.store.folder import Folder
from flybridge.store.following import catch_up
from flybridge.store.index import INDEX_VERSION, Index
from flybridge.store.log import Log, Position
from flybridge.store.settings import read_settings
from flybridge.store.transaction import Transaction


class UnseenEditsError(Exception):
    """The commit would overwrite task files that someone edited. Adopt the edits, then decide again."""

    def __init__(self, task_ids: list[int]) -> None:
        self.task_ids = task_ids


class Store:
    """Safe to share between threads. Nothing is opened until it is first used."""

    def __init__(self, folder: Folder, clock: Callable[[], float] | None = None) -> None:
        self.folder = folder
        self.log = Log(folder.path)
        self.now = clock or self.log.now
        self._opening = threading.RLock()
        self._reader: Index | None = None  # never waits for a commit in another thread
        self._writer: Index | None = None
        self._empty: Board | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None  # holds the index of a read-only board
        self._settings: Settings | None = None
        self.wrote = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.wrote:
            with suppress(OSError, StorageError):
                self.back_up()
        self.wrote = False
        for index in filter(None, (self._reader, self._writer)):
            index.close()
        self._reader = self._writer = None
        self.log.close()
        if self._scratch:
            self._scratch.cleanup()
            self._scratch = None

    def exists(self) -> bool:
        return self._reader is not None or self.folder.exists()

    @property
    def read_only(self) -> bool:
        return self._scratch is not None

    def settings(self) -> Settings:
        """The last good settings, or the defaults. What must not run on a guess calls `read_settings`."""
        with suppress(InvalidError):
            self._settings = read_settings(self.folder.root)
        return self._settings or Settings()

    def read(self) -> Board:
        """The board with every acknowledged commit in it. One that does not exist yet is empty."""
        reader = self._reader
        if reader and reader.usable() and self.log.ends_at(reader.head().end):
            return Board(reader)
        if not self.exists():
            self._empty = self._empty or Board(Index.create(None, ""))
            return self._empty
        with self.named_failures():
            self._open()
            with self._local_lock():
                self._follow()
        assert self._reader
        return Board(self._reader)

    @contextmanager
    def write(self, actor: str) -> Iterator[Transaction]:
        """Decide and commit under the lock. If the body raises, nothing changes."""
        settings = self.settings()
        with self.named_failures():
            self._open()
            if self.read_only:
                raise StorageError(f"The board {self.folder.path} is read-only. Make it writable, then call again.")
            with self.log.lock():
                index = self._follow()
                with index.transaction():
                    tx = Transaction(index, self.folder, actor, self.now(), self.log.machine, settings)
                    yield tx
                    self._commit(tx)

    def commits(self, after: int, until: int) -> Iterator[Commit]:
        """The commits numbered `after + 1` to `until`."""
        for row in self.read().index.run("SELECT segment, offset FROM commits WHERE number = ?", after + 1):
            for _, line in islice(self.log.read(Position(*row)), max(0, until - after)):
                yield lines.decode(line)

    def back_up(self) -> None:
        head = self.read().index.head()
        if head.number:
            backups.back_up(self.folder, head.board, head.end)

    def _commit(self, tx: Transaction) -> None:
        files = Files(self.folder, tx)
        files.accept(tx.files_seen)
        if edited := files.unseen(int(key) for table, key in tx.after if table == Task.table):
            raise UnseenEditsError(edited)
        if (changes := tx.changes()) or tx.events:
            head = tx.index.head()
            commit = Commit(head.number + 1, tx.now, tx.events, changes)
            line = lines.encode(commit)
            tx.indexer.add_commits([(head.end, commit)], head.end.after(line))
            self.log.append(head.end, line)
            self.wrote = True
        # The commit stands. If the rest fails, or this process dies, the next holder of the lock finishes it.
        with suppress(StorageError):
            files.write({(Task.table, task_id): tx.get(Task, task_id) for task_id in tx.files_to_rewrite} | tx.after)
            tx.index.run("COMMIT")

    def _open(self) -> None:
        """Open the index, creating the board or the index if need be."""
        if self._reader and self._reader.usable():
            return
        if self._reader and not self.folder.exists():
            raise StorageError(
                f"The board {self.folder.path} was deleted while in use. "
                "Run `flybridge restore` to bring it back, or `flybridge init` to start an empty one."
            )
        self.folder.identity()  # refuses a newer format before anything is touched
        if self.folder.path.is_dir() and not os.access(self.folder.path, os.W_OK):
            self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="flybridge-")
        elif not (self.folder.path / "board.json").exists():
            self.folder.make()
        with self._local_lock():
            if not (self._reader and self._reader.usable()):
                self._connect()

    def _connect(self) -> Index:
        identity = self.folder.identity()
        if identity is None:
            identity = "" if self.read_only else self.folder.write_header()
        cache = Path(self._scratch.name) if self._scratch else self.folder.path / "cache"
        file = cache / f"index-{INDEX_VERSION}.sqlite"
        self._writer = Index.open(file, identity) or Index.create(file, identity)
        self._reader = Index(file)
        return self._writer

    def _follow(self) -> Index:
        """With the local lock held: the writer's index, level with the log."""
        index = self._writer if self._writer and self._writer.usable() else self._connect()
        end = index.head().end
        if self.log.size(end.segment) < end.offset:
            raise StorageError(
                f"{self.log.segment(end.segment)} is shorter than it was, so commits are missing. "
                "Run `flybridge doctor --repair`."
            )
        if not self.log.ends_at(end) or self.log.size(end.segment + 1):
            board = Board(index)
            catch_up(self.log, board, None if self.read_only else Files(self.folder, board))
        return index

    def _local_lock(self) -> AbstractContextManager[object]:
        return self._opening if self.read_only else self.log.local_lock()

    @contextmanager
    def named_failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            place = error.filename or self.folder.path
            raise StorageError(f"Cannot use {place}: {error.strerror or error}. Nothing was changed.") from error
        except PydanticSerializationError as error:
            raise InvalidError(f"A value in the call cannot be stored: {error}.") from error
