"""A log whose truth is in PostgreSQL. The board's folder mirrors it byte for byte, so all else reads as usual."""

import os
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import psycopg

from flybridge import stored_paths
from flybridge.model.errors import ConflictError, StorageError
from flybridge.model.patch import without_secrets
from flybridge.store import progress
from flybridge.store.disk import replace_file
from flybridge.store.folder import FORMAT, PATCH_FILE, Folder, Header, patch_file
from flybridge.store.live import servers
from flybridge.store.log.addresses import remember
from flybridge.store.log.postgres import erasures
from flybridge.store.log.postgres.link import Connection, Link
from flybridge.store.log.postgres.tables import InDoubtError, Tables, Tip
from flybridge.store.log.segments import ERASURE_EVENT, Log, Patch, Position

_HEARTBEAT_SECONDS = 2.0  # ask this often even with no notification, to notice a network that has failed
_RETRY_SECONDS = 0.25


class DivergedError(StorageError):
    """The folder and the database hold different histories."""


def _as_shared(patch: Patch) -> Patch:
    """Return the patch with its secrets masked. A running task's diff is JSON, which was masked when it was made."""
    if patch.running:
        return patch
    return patch._replace(content=without_secrets(patch.content))


class PostgresLog(Log):
    def __init__(self, beside: Log, folder: Folder, header: Header, url: str) -> None:
        super().__init__(folder.path, beside)
        self.header = header
        self.link = Link(url)
        self._folder = folder
        self._tables = Tables(self.link, header.shared_as, self.patience)
        self._compared = False  # whether the mirror's history was found to be the database's
        self._patch_note = folder.path / stored_paths.PATCH_VERSION
        self._listening = threading.Lock()
        self._listener: Connection | None = None
        self._follower = servers.ServerLock(folder.path)
        self._refreshed = 0.0

    def found(self) -> bool:
        try:
            return self._tables.tip() is not None
        except StorageError:
            return True  # an unreachable board must not seem empty. Opening it then reports the cause

    def new_header(self) -> Header:
        if (tip := self._tables.tip()) is None:
            self._tables.create(Header.new())
            tip = self._tables.tip()
        assert tip
        self.header = self.header._replace(id=tip.id, format=min(tip.format, FORMAT))
        remember(self._folder, self.link.address, self.header.shared_as)
        return self.header

    @contextmanager
    def lock(self) -> Iterator[None]:
        try:
            with self._tables.locked() as tip:
                self._pull(tip)
                self._refuse_if_withdrawn(tip)
                self.format, self.trouble = self._verify_tip(tip).format, ""
                yield
        except InDoubtError:
            raise
        except StorageError as error:
            self.refresh()  # finds out whether it was the database that failed
            if self.trouble:
                raise StorageError(f"{error} Nothing was changed.") from None
            raise

    def append(self, end: Position, line: bytes) -> None:
        self._tables.commit_line(end, line)
        with suppress(OSError):  # the commit stands, and the next pull mirrors it
            super().append(end, line)

    def publish(self, patch: Patch) -> None:
        patch = _as_shared(patch)
        with self._tables.locked() as tip:
            self._refuse_if_withdrawn(self._verify_tip(tip))
            self._tables.put_patch(patch)
            self._tables.commit()

    def rewrite(self, lines: Sequence[tuple[Position, bytes]], patches: Sequence[Patch]) -> None:
        for start, line in lines:
            self._tables.replace_line(start, line)
        for patch in patches:
            self._tables.put_patch(_as_shared(patch))

    def compact(self) -> None:
        with suppress(StorageError):  # it is busy, and its own vacuum frees the space later
            self._tables.compact()

    def keep(self, patch: Patch) -> None:
        """Save a patch in the folder. A masked copy never replaces its unmasked original, which an undo needs."""
        file = patch_file(self.board, patch.task_id, running=False)
        if not patch.running and file.exists() and without_secrets(original := file.read_bytes()) == patch.content:
            patch = patch._replace(content=original)
        super().keep(patch)

    def refresh(self) -> None:
        self._refreshed = time.monotonic()
        try:
            tip = self._verify_tip(self._tables.tip())
            if not (self._compared and self.end() == tip.end and self._patch_version() == tip.patch_version):
                with self.local_lock():
                    tip = self._verify_tip(self._tables.tip())
                    self._pull(tip)
            self._refuse_if_withdrawn(tip)
        except (StorageError, OSError) as error:
            self.trouble = f"Stale: {error}"
        else:
            self.trouble = ""

    def wait(self, position: Position, seconds: float) -> bool:
        """Wait for the log to grow past a position. True if it did in that time.

        One thread listens to the database, and the others watch the files that it writes.
        """
        deadline = time.monotonic() + seconds
        while self.ends_at(position) and (left := deadline - time.monotonic()) > 0:
            if self._listening.acquire(blocking=False):
                try:
                    self._listen(min(left, _RETRY_SECONDS))
                finally:
                    self._listening.release()
            else:
                super().wait(position, min(left, _RETRY_SECONDS))
        return not self.ends_at(position)

    def close(self) -> None:
        with self._listening:
            self._stop_listening()
        self._tables.close()
        self._follower.release()
        if not servers.any_alive(self.board):
            # Nobody is left to hear of mail from other machines. A hook that finds no signal asks the board itself.
            shutil.rmtree(self.board / stored_paths.SIGNALS, ignore_errors=True)

    def upload(self, local: Header) -> Header:
        """Upload the commits that the database lacks, and return the folder's header as a mirror.

        Call with the local lock held.
        """
        self._tables.create(local)
        with self._tables.locked() as tip:
            assert tip
            self._refuse_newer_format(tip)
            end = self.end()
            if not self._agrees_up_to(min(end, tip.end)):
                raise ConflictError(
                    f"The database {self.link} already has another board named '{self.header.shared_as}'. "
                    "`flybridge share --join` uses that one and sets this one aside; "
                    "FLYBRIDGE_BOARD_NAME picks a new name."
                )
            if end > tip.end:
                self._tables.add_lines(progress.each("Uploading", self.read(tip.end), "commits"), end, local.format)
                for file in progress.each("Uploading", self.board.glob(f"{stored_paths.DIFFS}/*.patch"), "patches"):
                    if name := PATCH_FILE.fullmatch(file.name):
                        self._tables.put_patch(_as_shared(Patch(int(name[1]), False, file.read_bytes())))
            self._tables.set_moved_to("")
            self._tables.commit()
        self._patch_note.unlink(missing_ok=True)
        remember(self._folder, self.link.address, self.header.shared_as)
        return local._replace(id=tip.id, shared_as=self.header.shared_as, machine=self.machine)

    def withdraw(self) -> None:
        """Fetch everything, and close the board in the database to all writers. Call with the local lock held."""
        with self._tables.locked() as tip:
            self._pull(tip)
            if tip and not tip.moved_to:
                self._tables.set_moved_to(self.machine)
                self._tables.commit()

    def has_diverged(self) -> bool:
        """True if the folder has commits that the database lacks, or another history. Otherwise fetch what is new.

        Raises if the database cannot say. Call with the local lock held.
        """
        if (tip := self._tables.tip()) is None:
            raise self._missing()
        try:
            self._compared = False
            self._pull(tip)
        except DivergedError:
            return True
        return False

    def _verify_tip(self, tip: Tip | None) -> Tip:
        """Return the tip, and set the clock skew from it. Raises unless it is of the board that this folder mirrors."""
        if tip is None:
            raise self._missing()
        self._refuse_newer_format(tip)
        if tip.id != self.header.id:
            raise self._diverged()
        self.skew = tip.time - time.time()
        return tip

    def _refuse_newer_format(self, tip: Tip) -> None:
        if tip.format > FORMAT:
            raise StorageError(f"The board in the database {self.link} has format {tip.format}. Upgrade Flybridge.")

    def _refuse_if_withdrawn(self, tip: Tip | None) -> None:
        if tip and tip.moved_to:
            raise StorageError(
                f"The board was taken back to {tip.moved_to}. `flybridge share --undo` makes this copy local too."
            )

    def _pull(self, found: Tip | None) -> None:
        """Copy the database's new patches and lines into the folder. Call with the local lock held.

        Patches come first, so that a task never shows as finished without its patch.
        """
        tip, end = self._verify_tip(found), self.end()
        if end != tip.end or not self._compared:
            end = self._end_of_whole_lines()
            self._refuse_other_history(end, tip)
        if end < tip.end:
            self._folder.raise_format(tip.format)
        self._pull_patches(tip)
        with progress.stage("Fetching", unit="commits") as fetching:
            while end < tip.end and (lines := self._tables.lines_between(end, tip.end)):
                if any(ERASURE_EVENT in line for line in lines):
                    erasures.follow(self._folder, self, lines, self._tables.lines_between)
                end = self.extend(end, lines)
                fetching.advance(len(lines))

    def _end_of_whole_lines(self) -> Position:
        """Cut off a last line that a crash left incomplete, and return where the log then ends."""
        end = self.end()
        last = end.segment
        if end.offset == 0:
            last -= 1
        with suppress(FileNotFoundError), open(self.segment(last), "rb") as file:
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":
                file.seek(0)
                self.set_aside_torn_line(Position(last, file.read().rfind(b"\n") + 1))
        return self.end()

    def _refuse_other_history(self, end: Position, tip: Tip) -> None:
        if not self._agrees_up_to(min(end, tip.end)):
            raise self._diverged()
        if end > tip.end:
            raise DivergedError(
                f"The database {self.link} lacks commits that this copy has. "
                "`flybridge share` uploads them, and `flybridge doctor --repair` sets them aside."
            )
        if not self._compared:
            remember(self._folder, self.link.address, self.header.shared_as)
            self._compared = True

    def _agrees_up_to(self, end: Position) -> bool:
        """True if the folder and the database have the same lines up to this position.

        A line starts with its commit number and its time, so comparing the start of the last one is enough.
        """
        last = self._tables.line_before(end)
        if last is None:
            return True
        with suppress(FileNotFoundError), open(self.segment(last.start.segment), "rb") as file:
            file.seek(last.start.offset)
            opening = last.text.partition(b'"events"')[0]  # what follows may have been erased since
            return file.read(len(opening)) == opening and last.start.skip(last.length) == end
        return False

    def _patch_version(self) -> int:
        try:
            return int(self._patch_note.read_bytes())
        except (FileNotFoundError, ValueError):
            return 0

    def _pull_patches(self, tip: Tip) -> None:
        version = self._patch_version()
        if version > tip.patch_version:  # the database went back to a backup
            self._patch_note.unlink()
            version = 0
        while version < tip.patch_version and (patches := self._tables.patches_after(version)):
            for _, patch in patches:
                self.keep(patch)
            version = patches[-1][0]
            replace_file(self._patch_note, b"%d" % version)

    def _listen(self, seconds: float) -> None:
        started = time.monotonic()
        try:
            if self._listener is None:
                self._listener = self.link.connect()
                self._listener.execute(f"LISTEN {self._tables.channel}".encode())
                with suppress(OSError):
                    self._follower.hold()
            else:
                notices = list(self._listener.notifies(timeout=seconds, stop_after=1))
                if not notices and time.monotonic() - self._refreshed < _HEARTBEAT_SECONDS:
                    return
            self.refresh()
        except psycopg.Error as error:
            self.trouble = f"Stale: {self.link.failure(error, time.monotonic() - started)}"
        if self.trouble:
            self._stop_listening()
            time.sleep(seconds)

    def _stop_listening(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None

    def _missing(self) -> StorageError:
        return StorageError(
            f"The database {self.link} has no board '{self.header.shared_as}'. `flybridge share` puts this copy there."
        )

    def _diverged(self) -> DivergedError:
        return DivergedError(
            f"The board '{self.header.shared_as}' in the database {self.link} has another history than this copy. "
            "`flybridge doctor --repair` sets this copy aside and fetches that one."
        )
