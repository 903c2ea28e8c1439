"""Looking at a checkout's files, and noting each new version with its suspects.

Every call that opens or closes looks first, so the same calls were open for all of the time between two looks at a
file. A version is named "" if there is no file, "git COMMIT [OBJECT:SIZE]" if it is as in that commit, "unread STAMP"
if it was not stored, and else "MODE CONTENT".

Hooks run this around every call that can change a file, so it imports little.
"""

from __future__ import annotations

import os
import stat
import time

from flybridge.authorship import calls, exposure, slow_git
from flybridge.authorship.checkout_folder import HeldFolder
from flybridge.authorship.journal_entries import Sighting, note_change
from flybridge.authorship.suspects import EARLIER, Circumstances
from flybridge.repo import hand_written
from flybridge.repo.checkout import is_checkout
from flybridge.repo.path_case import Spelling
from flybridge.store.live import activity, signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from flybridge.authorship.calls import Call, Reach
    from flybridge.edits.rewrite import Write
    from flybridge.repo.status import Listing, Status

FILE_BYTES = 5 * 1024 * 1024
_LOOK_BYTES, _LOOK_FILES = 64 * 1024 * 1024, 5_000  # the most that one look stores
_MOST_DELETED_FILES = 500  # that are stored before a call deletes their folder
_TICK_NS = 2_000_000_000  # the resolution of the coarsest file time stamps


class Versions(HeldFolder):
    """A checkout's locked folder of versions, with the methods that look at its files."""

    def __init__(self, board: str, checkout: str) -> None:
        super().__init__(board, checkout)
        self.failure: OSError | None = None  # git's error. The known files are looked at all the same
        self._calls: list[Call] = []
        self._covered_calls: list[Call] = []
        self._to_examine: list[str] = []  # the tokens of the covered calls that may have wiped something
        self._listing: Listing | None = None  # of all files, if git gave it in the last look

    def save(self, *, durable: bool = False) -> None:
        """Save the journal and the state, and then update the records of the closed calls that a look has covered.

        This checkout is removed from each of them, and a record with no checkout left is deleted.
        """
        super().save(durable=durable)
        while self._to_examine:
            exposure.leave_for_examination(self, self._to_examine.pop())
        while self._covered_calls:
            call = self._covered_calls.pop()
            assert call.reach
            del call.reach.tasks[self.checkout]
            calls.save(self.board, call)

    def look_for(self, reaches: Collection[Reach]) -> None:
        """Look at the files that these calls can change: all files if one is a command, and else the named ones."""
        if any(reach.is_command for reach in reaches):
            self.look()
        else:
            self.look(self._named_by(reaches))

    def look(self, paths: Iterable[str] | None = None) -> None:
        """Look at these files, or at all files if `paths` is None, and note each new version.

        The files that closed calls name are always looked at too, and the outcomes of those calls are noted.
        """
        covered = {call.token for call in self._covered_calls}
        self._calls = [call for call in calls.reaching(self.board, self.checkout) if call.token not in covered]
        for call in self._calls:
            if paths is None and not (call.is_closed or self._may_still_run(call)):
                call.close("abandoned")
        closed = [call for call in self._calls if call.is_closed]
        wanted = {*(paths or ()), *self._named_by([call.reach for call in closed if call.reach])}
        self._spelling, self._listing = Spelling(self.checkout), None
        if paths is None or self._needs_whole_look(wanted):
            self._look_at_all()
        self._look_at(wanted)
        for call in closed:
            if (spelled := self.state.suspected.pop(call.token, None)) is not None:
                self.note(call=call.token, outcome=call.state, asked_at=call.asked_at, spelled=spelled)
                if exposure.may_wipe(call):
                    self._to_examine.append(call.token)
        self._covered_calls += closed

    def prepare_for(self, reach: Reach) -> None:
        """Store the files that a call is about to change, byte for byte.

        Git could not always give the same bytes back later, because of its filters and line endings.
        """
        paths = self._named_by([reach])
        try:
            paths |= self._deleted_by(reach)
        except OSError as error:
            self.failure = self.failure or error
        self._look_at(paths - self.state.files.keys())
        for write in reach.writes:
            path = self._relative(write.path)
            is_folder = bool(write.pattern) or os.path.isdir(write.path)
            if path and path not in self.state.files and not is_folder:
                if any(rewrite.new for rewrite in write.rewrites or ()) and not write.sources:
                    self._note_unfollowed(path, reach, write)
                write.rewrites = None  # what goes into a file that git ignores is stored nowhere

    def _note_unfollowed(self, path: str, reach: Reach, write: Write) -> None:
        """Note that a call writes text into a file that git ignores, so that an undo or a merge can name the file."""
        from flybridge.authorship import written_words

        words = written_words.digests_of(write.rewrites or (), write.path)
        self.note(unfollowed=path, tasks=reach.tasks[self.checkout], words=words)
        if self.checkout.startswith(os.path.join(self.board, "")):
            hand_written.note(self.checkout, path)

    def _named_by(self, reaches: Collection[Reach]) -> set[str]:
        """Return the paths of the single files in this checkout that the calls name. Folders and globs are left out."""
        files = (write.path for reach in reaches for write in reach.writes if not write.pattern)
        return {path for file in files if (path := self._relative(file)) and not os.path.isdir(file)}

    def _deleted_by(self, reach: Reach) -> set[str]:
        """Return the tracked files in the folders and globs that a call deletes, or none if they are very many."""
        deleted: set[str] = set()
        for write in reach.writes:
            folder = "." if write.path == self.checkout else self._relative(write.path)
            if self._listing and folder and write.deletes and os.path.isdir(write.path):
                tracked = self._status().tracked_below(folder)
                deleted |= {path for path in tracked if write.covers(self.file_of(path))}
        if len(deleted) > _MOST_DELETED_FILES:
            return set()
        return deleted

    def _needs_whole_look(self, paths: Collection[str]) -> bool:
        """True if a look at only these files might give their changes to the wrong author."""
        if self.state.head is None or activity.last_gap(self.board) >= self.state.looked:
            return True
        if any(path.endswith(".gitignore") for path in paths):
            return True
        for call in self._calls:
            if call.reach and (call.reach.brings_from_git or (call.is_closed and call.reach.is_command)):
                return True
        return list(self._status().stamps()) != self.state.git_stamps

    def _look_at_all(self) -> None:
        """Look at every file that git lists or that is known. If git does not answer, look at the known files."""
        now, stamps = time.time(), list(self._status().stamps())
        around = None
        try:
            if not slow_git.is_paused(self.board, self.folder):
                around = self._ask_git(stamps)
        except OSError as error:
            self._note_failure(error)
        if around is None or around.listing is None:
            self.state.is_behind = True
            around = self._circumstances(None, stamps)
            for path in sorted(self.state.files):
                self._see(path, around)
            return
        slow_git.forget(self.board, self.folder)
        self._listing = listing = around.listing
        self._forget_ignored(listing)
        stashes = self.state.stashes
        if self.state.git_stamps[:1] != stamps[:1]:
            stashes = self._status().stashes()
            around.new_stash = next((one for one in stashes[-1:] if one not in self.state.stashes), "")
        listed = listing.differing | {self._spelling.on_disk(path) for path in listing.differing}
        if self.state.head is None:
            for path in sorted(listed - self.state.files.keys()):
                self._see_first(path, listing)
        else:
            self._see_changes(listed, around)
            self._note_vanished(listing)
            exposure.note_dropped_stashes(self, sorted({*self.state.stashes} - {*stashes}), self._calls)
        self.state.files = {path: known for path, known in self.state.files.items() if self._is_worth_knowing(path)}
        self.state.head, self.state.looked, self.state.git_stamps = listing.head, now, stamps
        self.state.ignored, self.state.is_behind = sorted(listing.ignored), False
        self.state.stashes, self.state.was_deleted = stashes, False

    def _note_vanished(self, listing: Listing) -> None:
        """Note the ignored files and folders that have disappeared since the last look at all files."""
        unlisted = set(self.state.ignored) - listing.ignored
        gone = [path for path in unlisted if self._is_project_file(path) and not os.path.lexists(self.file_of(path))]
        exposure.note_lost_ignored(self, gone, self._calls)

    def _ask_git(self, stamps: list[str]) -> Circumstances:
        """Run `git status`, and find out what else has happened in the repository since the last look."""
        status, old = self._status(), self.state.head
        around = self._circumstances(status.of_all(), stamps)
        assert around.listing
        if old is not None and around.listing.head != old:
            around.moved = status.between(old, around.listing.head)
            if around.moved:
                around.cause_of_move = status.cause_of_move(old, around.listing.head)
        newly_changed = around.listing.differing - around.listing.added - self.state.files.keys()
        if self._calls and newly_changed:
            around.sizes = status.sizes_in_index(newly_changed)
        gone = set(self.state.ignored) - around.listing.ignored
        around.lost_ignored_file = any(path[-1] != "/" and not os.path.lexists(self.file_of(path)) for path in gone)
        return around

    def _circumstances(self, listing: Listing | None, stamps: list[str]) -> Circumstances:
        around = Circumstances(listing)
        is_bringing = any(call.reach and call.reach.brings_from_git and not call.is_held for call in self._calls)
        around.had_git_operation = is_bringing or self.state.git_stamps[:1] not in ([], stamps[:1])
        around.hook_failed = activity.last_gap(self.board) >= self.state.looked
        return around

    def _see_changes(self, listed: set[str], around: Circumstances) -> None:
        """Note the new versions of the files that git lists, that are known, or that changed because HEAD moved."""
        assert around.listing
        unlisted = around.moved - listed - self.state.files.keys()
        if around.cause_of_move == "git":  # a switch may bring thousands of files, and git has them all
            for path in filter(self._is_project_file, sorted(unlisted)):
                self.note(
                    path=path,
                    old=_version_in(self.state.head),
                    new=_version_in(around.listing.head),
                    by=[{"kind": "git"}],
                )
            unlisted = set()
        for path in sorted(listed | unlisted | self.state.files.keys()):
            self._see(path, around)

    def _look_at(self, paths: Collection[str]) -> None:
        """Look at single files, and store them even if they are the same as in the last commit."""
        around = self._circumstances(self._listing, self.state.git_stamps)
        known = [path for path in paths if path in self.state.files]
        new = [path for path in paths if path not in self.state.files and self._is_project_file(path)]
        for path in sorted(known):
            self._see(path, around)
        try:
            listing = self._listing
            if listing is None and new and not self.state.is_behind:
                listing = self._status().of_files(new)
            unsettled = [path for path in new if listing is None or not os.path.lexists(self.file_of(path))]
            ignored = self._status().ignored_among(unsettled)
            if listing:
                ignored = ignored | listing.ignored
        except OSError as error:
            self.state.is_behind = True
            self._note_failure(error)
            return
        from flybridge.repo.status import is_among

        around.listing = listing
        for path in sorted(path for path in new if not is_among(path, ignored)):
            if self._has_changed_unseen(path, listing):
                self._see(path, around)
            else:
                self._see(path, None)

    def _has_changed_unseen(self, path: str, listing: Listing | None) -> bool:
        """True if a file that is not known yet has changed: by git's listing, or else by its time stamp."""
        if listing:
            return path in listing.differing
        file = self.file_of(path)
        return self.state.head is not None and os.path.lexists(file) and os.lstat(file).st_ctime >= self.state.looked

    def _see_first(self, path: str, listing: Listing) -> None:
        """Store a file that was already changed at the checkout's first look, and note it as earlier work."""
        self._see(path, None)
        if path in self.state.files:
            old = "" if path in listing.added else _version_in(listing.head)
            self.note(path=path, old=old, new=self.state.files[path][1], by=[EARLIER])

    def _see(self, path: str, around: Circumstances | None) -> None:
        """Store a file, and note its version if that is new.

        `around` is None if the file is known not to have changed. Then it is only stored.
        """
        if not self._is_project_file(path):
            return
        known = self.state.files.get(path)
        known_stamp, old, old_permissions = known or ("", self._as_committed(path, around), None)
        seen = self._lstat(path)
        stamp, new, permissions = "", "", None
        if seen:
            stamp = f"{seen.st_mtime_ns}:{seen.st_ctime_ns}:{seen.st_size}:{seen.st_ino}"
            if stamp == known_stamp:
                return
            new = self._store(path, seen, old)
            if time.time_ns() - seen.st_ctime_ns < _TICK_NS:
                stamp = ""  # the file may change again and keep the same time stamp
            if not new:
                seen = None  # what is there does not count as a file
            elif stat.S_ISREG(seen.st_mode):
                permissions = stat.S_IMODE(seen.st_mode)
        self.state.files[path] = [stamp, new, permissions]
        if around and new != old:
            sighting = Sighting(path, old, new, seen, [old_permissions, permissions])
            sighting.was_watched = known is not None
            note_change(self, sighting, self._calls, around)

    def _as_committed(self, path: str, around: Circumstances | None) -> str:
        """Return the name of the version that a file had in the last known commit, or "" if it is new."""
        if around is None or (around.listing and path in around.listing.added and path not in around.moved):
            return ""
        if not self.state.head:
            return ""
        return f"{_version_in(self.state.head)} {around.sizes.get(path, '')}".strip()

    def _lstat(self, path: str) -> os.stat_result | None:
        try:
            if not self._spelling.is_exact(path):
                return None
            return os.lstat(self.file_of(path))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _store(self, path: str, seen: os.stat_result, old: str) -> str:
        """Store the file if that is possible, and return the name of its version."""
        file, unread = self.file_of(path), f"unread {seen.st_mtime_ns}:{seen.st_size}"
        is_link, folder = stat.S_ISLNK(seen.st_mode), os.path.dirname(file)
        if stat.S_ISDIR(seen.st_mode) or os.path.realpath(folder) != folder:
            return ""
        is_full = self.contents.bytes_added > _LOOK_BYTES or self.contents.files_added > _LOOK_FILES
        is_large = seen.st_size > FILE_BYTES
        may_be_stored = old.endswith(f":{seen.st_size}") and old[:1].isdigit()  # an undo stores files of any size
        if old == unread or is_full or (is_large and not may_be_stored) or not (is_link or stat.S_ISREG(seen.st_mode)):
            return unread
        try:
            content = os.fsencode(os.readlink(file)) if is_link else _read(file)
        except FileNotFoundError:
            return ""
        except OSError:
            return unread
        previous = old.partition(" ")[2] if old[:1].isdigit() else ""
        if is_large and self.contents.read_if_whole(previous) != content:
            return unread
        return f"{_git_mode(seen)} {self.contents.store(content, previous)}"

    def _forget_ignored(self, listing: Listing) -> None:
        from flybridge.repo.status import is_among

        for path in [path for path in self.state.files if is_among(path, listing.ignored)]:
            del self.state.files[path]
            self.note(ignored=path)

    def _is_worth_knowing(self, path: str) -> bool:
        """True if the file should stay in the state. One that came and went does not, unless an open call names it."""
        if self.state.files[path][1] or (self._listing and path in self._listing.differing):
            return True
        file = self.file_of(path)
        return os.path.lexists(file) or any(call.reach and call.reach.writes_to(file) for call in self._calls)

    def _note_failure(self, error: OSError) -> None:
        if isinstance(error, TimeoutError):
            slow_git.note(self.board, self.folder, str(error))
        else:
            self.failure = self.failure or error

    def _may_still_run(self, call: Call) -> bool:
        """True if an open call has not expired or, if it has no expiry, its agent is not known to have stopped.

        No hook reports that a host was interrupted or killed, or that a check's process was killed.
        """
        if call.expires_at:
            return time.time() < call.expires_at
        signal = signals.read_signal(self.board, call.agent)
        return signal is None or signal["presence"] == "active"

    def _relative(self, file: str) -> str:
        """Return a file's path relative to the checkout.

        Returns "" for a file outside the checkout, in `.git` or in a nested repository.
        """
        top = os.path.join(self.checkout, "")
        parts = file.removeprefix(top).split(os.sep)
        inner = (os.path.join(top, *parts[:depth]) for depth in range(1, len(parts)))
        if not file.startswith(top) or ".git" in parts or any(map(is_checkout, inner)):
            return ""
        return "/".join(parts)

    def _is_project_file(self, path: str) -> bool:
        """True unless the file is one of the board's own. A worktree inside the board's folder has none of those."""
        board = os.path.join(self.board, "")
        return self.checkout.startswith(board) or not self.file_of(path).startswith(board)

    def _status(self) -> Status:
        from flybridge.repo.status import Status

        return Status(self.board, self.checkout)


def _version_in(commit: str | None) -> str:
    """Return the name of the version that a file has in this commit, or "" if there is no commit."""
    return f"git {commit}" if commit else ""


def _git_mode(seen: os.stat_result) -> str:
    if stat.S_ISLNK(seen.st_mode):
        return "120000"
    if seen.st_mode & stat.S_IXUSR:
        return "100755"
    return "100644"


def _read(file: str) -> bytes:
    with open(file, "rb") as stream:
        return stream.read()
