"""A checkout's folder in `activity/lines/`, held under its lock.

It has `journal.jsonl`, a line for each version; `state.json`, the files as they were last seen; and `contents/`.
Replacing `state.json` is the one step that makes anything count: it says how long the journal is.

Hooks run this around every call that can change a file, so it imports little.
"""

from __future__ import annotations

import json
import os
import time
import zlib

from flybridge import stored_paths, system
from flybridge.authorship.stored_contents import StoredContents
from flybridge.store.live import activity
from flybridge.store.locks.file_lock import try_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

    from flybridge.authorship.calls import Json

_PATIENCE_SECONDS = 30


def folder_of(board: str, checkout: str) -> str:
    """Return the checkout's folder. It is named by the way from the board, which holds when the project is moved."""
    way = os.fsencode(os.path.relpath(checkout, board))
    return os.path.join(board, stored_paths.LINES, f"{zlib.crc32(way):08x}")


def journal_file(board: str, checkout: str) -> str:
    return os.path.join(folder_of(board, checkout), stored_paths.JOURNAL)


class State:
    def __init__(self) -> None:
        self.head: str | None = None  # the last commit, or "" if there is none; None before git has first answered
        self.looked = 0.0  # when all files were last looked at
        self.files: dict[str, list[Any]] = {}  # each one's stamp, version and permissions
        self.ignored: list[str] = []
        self.git_stamps: list[str] = []
        self.is_behind = False  # a look at all files has failed or was left out since `looked`
        self.suspected: dict[str, list[str]] = {}  # by open calls' tokens: the files that they are done with
        self.last_change = ""  # the id of Flybridge's own last change to the files
        self.journal_bytes = 0


class HeldFolder:
    """A context manager that holds the lock, and saves what was noted unless an exception ends it."""

    def __init__(self, board: str, checkout: str) -> None:
        self.board, self.checkout = os.path.realpath(board), checkout
        self.folder = folder_of(self.board, checkout)
        self.contents = StoredContents(self.folder)
        self.intent_file = os.path.join(self.board, stored_paths.INTERRUPTED, f"files-{os.path.basename(self.folder)}")
        self._journal_file = os.path.join(self.folder, stored_paths.JOURNAL)
        self._state_file = os.path.join(self.folder, stored_paths.CHECKOUT_STATE)

    def __enter__(self) -> Self:
        system.make_folders(self.board, self.contents.folder)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (release := try_lock(os.path.join(self.folder, "lock"))):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self.folder} stayed locked")
            time.sleep(0.002)
        self._release = release
        try:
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
        finally:
            self._release()

    def settle_change(self) -> None:
        """Finish or take back the change to the working tree whose intent is on file."""
        from pathlib import Path

        from flybridge.authorship import tree_recovery

        tree_recovery.settle(self.intent_file, Path(self.checkout), self.contents, self.state.last_change)

    def load(self) -> None:
        """Read the saved state, and forget whatever was noted since."""
        self.state = State()
        self._news: list[Json] = []
        size = os.path.getsize(self._journal_file) if os.path.exists(self._journal_file) else 0
        stored: Json = next(iter(activity.read_lines(self._state_file)), {})
        vars(self.state).update({name: stored[name] for name in vars(self.state) if name in stored})
        self._saved = json.dumps(stored)
        if "journal_bytes" not in stored:  # format 2 kept no permissions, and let all of the journal count
            self.state.files = {path: ["", known[1], None] for path, known in self.state.files.items()}
        self.state.journal_bytes = min(size, stored.get("journal_bytes", size))
        if size > self.state.journal_bytes:
            os.truncate(self._journal_file, self.state.journal_bytes)  # a process died before these lines counted
        if not stored:
            self.note(restart=True)  # a journal that has lost its state says nothing true about the time between

    def file_of(self, path: str) -> str:
        return os.path.join(self.checkout, path.replace("/", os.sep))

    def note(self, **facts: object) -> None:
        self._news.append({"time": time.time(), **facts})

    def save(self, *, durable: bool = False) -> None:
        if self._news:
            with open(self._journal_file, "ab") as journal:
                self.state.journal_bytes += journal.write(as_lines(self._news))
                if durable:
                    journal.flush()
                    system.sync(journal.fileno())
            self._news = []
        if (text := json.dumps(vars(self.state))) != self._saved:
            with open(draft := os.path.join(self.folder, "state.tmp"), "wb") as state:
                state.write(text.encode())
                if durable:
                    state.flush()
                    system.sync(state.fileno())
            system.replace(draft, self._state_file)
            self._saved = text


def as_lines(lines: list[Json]) -> bytes:
    """Return lines of a journal. Each begins anew, so one that a crash cut short takes no other with it."""
    return "".join(f"\n{json.dumps(line)}" for line in lines).encode()
