"""Working out from the journal what one call has wiped. This reads stored versions and commits, and writes nothing."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship import tree_recovery
from flybridge.authorship.grades import EARLIER, Authors, Authorship
from flybridge.authorship.journal import Exposure, Journal, Version
from flybridge.authorship.weave import Edit
from flybridge.authorship.weave_builder import Loom, Woven
from flybridge.model.contents import File, file_of, lines_of
from flybridge.model.errors import GitError
from flybridge.repo.git import git
from flybridge.store.store import Store
from flybridge.wipes import gone_changes
from flybridge.wipes.carry_over import Carried, carry_over, with_endings_of
from flybridge.wipes.culprits import Culprit, Culprits, verdict_on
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

    def brought_back_into(self, present: File | None) -> Carried:
        return carry_over(self.without, self.with_them, present)


@dataclass
class Loss:
    """All that one call has wiped."""

    culprit: Culprit
    files: list[WipedFile] = field(default_factory=list)
    unstored: list[str] = field(default_factory=list)  # files of others that were too large, or are no longer stored
    ignored: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # the agents whose calls may have done it instead
    is_sure: bool = False
    is_worth_alerting: bool = False
    took_the_board: bool = False

    @property
    def is_wipe(self) -> bool:
        """True if something of others is gone. Ignored files alone count only if the board went with them."""
        return bool(self.files or self.unstored or (self.ignored and self.took_the_board))

    @property
    def authors(self) -> Authors:
        """Return all whose changes these are, or may be."""
        changes = (change for file in self.files for change in file.changes)
        return tuple(dict.fromkeys(author for change in changes for author in change.authorship.authors))

    def still_gone(self, checkout: Path) -> list[WipedFile]:
        """Return the files whose wiped changes are not all in the working tree."""
        gone = []
        for file in self.files:
            present = tree_recovery.read(checkout, file.path)
            carried = file.brought_back_into(present)
            if carried.file != present or not carried.fits:
                gone.append(file)
        return gone

    def missing_file(self, checkout: Path) -> str | None:
        """Return one file that shows that the wipe still holds, or None if all that can come back has."""
        if self.files:
            return next((file.path for file in self.still_gone(checkout)), None)
        if self.unstored:
            return self.unstored[0]  # what is there now may be anything
        return next((path for path in self.ignored if not os.path.lexists(checkout / path)), None)


def versions_exposed_to(journal: Journal, token: str) -> list[tuple[str, Version]]:
    """Return the versions that a call may have made by throwing something away, each with its path."""
    every = ((path, version) for path, versions in sorted(journal.files.items()) for version in versions)
    found = [(path, one) for path, one in every if one.exposure and _has(one.exposure, token)]
    dropped = [(path, one) for path, one in journal.dropped if one.exposure and _has(one.exposure, token)]
    return found + [(path, one) for path, one in dropped if not _has_dropped_its_own_stash(journal, path, one)]


def _has_dropped_its_own_stash(journal: Journal, path: str, dropped: Version) -> bool:
    """True if the agent that dropped a stash had made it too. The wipe is then that of the call which stashed."""
    stashed = next((one.exposure for one in journal.files.get(path, ()) if one.number == dropped.number), None)
    if not (stashed and dropped.exposure):
        return False
    stashers, droppers = ({call.suspect.author.id for call in one.calls} for one in (stashed, dropped.exposure))
    return not stashers.isdisjoint(droppers)


def loss_by(store: Store, loom: Loom, checkout: Path, token: str, blamed: Collection[str] = ()) -> Loss | None:
    """Return what a call has wiped, or None if that is nothing.

    `blamed` are the calls that have an earlier wipe. A change that one of them may just as well have made is theirs.
    """
    return _Examination(store, loom, checkout, token, blamed).loss()


class _Hit(NamedTuple):
    culprit: Culprit
    version: Version
    is_as_committed: bool


class _Examination:
    def __init__(self, store: Store, loom: Loom, checkout: Path, token: str, blamed: Collection[str]) -> None:
        self._store, self._loom, self._checkout, self._token, self._blamed = store, loom, checkout, token, blamed
        self._culprits = Culprits(store)
        self._exposed = versions_exposed_to(loom.journal, token)
        self._gained_in = cache(self._lines_gained_in)

    def loss(self) -> Loss | None:
        loss: Loss | None = None
        hits: list[_Hit] = []
        for path, version in self._exposed:
            assert version.exposure
            if not (culprit := self._culprit_of(version.exposure)):
                continue
            loss = loss or Loss(culprit)
            try:
                if wiped := self._wiped_from(path, version, culprit):
                    loss.files.append(wiped)
                    hits.append(_Hit(culprit, version, wiped.is_as_committed))
            except OSError:
                if self._was_unstored_work(path, version, culprit):
                    loss.unstored.append(path)
                    hits.append(_Hit(culprit, version, not version.new))
        for paths, exposure in self._loom.journal.vanishings:
            if _has(exposure, self._token) and (culprit := self._culprit_of(exposure)):
                loss = loss or Loss(culprit)
                loss.ignored += paths
                loss.took_the_board |= exposure.board_lost
                loss.is_worth_alerting |= exposure.board_lost and not culprit.is_bystander
        if not (loss and loss.is_wipe):
            return None
        self._weigh(loss, hits)
        return loss

    def _culprit_of(self, exposure: Exposure) -> Culprit | None:
        """Return the examined call if a change is put down to it."""
        by_token = {one.call.token: one for one in self._culprits.likeliest(exposure)}
        if by_token.keys() & self._blamed:
            return None
        return by_token.get(self._token)

    def _weigh(self, loss: Loss, hits: list[_Hit]) -> None:
        """Decide how sure it is that the call, and not the person or another call, has done it."""
        is_sweeping = sum(hit.is_as_committed for hit in hits) > 1
        for culprit, version, is_as_committed in hits:
            assert version.exposure
            verdict = verdict_on(culprit, version, is_as_committed=is_as_committed, is_sweeping=is_sweeping)
            loss.is_sure |= verdict.is_sure
            loss.is_worth_alerting |= verdict.is_worth_alerting
            loss.took_the_board |= version.exposure.board_lost
            names = {one.name for one in self._culprits.likeliest(version.exposure)}
            loss.others += sorted(names - {culprit.name, *loss.others})

    def _wiped_from(self, path: str, version: Version, culprit: Culprit) -> WipedFile | None:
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
        aftermath = Aftermath(lines_of(old), lines_of(new), reverted, elsewhere)
        if not any(self._is_wiped(path, one, aftermath, culprit) for one in changes):
            return None
        of_others = {edit for edit in gone if not _is_own(edit.authorship.authors, culprit)}
        lost = gone_changes.with_entangled(weave, of_others, gone.keys())
        with_them = file_of(weave.texts(weave.edits - (gone.keys() - lost)))
        if new is None or with_them is None:
            with_them = old
        without = file_of(reverted)
        if committed and new == committed and gone.keys() == uncommitted:
            without = committed  # so that what git's filters hide, and no edit accounts for, comes back too
        return WipedFile(path, version, without, with_them, changes, new in (None, committed))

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
            if from_the_start <= Counter(lines_of(committed)) or self._is_on_a_branch(earlier[0].old):
                return as_seen
            return woven([earlier_work(earlier[0].old), *earlier]) or as_seen
        if as_a_whole := woven([earlier_work(version.old)]):
            return as_a_whole
        raise FileNotFoundError(version.old)

    def _is_on_a_branch(self, version: str) -> bool:
        """True for a version from a commit that some branch still has, as one side of a conflict is."""
        if not version.startswith("git "):
            return False
        with suppress(GitError):  # the commit is gone
            return bool(
                git(self._checkout, "for-each-ref", "--count=1", "--contains", version.split()[1], "refs/heads")
            )
        return False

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
                is_by_call = any(mark.token == self._token for _, mark in version.authorship.calls)
                is_by_call |= version.exposure is not None and _has(version.exposure, self._token)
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

    def _was_unstored_work(self, path: str, version: Version, culprit: Culprit) -> bool:
        """True if a file that is not stored held uncommitted work of others, and was deleted or overwritten."""
        last = [one for one in self._loom.journal.files[path] if one.number < version.number][-1:]
        if not last or any(one.kind in ("git", "undo") or culprit.owns(one) for one in last[0].authors):
            return False
        if version.new and culprit.call.means == "runs":
            return False  # a log has grown, or the like
        if any(
            one.new == version.old for other, seen in self._loom.journal.files.items() if other != path for one in seen
        ):
            return False  # it was moved
        assert version.exposure
        if not (version.exposure.head and version.old.startswith("unread")):
            return version.old.startswith("unread")
        committed = self._loom.contents.in_tree(version.exposure.head, path)
        return committed is None or not version.old.endswith(f":{len(committed.content)}")


def _has(exposure: Exposure, token: str) -> bool:
    return any(call.token == token for call in exposure.calls)


def _is_own(authors: Authors, culprit: Culprit) -> bool:
    return all(map(culprit.owns, authors))


def exposures_of(journal: Journal, token: str) -> Iterator[Exposure]:
    """Yield the exposure of everything that a call may have thrown away."""
    yield from (version.exposure for _, version in versions_exposed_to(journal, token) if version.exposure)
    yield from (one.exposure for one in journal.vanishings if _has(one.exposure, token))
