"""One process's handle on a board: reading it, committing to it and following it."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Self

from pydantic_core import PydanticSerializationError

from flybridge.model.errors import InvalidError, StorageError
from flybridge.model.event import Commit
from flybridge.model.settings import Settings
from flybridge.model.task import Task
from flybridge.store import progress
from flybridge.store.board import Board
from flybridge.store.folder import FORMAT, Folder, Header
from flybridge.store.index.database import (
    Index,
    IndexFailedError,
    discard_cache,
    discard_earlier_indexes,
    index_file,
    refuse_old_sqlite,
)
from flybridge.store.index_catch_up import catch_up, damaged_at, refuse_missing_log
from flybridge.store.json_files import Files
from flybridge.store.log import backends, lines
from flybridge.store.log.segments import LOCK_SECONDS, Log, Position
from flybridge.store.masked_records import masked_event
from flybridge.store.recovery import backups, deletion
from flybridge.store.recovery.deletion import DeletedError
from flybridge.store.settings import FILE_NAME, read_settings, settings_while_broken
from flybridge.store.transaction import Transaction
from flybridge.store.upgrade import note_upgrade, upgrade_records
from flybridge.store.user import known_boards


class UnseenEditsError(Exception):
    """The commit would overwrite task files that someone edited. Adopt the edits, then decide again."""

    def __init__(self, task_ids: list[int]) -> None:
        self.task_ids = task_ids


class Store:
    """A process's access to one board. Threads can share it. Nothing is opened until it is first used."""

    def __init__(
        self, folder: Folder, clock: Callable[[], float] | None = None, *, patience: float = LOCK_SECONDS
    ) -> None:
        """Make a store. `patience` is how many seconds a read or a write waits for the board's lock."""
        refuse_old_sqlite()
        self.folder = folder
        self.log = Log(folder.path, patience=patience)
        self._erasing = str(folder.erasing)
        self.wrote = False
        self.created = False  # whether this process made the board
        self._logged: str | None = None  # the id of the board that this process last saw with commits
        self.clock = clock
        self._thread_lock = threading.RLock()  # never held while waiting for the board's lock
        self._reader: Index | None = None  # never waits for a commit in another thread
        self._writer: Index | None = None
        self._private: Index | None = None  # in memory, while the index in the folder cannot be written
        self._header = Header("")
        self._header_stamp = ""
        self._retired: list[Log] = []
        self._settings: Settings | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.wrote:
            with suppress(OSError, StorageError):
                self.back_up()
        self.wrote = False
        self.close_index()
        for log in (*self._retired, self.log):
            log.close()

    def close_index(self) -> None:
        """Close the index, since Windows cannot delete it while it is open. The next use opens it again."""
        if self._reader:
            self._reader.discard_if_journals_replaced()
        for index in filter(None, (self._reader, self._writer, self._private)):
            index.close()
        self._reader = self._writer = self._private = None

    def now(self) -> float:
        if self.clock:
            return self.clock()
        return self.log.now()

    def exists(self) -> bool:
        return self._reader is not None or self.folder.exists() or self._is_in_a_database()

    def was_deleted(self) -> bool:
        """True if the board had a log and that log is gone.

        Other files prove nothing, since a process may write them again while the folder is being deleted.
        """
        if self.log.size(1):
            return False
        if header := self.folder.header():
            was_here = not header.shared_as and (header.id == self._logged or deletion.had_a_log(self.folder, header))
        else:
            was_open = self._logged is not None or (self._reader is not None and not self.folder.exists())
            was_here = (was_open or deletion.had_a_log(self.folder, None)) and not self._is_in_a_database()
        return was_here and not self.log.size(1)  # another process may just have made the first commit

    def board_above(self) -> str:
        """Return a warning that an enclosing project has a board, which the user may have meant, or an empty string.

        It is given only while there is no board here, or if this process created the board.
        """
        if (self.created or not self.exists()) and (above := self.folder.board_above()):
            here = "has no board, and a write starts one"
            if self.created:
                here = "now has a board of its own"
            return (
                f"{self.folder.root} {here}. There is another above it: "
                f"to use that, set FLYBRIDGE_BOARD or --board to {above}."
            )
        return ""

    @property
    def read_only(self) -> bool:
        return not os.access(self.folder.path, os.W_OK) and self.folder.path.is_dir()

    @property
    def settings_file(self) -> Path:
        return self.folder.root / FILE_NAME

    def settings(self) -> Settings:
        """Return the settings. While their file is invalid, return the last valid ones, or else cautious ones.

        Code that must not go on with a guess calls `read_settings`, which raises.
        """
        with suppress(InvalidError):
            self._settings = read_settings(self.folder.root)
        return self._settings or settings_while_broken(self.folder.root)

    def read(self) -> Board:
        """Return the board with every commit that has reached its folder. A board that does not exist yet is empty."""
        with suppress(IndexFailedError):
            reader = self._reader
            if reader and reader.usable() and self.log.ends_at(reader.head().end):
                return Board(reader)
        if not self.exists():
            self._refuse_if_deleted()
            return Board(self._private_index())
        with self.named_failures():
            try:
                with self.locked():
                    self._catch_up()
            except (OSError, IndexFailedError):  # a read-only folder or a full disk
                self._refuse_if_deleted()
                if not self.log.size(1) and not self.folder.header():
                    raise  # task files that cannot be adopted are not an empty board
                return self._read_privately()
        assert self._reader
        return Board(self._reader)

    @contextmanager
    def write(self, actor: str) -> Iterator[Transaction]:
        """Yield a transaction under the board's lock, and commit it when the block ends.

        If it raises, nothing changes.
        """
        settings = self.settings()
        with self.named_failures(), self.locked(), self.log.lock():
            index = self._catch_up()
            with index.transaction():
                tx = Transaction(index, self.folder, actor, self.now(), self.log.machine, settings)
                if is_earlier := self._is_of_an_earlier_format(index):
                    upgrade_records(tx)
                yield tx
                if is_earlier and tx.after:
                    note_upgrade(tx)
                self._commit(tx)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other threads and processes out of the folder. The board and its index are created if need be."""
        if not self._is_open() and (header := self._prepare()) == self.folder.header():
            self._index_the_mirror(header)
            self.log.refresh()  # a database that is slow to answer must not hold up the lock
        if self.read_only:
            raise PermissionError(0, "the board is read-only", self.folder.path)
        with self.log.local_lock():
            if not self._is_open():
                self._connect()
            yield

    def refresh(self) -> None:
        """Fetch other machines' latest commits now, without waiting for the thread that follows the log."""
        self.reopen_if_replaced()
        if self._reader:
            self.log.refresh()

    def reopen_if_replaced(self) -> None:
        """Open the board again if another process has changed its header, as by sharing it or taking it back."""
        if self._reader and self._header_stamp != self.folder.header_stamp():
            with suppress(OSError), self.locked():
                pass

    def commits_in(self, board: Board, after: int, until: int, *, holding: str = "") -> Iterator[Commit]:
        """Yield the commits numbered `after + 1` to `until`, without taking the lock.

        Those whose line lacks the word `holding` are skipped, which saves decoding them.
        """
        for row in board.index.run("SELECT segment, offset FROM commits WHERE number = ?", after + 1):
            for start, line in islice(self.log.read(Position(*row)), max(0, until - after)):
                if holding.encode() not in line:
                    continue
                try:
                    yield lines.decode(line)
                except ValueError as error:
                    raise damaged_at(self.log, start, str(error)) from error

    def finish_erasing(self) -> None:
        """Carry out an erasure that is under way, if there is one. Every write does so by itself."""
        if os.path.exists(self._erasing) and not self.read_only:
            with self.named_failures(), self.locked():
                self._catch_up()

    def back_up(self) -> None:
        head = self.read().index.head()
        if head.number:
            backups.back_up(self.folder, head.board, head.end)

    @contextmanager
    def named_failures(self) -> Iterator[None]:
        """Turn the block's file-system and serialisation errors into Flybridge errors that name the cause."""
        try:
            yield
        except OSError as error:
            if isinstance(error, FileNotFoundError):
                self._refuse_if_deleted()
            place = error.filename or self.folder.path
            raise StorageError(f"Cannot use {place}: {error.strerror or error}. Nothing was changed.") from error
        except PydanticSerializationError as error:
            raise InvalidError(f"A value in the call cannot be stored: {error}.") from error

    def _commit(self, tx: Transaction) -> None:
        files = Files(self.folder, tx)
        files.accept(tx.files_seen)
        added = sorted(tx.added)
        if edited := files.unseen([*added, *(int(key) for table, key in tx.after if table == Task.table)]):
            raise UnseenEditsError(edited)
        if (changes := tx.changes()) or tx.events or added:
            head = tx.index.head()
            commit = Commit(head.number + 1, tx.now, [*map(masked_event, tx.events)], changes)
            line = lines.encode(commit, progress.each("Saving", tx.task_documents(added), "tasks", len(added)))
            tx.indexer.add_commits([(head.end, commit)], head.end.after(line))
            tx.indexer.finish()
            if self._header.format < FORMAT:
                self._mark_as_upgraded(head.number)
            self.log.append(head.end, line)
            self.wrote = True
            if commit.number == 1:
                self._note_log(head.board)
        # The commit stands. If the rest fails, or this process dies, the next holder of the lock finishes it.
        with suppress(StorageError, OSError):
            files.write({(Task.table, task_id): tx.get(Task, task_id) for task_id in tx.files_to_rewrite} | tx.after)
            files.write_added(added)
            tx.index.run("COMMIT")
        for change in tx.afterwards:
            with suppress(OSError):
                change()

    def _is_of_an_earlier_format(self, index: Index) -> bool:
        """True if the records need upgrading, even if the header was marked and a crash then stopped the commit."""
        after = self._header.upgraded_after
        return min(self._header.format, self.log.format) < FORMAT or (after > 0 and after == index.head().number)

    def _mark_as_upgraded(self, after: int) -> None:
        """Write the current format into the header.

        Every version reads the header under the lock, so a running process of an earlier version stops writing too.
        """
        self._header = self.folder.write_header(self._header._replace(format=FORMAT, upgraded_after=after))
        self._header_stamp = self.folder.header_stamp()
        discard_earlier_indexes(self.folder.path)

    def _note_log(self, identity: str) -> None:
        self._logged = identity
        known_boards.note(self.folder, identity, has_commits=True)

    def _refuse_if_deleted(self) -> None:
        if self.was_deleted():
            raise DeletedError(self.folder)

    def _is_open(self) -> bool:
        usable = self._reader and self._writer and self._reader.usable() and self._writer.usable()
        return bool(usable) and self._header_stamp == self.folder.header_stamp()

    def _is_in_a_database(self) -> bool:
        if not os.environ.get(backends.URL):
            return False
        if not self.log.machine:
            self._choose_log(None)
        return self.log.found()

    def _choose_log(self, header: Header | None) -> None:
        with self._thread_lock:
            old = self.log
            self.log = backends.log_for(self.folder, header, old)
        if self.log is not old:
            self._retired.append(old)  # another thread may still be waiting on it

    def _prepare(self) -> Header:
        """Choose the log, create the folder if need be, and return the header that the board should have.

        This comes before taking the lock, which is itself a file in the folder.
        """
        header = self.folder.header()  # refuses a newer format before anything is touched
        self._choose_log(header)
        if not self.folder.exists():  # the rest waits for the lock, under which a restore swaps the log
            self._refuse_if_deleted()
        if header is None or (self.log.machine and not header.shared_as):
            header = self.log.new_header()
            self.folder.make()
        return header

    def _index_the_mirror(self, header: Header) -> None:
        """Build a mirror's missing index from its own log, before more commits are fetched.

        An index that was built afterwards would mistake the mirror's task files for old copies that were put there by
        hand.
        """
        file = index_file(self.folder.path)
        if self.log.machine and not file.exists() and self.log.size(1) and not self.read_only:
            with self.log.local_lock(), closing(Index.open(file, header.id) or Index.create(file, header.id)) as index:
                board = Board(index)
                catch_up(self.log, board, Files(self.folder, board))

    def _connect(self) -> None:
        has_log = bool(self.log.size(1))
        if not has_log:
            self._refuse_if_deleted()
        if (header := self._prepare()) != self.folder.header():
            if has_log:
                self._note_log(header.id)  # first, since the rest of the board may be about to be deleted too
            self.created = not self.folder.exists()
            self.folder.write_header(header)
        self.log.refresh()
        refuse_missing_log(self.log)
        file = index_file(self.folder.path)
        if self._reader:
            self._reader.discard_if_journals_replaced()
        if sys.platform == "win32" and not all(index.usable() for index in (self._reader, self._writer) if index):
            self.close_index()
            discard_cache(self.folder.path)
        self._writer = Index.open(file, header.id) or Index.create(file, header.id)
        self._reader = Index.open_reader(file)
        self._logged = header.id if has_log else None
        self._header = self.folder.header() or header  # fetching lines may have raised its format
        self._header_stamp = self.folder.header_stamp()
        if self.log.machine and self._header.format == FORMAT:  # another machine may have upgraded it
            discard_earlier_indexes(self.folder.path)
        self._private = None
        known_boards.note(self.folder, header.id)

    def _catch_up(self) -> Index:
        """Finish any erasure, bring the writer's index up to date with the log, and return it.

        Call with the lock held.
        """
        if not os.path.exists(self.log.segment(1)):
            self._refuse_if_deleted()
        if os.path.exists(self._erasing):
            self._erase()
        assert self._writer
        board = Board(self._writer)
        catch_up(self.log, board, Files(self.folder, board))
        return self._writer

    def _erase(self) -> None:
        from flybridge.store.erasure import steps

        assert self._writer
        has_erased = steps.carry_out(self.folder, self.log, Files(self.folder, Board(self._writer)))
        if has_erased and sys.platform == "win32":
            self.close_index()
        steps.conclude(self.folder, has_erased=has_erased)
        if has_erased:
            self.wrote = True  # so that the backup gets the patches as they are now
            self._connect()

    def _private_index(self, identity: str = "") -> Index:
        with self._thread_lock:
            if self._private is None or self._private.head().board != identity:
                self._private = Index.create(None, identity)
            return self._private

    def _read_privately(self) -> Board:
        """Return the board from an index in this process's memory, for when the shared index cannot be written."""
        header = self.folder.header() or Header("")
        with self._thread_lock:
            board = Board(self._private_index(header.id))
            catch_up(self.log, board, None)
        return board
