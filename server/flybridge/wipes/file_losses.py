"""Working out what one version has wiped from its file. This reads stored versions and commits, and writes nothing."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship.grades import EARLIER, GIT, Authors, Authorship
from flybridge.authorship.journal import Journal, Version
from flybridge.authorship.weave import Edit
from flybridge.authorship.weave_builder import Loom, Woven
from flybridge.model.contents import File, file_of, lines_of
from flybridge.model.errors import GitError
from flybridge.repo.git import git
from flybridge.store.store import Store
from flybridge.wipes import gone_changes
from flybridge.wipes.carry_over import Carried, carry_over, with_endings_of
from flybridge.wipes.culprits import Culprit
from flybridge.wipes.gone_changes import Aftermath, Change
from flybridge.wipes.likeness import Text

_MOST_COMMITS = 10  # that are searched for lines which have left the working tree
_MOVE_SECONDS = 600  # within which writing a new file and deleting the old one count as a move


class WipedFile(NamedTuple):
    """The changes that a call has wiped from one file."""

    path: str
    version: Version  # that wiped them
    without: File | None  # the file without them, and with them
    with_them: File | None
    changes: list[Change]  # those of others
    is_as_committed: bool  # or deleted, as git's discards leave a file
    is_wipe_alone: bool  # or else it counts only beside such a file, as a lost blank line does

    def brought_back_into(self, present: File | None) -> Carried:
        return carry_over(self.without, self.with_them, present)


class FileExaminer:
    """Examines the versions of one checkout's files."""

    def __init__(self, store: Store, loom: Loom, checkout: Path) -> None:
        self._store, self._loom, self._checkout = store, loom, checkout
        self._gained_in = cache(self._lines_gained_in)

    def wiped_from(self, path: str, version: Version, culprit: Culprit) -> WipedFile | None:
        """Return what a version has wiped, or None. Raises OSError if what the file held before is not stored."""
        earlier = [one for one in self._loom.journal.files.get(path, ()) if one.number < version.number]
        if not (version.old or earlier):
            return None
        assert version.exposure
        old = self._loom.content_of(version.old)
        new = with_endings_of(old, self._loom.content_of(version.new))
        committed = None
        if version.exposure.head:
            committed = self._loom.contents.in_tree(version.exposure.head, path, old)
        if old == committed:
            return None
        if version.exposure.head and new == self._loom.contents.in_tree(version.exposure.head, path, new):
            new = committed  # git may have given it other line endings
        weave = self._weave_of(path, version, earlier, committed).weave
        uncommitted = set(gone_changes.absent_from(weave, lines_of(committed)))
        if all(_is_own(edit.authorship.authors, culprit) for edit in uncommitted):
            return None
        absent = gone_changes.absent_from(weave, lines_of(new))
        gone = {edit: share for edit, share in absent.items() if edit in uncommitted}
        for commit in self._commits_since(path, gone):
            lacking = gone_changes.absent_from(weave, lines_of(self._loom.contents.in_tree(commit, path, old)))
            gone = {edit: share for edit, share in gone.items() if edit in lacking}
        changes = gone_changes.changes_of(weave, uncommitted, gone)
        changes = [one for one in changes if not _is_own(one.authorship.authors, culprit)]
        reverted = weave.texts(weave.edits - gone.keys())
        elsewhere = cache(partial(self._written_elsewhere, path, version, culprit, is_as_committed=new == committed))
        is_as_committed = new in (None, committed)
        aftermath = Aftermath(lines_of(old), lines_of(new), lines_of(new) if is_as_committed else reverted, elsewhere)
        is_wipe_alone = any(self._is_wiped(path, one, aftermath, culprit) for one in changes)
        written = (one for one in changes if one.authorship.authors != (GIT,))
        if not (is_wipe_alone or (is_as_committed and any(not aftermath.is_moved(one) for one in written))):
            return None
        of_others = {edit for edit in gone if not _is_own(edit.authorship.authors, culprit)}
        lost = gone_changes.with_entangled(weave, of_others, gone.keys())
        with_them = file_of(weave.texts(weave.edits - (gone.keys() - lost)))
        if new is None or with_them is None:
            with_them = old
        without = file_of(reverted)
        if committed and new == committed != without and gone.keys() == uncommitted:
            without, with_them = committed, old  # the edits do not add up, as where a filter hides lines from git
        return WipedFile(path, version, without, with_them, changes, is_as_committed, is_wipe_alone)

    def _is_wiped(self, path: str, change: Change, aftermath: Aftermath, culprit: Culprit) -> bool:
        authors = change.authorship.authors
        if any(one.kind in ("git", "undo") or culprit.owns(one) for one in authors):
            return False
        changed_at = 0.0
        if EARLIER not in authors:
            changed_at = next(one.changed_at for one in self._loom.journal.files[path] if one.number == change.number)
        reading = culprit.reading_of(str(self._checkout / path), changed_at)
        return aftermath.is_wiped(change, culprit.call.means, reading)

    def _weave_of(self, path: str, version: Version, earlier: list[Version], committed: File | None) -> Woven:
        """Return the file's weave from just before a version. Uncommitted lines with no author are earlier work."""
        assert version.exposure
        old = lines_of(self._loom.content_of(version.old))
        as_committed = f"git {version.exposure.head}" if committed else ""

        def woven(versions: list[Version]) -> Woven | None:
            journal = Journal(self._loom.journal.folder, {path: versions})
            found = Loom(self._store.read(), journal, self._loom.contents).woven(path)
            if found and found.weave.texts() == old:
                return found
            return None

        def earlier_work(new: str) -> Version:
            unknown = Authorship((EARLIER,))
            return replace(version, number=-1, time=0, old=as_committed, new=new, authorship=unknown, exposure=None)

        if as_seen := woven(earlier):
            from_the_start = Counter(line.text for line in as_seen.weave.shown() if line.added is None)
            are_gits = earlier[0].old.startswith("git ") and earlier[0].authors == (GIT,)  # as a conflict's sides are
            if are_gits or from_the_start <= Counter(lines_of(committed)):
                return as_seen
            return woven([earlier_work(earlier[0].old), *earlier]) or as_seen
        if as_a_whole := woven([earlier_work(version.old)]):
            return as_a_whole
        raise FileNotFoundError(version.old)

    def _commits_since(self, path: str, edits: Collection[Edit]) -> list[str]:
        """Return the commits on any branch that have changed a file since the first of these edits was seen."""
        if not edits:
            return []
        since = max(1, int(min(edit.time for edit in edits)) - 1)
        options = "--full-history", f"--max-count={_MOST_COMMITS}", f"--max-age={since}", "--ignore-missing"
        with suppress(GitError):  # there is no repository
            found = git(self._checkout, "--literal-pathspecs", "rev-list", *options, "--branches", "HEAD", "--", path)
            return found.split()
        return []

    def _written_elsewhere(self, path: str, wiping: Version, culprit: Culprit, *, is_as_committed: bool) -> Text:
        """Return the lines that the call has put into other files, as when it moves them there.

        A file that it deletes may have been written anew by an earlier call. A copy of a file that stays is no move.
        """
        lines = []
        for other, versions in self._loom.journal.files.items():
            for version in versions if other != path else ():
                is_by_call = any(mark.token == culprit.call.token for _, mark in version.authorship.calls)
                is_by_call |= version.exposure is not None and version.exposure.has(culprit.call.token)
                is_near = not wiping.new and abs(version.time - wiping.time) < _MOVE_SECONDS
                is_copy = wiping.new and is_as_committed and version.new == wiping.old
                if not is_copy and (is_by_call or (is_near and any(map(culprit.owns, version.authors)))):
                    lines += self._gained_in(other, version)
        return Text(lines)

    def _lines_gained_in(self, path: str, version: Version) -> list[bytes]:
        """Return the lines that a version added to a file, or none if it only put the file back as it was committed."""
        try:
            new = self._loom.content_of(version.new)
            head = version.exposure.head if version.exposure else ""
            if new is None or (head and new == self._loom.contents.in_tree(head, path, new)):
                return []
            if version.old.startswith("git "):
                old = self._loom.contents.in_tree(version.old.split()[1], path)
            else:
                old = self._loom.content_of(version.old)
        except OSError:
            return []
        gained = Counter(lines_of(new)) - Counter(lines_of(with_endings_of(new, old)))
        return [line for line in lines_of(new) if line in gained]

    def was_unstored_work(self, path: str, version: Version, culprit: Culprit) -> bool:
        """True if a file that is not stored held uncommitted work of others, and was deleted or overwritten."""
        last = [one for one in self._loom.journal.files[path] if one.number < version.number][-1:]
        if not last or any(one.kind in ("git", "undo") or culprit.owns(one) for one in last[0].authors):
            return False
        if version.new and culprit.call.means == "runs":
            return False  # a log has grown, or the like
        elsewhere = (one for other, seen in self._loom.journal.files.items() if other != path for one in seen)
        if any(one.new == version.old for one in elsewhere):
            return False  # it was moved
        assert version.exposure
        if not (version.exposure.head and version.old.startswith("unread")):
            return version.old.startswith("unread")
        committed = self._loom.contents.in_tree(version.exposure.head, path)
        return committed is None or not version.old.endswith(f":{len(committed.content)}")


def _is_own(authors: Authors, culprit: Culprit) -> bool:
    return all(map(culprit.owns, authors))
