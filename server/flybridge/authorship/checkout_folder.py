"""The folder in `activity/lines/` that holds one checkout's versions, and its lock.

The folder has `journal.jsonl`, with a line for each version; `state.json`, with the files as they were last seen; and
`contents/`. `state.json` says how long the journal is, so new journal lines count only once that file is replaced.

Hooks run this around every call that can change a file, so it imports little.
"""

from __future__ import annotations

import json
import os
import time
import zlib

from flybridge import stored_paths, system
from flybridge.authorship import calls, spare_copy
from flybridge.authorship.stored_contents import StoredContents
from flybridge.store.live import activity
from flybridge.store.locks.file_lock import try_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

    from flybridge.authorship.calls import Json

_LOCK_TIMEOUT_SECONDS = 30


def folder_of(board: str, checkout: str) -> str:
    """Return the folder of a checkout's versions.

    Its name is a checksum of the checkout's path relative to the board, so it stays right when the project is moved.
    """
    relative = os.fsencode(os.path.relpath(checkout, board))
    return os.path.join(board, stored_paths.LINES, f"{zlib.crc32(relative):08x}")


def journal_file(board: str, checkout: str) -> str:
    return os.path.join(folder_of(board, checkout), stored_paths.JOURNAL)


def spare_of(board: str, checkout: str) -> str | None:
    """Return the folder of a checkout's spare copy, or None if it needs none."""
    return spare_copy.folder_of(board, checkout, folder_of(board, checkout))


def is_only_in_spare(board: str, checkout: str) -> bool:
    """True if a checkout's versions were deleted with the board, and their spare copy is left."""
    if os.path.exists(journal_file(board, checkout)):
        return False
    spare = spare_of(board, checkout)
    return spare is not None and os.path.exists(os.path.join(spare, stored_paths.CHECKOUT_STATE))


class State:
    """What `state.json` holds: the checkout as the last look saw it."""

    def __init__(self) -> None:
        self.head: str | None = None  # the last commit, or "" if there is none; None before git has first answered
        self.looked = 0.0  # when all files were last looked at
        self.files: dict[str, list[Any]] = {}  # by path: the file's stamp, version and permissions
        self.ignored: list[str] = []
        self.git_stamps: list[str] = []
        self.stashes: list[str] = []
        self.is_behind = False  # a look at all files has failed or was left out since `looked`
        self.suspected: dict[str, list[str]] = {}  # by each suspect call's token: the files where its text was found
        self.last_change = ""  # the id of Flybridge's own last change to the files
        self.was_deleted = False  # the folder has come back from its spare copy since the last look at all files
        self.journal_bytes = 0


class HeldFolder:
    """A context manager that locks a checkout's folder, and saves what was noted unless an exception is raised."""

    def __init__(self, board: str, checkout: str) -> None:
        self.board, self.checkout = os.path.realpath(board), checkout
        self.folder = folder_of(self.board, checkout)
        self.contents = StoredContents(self.folder)
        self.intent_file = os.path.join(self.board, stored_paths.INTERRUPTED, f"files-{os.path.basename(self.folder)}")
        self.last_task_id = 0  # of the tasks in the spare copy that the board still has, if the caller knows that
        self._spare = spare_copy.folder_of(self.board, checkout, self.folder)
        self._journal_file = os.path.join(self.folder, stored_paths.JOURNAL)
        self._state_file = os.path.join(self.folder, stored_paths.CHECKOUT_STATE)

    def __enter__(self) -> Self:
        system.make_folders(self.board, self.contents.folder)
        deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
        while not (release := try_lock(os.path.join(self.folder, "lock"))):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self.folder} stayed locked")
            time.sleep(0.002)
        self._release = release
        try:
            if self._spare and is_only_in_spare(self.board, self.checkout):
                from flybridge.authorship import spare_recovery

                spare_recovery.recover(self.board, self.folder, self._spare, self.last_task_id)
            self.load()
            if os.path.exists(self.intent_file):
                self.settle_change()
        except BaseException:
            release()
            raise
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self.save()
                self._update_spare()
        finally:
            self._release()

    def _update_spare(self) -> None:
        if not self._spare:
            return
        reaches = (call.reach for call in calls.reaching(self.board, self.checkout))
        callers = [reach.author for reach in reaches if reach and reach.author and reach.is_command]
        try:
            spare_copy.update(self.board, self.folder, self._spare, self.contents.stored, callers)
        except OSError:
            return  # the git folder may be read-only, and the versions themselves are saved

    def settle_change(self) -> None:
        """Finish or roll back the undo or redo that the intent file describes."""
        from pathlib import Path

        from flybridge.authorship import tree_recovery

        tree_recovery.settle(self.intent_file, Path(self.checkout), self.contents, self.state.last_change)

    def load(self) -> None:
        """Read the saved state, and drop whatever was noted but not saved."""
        self.state = State()
        self._unsaved_lines: list[Json] = []
        size = 0
        if os.path.exists(self._journal_file):
            size = os.path.getsize(self._journal_file)
        stored: Json = next(iter(activity.read_lines(self._state_file)), {})
        vars(self.state).update({name: stored[name] for name in vars(self.state) if name in stored})
        self._saved = json.dumps(stored)
        if "journal_bytes" not in stored:  # format 2 kept no permissions, and let all of the journal count
            self.state.files = {path: ["", known[1], None] for path, known in self.state.files.items()}
        self.state.journal_bytes = min(size, stored.get("journal_bytes", size))
        if size > self.state.journal_bytes:
            os.truncate(self._journal_file, self.state.journal_bytes)  # a process died before these lines counted
        if not stored:
            self.note(restart=True)  # without the state, changes since the journal's last line are unknown

    def file_of(self, path: str) -> str:
        """Return the absolute path of a file in the checkout."""
        return os.path.join(self.checkout, path.replace("/", os.sep))

    def note(self, **facts: object) -> None:
        """Queue a line for the journal. `save` writes it."""
        self._unsaved_lines.append({"time": time.time(), **facts})

    def save(self, *, durable: bool = False) -> None:
        """Append the queued lines to the journal, and then replace `state.json`, which makes them count."""
        if self._unsaved_lines:
            with open(self._journal_file, "ab") as journal:
                self.state.journal_bytes += journal.write(as_lines(self._unsaved_lines))
                if durable:
                    journal.flush()
                    system.sync(journal.fileno())
            self._unsaved_lines = []
        if (text := json.dumps(vars(self.state))) != self._saved:
            with open(draft := os.path.join(self.folder, "state.tmp"), "wb") as state:
                state.write(text.encode())
                if durable:
                    state.flush()
                    system.sync(state.fileno())
            system.replace(draft, self._state_file)
            self._saved = text


def as_lines(lines: list[Json]) -> bytes:
    """Encode lines for the journal. Each begins with a newline, so a line that a crash cut short damages no other."""
    return "".join(f"\n{json.dumps(line)}" for line in lines).encode()
