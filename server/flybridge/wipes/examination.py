"""Examining the calls that have ended, and keeping the queue's items for their wipes."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from flybridge.authorship import journal, spare_recovery
from flybridge.authorship.checkout_folder import spare_of
from flybridge.authorship.grades import GIT
from flybridge.authorship.journal import Journal
from flybridge.authorship.versions import Versions
from flybridge.authorship.weave_builder import Loom, loom_for
from flybridge.board import alerts
from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import pieces
from flybridge.model.alert import Alert
from flybridge.model.errors import GitError
from flybridge.model.piece import OPEN_FATES
from flybridge.model.task import Task
from flybridge.model.wipe import Wipe
from flybridge.repo.git import git
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction
from flybridge.wipes import losses, witnesses, wording
from flybridge.wipes.culprits import Culprit
from flybridge.wipes.losses import Loss

STASH_SECONDS = 300  # for which an agent in mid-turn may keep others' lines in a stash, as around a test run


def wipes_on(board: Board) -> list[Alert]:
    """Return the alert of every wipe, open or not, oldest first."""
    return sorted((alert for alert in board.every(Alert) if alert.wipe), key=lambda alert: alert.id)


def recover_versions(store: Store) -> None:
    """Bring the versions back from their spare copy after the board was deleted, and look at what else is gone."""
    versions = Versions(str(store.folder.path), str(store.folder.root))
    spare = spare_of(versions.board, versions.checkout)
    if spare and spare_recovery.board_id_in(spare) == store.read().head().board:
        versions.last_task_id = store.read().last_id(Task)
    with versions:
        if versions.state.was_deleted:
            versions.look()


def examine_all(store: Store, notes: Sequence[Path]) -> None:
    """Examine the calls that these files in `activity/unexamined/` name, and delete each that is settled."""
    failure = None
    for note in notes:
        try:
            checkout = (store.folder.path / os.fsdecode(note.read_bytes())).resolve()
        except FileNotFoundError:
            continue  # another process was first
        try:
            if not checkout.is_dir() or _examine(store, checkout, note.stem):
                note.unlink(missing_ok=True)
        except GitError as error:  # one broken checkout must not hide the wipes in another
            failure = error
    if failure:
        raise failure


@contextmanager
def loss_of(store: Store, alert: Alert) -> Iterator[tuple[Loom, Loss | None]]:
    """Work out again what an alert's call has wiped. The loss is None if that is committed, or no longer stored."""
    checkout = checkout_of(store, alert)
    blamed = {one.about for one in wipes_on(store.read()) if one.id < alert.id}
    with loom_for(store, checkout, journal.read(store.folder.path, checkout)) as loom:
        yield loom, losses.loss_by(store, loom, checkout, alert.about, blamed)


def checkout_of(store: Store, alert: Alert) -> Path:
    assert alert.wipe
    return store.folder.locate(alert.wipe.checkout)


def close_if_back(store: Store, alert: Alert) -> None:
    """Close a wipe's item if all of its lines are in the working tree again, or in a commit."""
    checkout = checkout_of(store, alert)
    if not checkout.is_dir():
        return
    with loss_of(store, alert) as (loom, loss):
        if loss is None:
            witnesses.note(store, alert.about, None)
            is_back = bool(losses.versions_exposed_to(loom.journal, alert.about)) and _is_stored(loom, alert)
        else:
            is_back = not _still_holds(store, loss, checkout)
    if is_back:
        _note_back(Caller.upkeep(store), alert.id)


def _is_stored(loom: Loom, alert: Alert) -> bool:
    try:
        for _, version in losses.versions_exposed_to(loom.journal, alert.about):
            loom.content_of(version.old)
    except OSError:
        return False
    return True


def _still_holds(store: Store, loss: Loss, checkout: Path) -> bool:
    """True if something of a wipe is still gone. That file is noted as its witness."""
    while path := loss.missing_file(checkout):
        witnesses.note(store, loss.culprit.call.token, checkout / path)
        if path == loss.missing_file(checkout):  # or it has come back before it was noted
            return True
    return False


def _examine(store: Store, checkout: Path, token: str) -> bool:
    """Raise the alert for a call's wipe, if it has one. False if that cannot be told yet."""
    seen = journal.read(store.folder.path, checkout)
    calls = [call for exposure in losses.exposures_of(seen, token) for call in exposure.calls if call.token == token]
    if not calls or store.read().last_alert("wipe", token):
        return True
    if _may_pop_its_stash(Culprit(store, calls[0]), seen, checkout):
        return False
    blamed = {alert.about for alert in wipes_on(store.read())}
    with loom_for(store, checkout, seen) as loom:
        loss = losses.loss_by(store, loom, checkout, token, blamed)
    if loss and _still_holds(store, loss, checkout):
        wipe = Wipe(
            checkout=store.folder.name_of(checkout),
            machine=store.log.machine,
            summary=wording.summary_of(store.read(), loss.files),
            task_ids=tuple(sorted({task_id for author in loss.authors for task_id in author.tasks})),
            owners=wording.owners_of(store.read(), loss),
        )
        text = wording.told_of(store, loss, wipe.summary)
        _raise(Caller.upkeep(store), token, loss.culprit.name, text, wipe, is_open=loss.is_worth_alerting)
    return True


def _may_pop_its_stash(culprit: Culprit, seen: Journal, checkout: Path) -> bool:
    """True if a call has lately made a stash that is still there, and its agent is still in the same turn."""
    versions = [one for _, one in losses.versions_exposed_to(seen, culprit.call.token) if GIT in one.authors]
    if not (versions and culprit.is_in_the_same_turn):
        return False
    took_the_board = any(one.exposure and one.exposure.board_lost for one in versions)  # no hook has told of its turn
    if took_the_board or time.time() - versions[-1].time > STASH_SECONDS:
        return False
    with suppress(GitError):
        made = git(checkout, "log", "-g", "--format=%ct", "--ignore-missing", "refs/stash", "--").split()
        return any(int(culprit.call.since) <= int(one) <= versions[-1].time for one in made)
    return False


@transactional
def _raise(tx: Transaction, token: str, agent: str, text: str, wipe: Wipe, *, is_open: bool) -> None:
    """Record a wipe once. One that the person has allowed, or may well have made by hand, stays out of the queue."""
    if tx.last_alert("wipe", token):
        return
    alert = alerts.raise_alert(tx, "wipe", token, text, agent=agent, wipe=wipe, open=is_open)
    if is_open:
        tx.emit("work.wiped", text, alert_id=alert.id, agent=agent, owners=list(wipe.owners))


@transactional
def _note_back(tx: Transaction, alert_id: int) -> None:
    alert = tx.get(Alert, alert_id)
    if alert and alert.wipe and alert.wipe.state == "gone":
        conclude(tx, alert, state="back")


def conclude(tx: Transaction, alert: Alert, **fields: object) -> None:
    """Close a wipe's item with these new fields, and have the fate of its owners' pieces of work found out anew."""
    assert alert.wipe
    tx.update(alert, open=False, wipe=alert.wipe.model_copy(update=fields))
    tasks = filter(None, (tx.get(Task, task_id) for task_id in alert.wipe.task_ids))
    for piece in {one.id: one for task in tasks if (one := pieces.piece_above(tx, task))}.values():
        if piece.piece and piece.piece.head_moved_at and piece.piece.fate in (*OPEN_FATES, "discarded"):
            tx.update(piece, piece=piece.piece.changed(fate="uncommitted", estimated=True, head_moved_at=0.0))
