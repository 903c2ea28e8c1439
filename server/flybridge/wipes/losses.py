"""Gathering from the journal all that one call has wiped, and how sure it is that the call did so."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship import tree_recovery
from flybridge.authorship.grades import GIT, Authors
from flybridge.authorship.journal import Exposure, Journal, Version
from flybridge.authorship.weave_builder import Loom
from flybridge.store.store import Store
from flybridge.wipes.culprits import Culprit, Culprits, verdict_on
from flybridge.wipes.file_losses import FileExaminer, WipedFile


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
    was_allowed: bool = False  # the person said yes to the guard's question, and no more is lost than that named

    @property
    def is_wipe(self) -> bool:
        """True if something of others is gone. Ignored files alone count only if the board went with them."""
        has_lost_lines = any(file.is_wipe_alone for file in self.files)
        return bool(has_lost_lines or self.unstored or (self.ignored and self.took_the_board))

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
    found = [(path, one) for path, one in every if one.exposure and one.exposure.has(token)]
    dropped = [(path, one) for path, one in journal.dropped if one.exposure and one.exposure.has(token)]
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
        self._loom, self._token, self._blamed = loom, token, blamed
        self._culprits = Culprits(store)
        self._exposed = versions_exposed_to(loom.journal, token)
        self._files = FileExaminer(store, loom, checkout)

    def loss(self) -> Loss | None:
        loss: Loss | None = None
        hits: list[_Hit] = []
        for path, version in self._exposed:
            assert version.exposure
            if not (culprit := self._culprit_of(version.exposure)):
                continue
            loss = loss or Loss(culprit)
            try:
                if wiped := self._files.wiped_from(path, version, culprit):
                    loss.files.append(wiped)
                    if wiped.is_wipe_alone:
                        hits.append(_Hit(culprit, version, wiped.is_as_committed))
            except OSError:
                if self._files.was_unstored_work(path, version, culprit):
                    loss.unstored.append(path)
                    hits.append(_Hit(culprit, version, not version.new))
        for paths, exposure in self._loom.journal.vanishings:
            if exposure.has(self._token) and (culprit := self._culprit_of(exposure)):
                loss = loss or Loss(culprit)
                loss.ignored += paths
                loss.took_the_board |= exposure.board_lost
                loss.is_worth_alerting |= exposure.board_lost and not culprit.is_bystander
        if not (loss and loss.is_wipe):
            return None
        self._weigh(loss, hits)
        if _was_allowed(loss, hits):
            loss.was_allowed, loss.is_worth_alerting = True, False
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


def _was_allowed(loss: Loss, hits: list[_Hit]) -> bool:
    """True if the guard asked about all that is lost. Such a call runs only if the person says yes."""
    if loss.took_the_board or not hits:
        return False
    warned_lines = min(_warned_lines(hit.version, loss.culprit) for hit in hits)
    changes = (change for file in loss.files if file.is_wipe_alone for change in file.changes)
    of_others = (one for one in changes if not any(map(loss.culprit.owns, one.authorship.authors)))
    return warned_lines > 0 and sum(one.size for one in of_others if one.authorship.authors != (GIT,)) <= warned_lines


def _warned_lines(version: Version, culprit: Culprit) -> int:
    assert version.exposure
    return next(call.warned_lines for call in version.exposure.calls if call.token == culprit.call.token)


def exposures_of(journal: Journal, token: str) -> Iterator[Exposure]:
    """Yield the exposure of everything that a call may have thrown away."""
    yield from (version.exposure for _, version in versions_exposed_to(journal, token) if version.exposure)
    yield from (one.exposure for one in journal.vanishings if one.exposure.has(token))
