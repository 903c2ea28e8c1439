"""Bringing a wipe's lines back, and taking that restore back."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pydantic import Field

from flybridge.authorship import journal, tree_recovery
from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Version
from flybridge.authorship.tree_recovery import APPLIED
from flybridge.authorship.weave_builder import loom_for
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import notify
from flybridge.changes import working_tree
from flybridge.changes.diffs import version_sync
from flybridge.changes.working_tree import Replacement
from flybridge.model.alert import Alert
from flybridge.model.errors import ConflictError, NotFoundError, StorageError
from flybridge.model.record import Value
from flybridge.model.wipe import NAME_PREFIX, Wipe
from flybridge.model.wording import one_line
from flybridge.repo.branches.worktrees import names
from flybridge.repo.deferred_signals import signals_deferred
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction
from flybridge.wipes import examination, wording
from flybridge.wipes.carry_over import carry_over
from flybridge.wipes.file_losses import WipedFile


class Note(Value):
    """What the board is to record about a restore, or about taking one back. It is stored in the intent file."""

    alert_id: int
    takes_back: bool
    paths: str  # as a message lists them
    remarks: str = ""
    paths_by_owner: dict[str, str] = Field(default_factory=dict)  # the files that held each agent's changes


class _Plan(NamedTuple):
    replacements: list[Replacement]
    remarks: str
    paths_by_owner: dict[str, str]


def name_of(alert: Alert) -> str:
    """Return the name by which `flybridge restore` knows a wipe."""
    return f"{NAME_PREFIX}{alert.id}"


def wipe_named(store: Store, name: str) -> Alert:
    for alert in examination.wipes_on(store.read()):
        if name_of(alert) == name:
            return alert
    raise NotFoundError(f"There is no wipe '{one_line(name, 60)}'. `flybridge restore --list` shows what there is.")


def restore(person: Caller, alert_id: int) -> str:
    """Bring a wipe's lines back, keep all that was written since, tell the agents, and return a report."""
    store, change_id = person.store, _new_id()
    alert, wipe, checkout = _local_wipe(store, alert_id)
    if wipe.state == "restored":
        raise ConflictError(f"{name_of(alert)} is restored already. {_how_to_take_back(alert)}")
    with examination.loss_of(store, alert) as (_, loss):
        if loss is None:
            raise NotFoundError(f"The lines of {name_of(alert)} are in a commit by now, or are no longer stored.")
        if not loss.files:
            raise NotFoundError(f"Nothing of {name_of(alert)} can be brought back. {wording.lost_in(loss)}")
        plan = _plan_restore(store, checkout, loss.still_gone(checkout), change_id)
    if not plan.replacements:
        examination.close_if_back(store, alert)
        return f"Nothing was changed. {plan.remarks or 'The lines are back already.'}"
    _carry_out(store, checkout, change_id, plan, alert, takes_back=False)
    sentences = [f"Restored {wipe.summary}.", plan.remarks, wording.lost_in(loss), _how_to_take_back(alert)]
    return " ".join(filter(None, sentences))


def take_back(person: Caller, alert_id: int) -> str:
    """Take the lines that a restore brought out again, keep all that was written since, and return a report."""
    store, change_id = person.store, _new_id()
    alert, wipe, checkout = _local_wipe(store, alert_id)
    if wipe.state != "restored":
        raise NotFoundError(f"{name_of(alert)} has no restore to take back.")
    seen, whose = journal.read(store.folder.path, checkout), Whose(undo=wipe.change)
    replacements, edited = [], []
    with loom_for(store, checkout, seen) as loom:
        for path in seen.paths(whose):
            [version] = seen.versions_by(whose, path)
            try:
                before, after = loom.content_of(version.old), loom.content_of(version.new)
            except OSError:
                raise NotFoundError(f"{names([path])} as it was before the restore is no longer stored.") from None
            present = tree_recovery.read(checkout, path)
            carried = carry_over(after, before, present)
            if carried.has_both or not carried.fits:
                edited.append(path)
            elif carried.file != present and (present or not after):
                permissions = _earlier_permissions(checkout, path, version)
                replacements.append(Replacement(path, present, carried.file, permissions, _by(change_id)))
    if edited:
        raise ConflictError(f"Later work builds on the restored lines in {names(edited)}. Nothing was changed.")
    if not replacements:
        raise NotFoundError(f"The lines that {name_of(alert)} brought back are gone again, or are no longer stored.")
    _carry_out(store, checkout, change_id, _Plan(replacements, "", {}), alert, takes_back=True)
    return f"Took back the restore of {wipe.summary}. `flybridge restore {name_of(alert)}` brings them back again."


def tell_board(store: Store) -> None:
    """Record on the board each restore whose files have been changed, and delete its intent file."""
    for file in store.folder.interrupted.glob(f"{APPLIED}{NAME_PREFIX}*"):
        with suppress(FileNotFoundError):  # another process was first
            intent = json.loads(file.read_bytes())
            _record(Caller.person(store), Note.model_validate(intent["note"]), intent["id"])
            file.unlink()


def _new_id() -> str:
    return f"{NAME_PREFIX}{os.urandom(8).hex()}"


def _by(change_id: str) -> dict[str, object]:
    return {"by": [{"kind": "undo", "id": change_id}]}


def _how_to_take_back(alert: Alert) -> str:
    return f"`flybridge restore --undo {name_of(alert)}` takes that back."


def _local_wipe(store: Store, alert_id: int) -> tuple[Alert, Wipe, Path]:
    """Return a wipe as it is now, with its checkout, whose files have just been looked at."""
    alert = wipe_named(store, f"{NAME_PREFIX}{alert_id}")
    assert alert.wipe
    if alert.wipe.machine != store.log.machine:
        raise ConflictError(f"The files of {name_of(alert)} are on {alert.wipe.machine}. Do this there.")
    checkout = examination.checkout_of(store, alert)
    if not checkout.is_dir():
        raise NotFoundError(f"The checkout of {name_of(alert)} is gone: {checkout}.")
    version_sync.present(store.folder, checkout)
    return alert, alert.wipe, checkout


def _plan_restore(store: Store, checkout: Path, files: list[WipedFile], change_id: str) -> _Plan:
    """Work out each file with its wiped changes back. A binary file that was replaced since comes back beside it."""
    planned: dict[str, Replacement] = {}
    with_both, beside, undeleted = [], [], []
    for file in reversed(files):
        path, present = file.path, tree_recovery.read(checkout, file.path)
        carried = file.brought_back_into(planned[path].after if path in planned else present)
        after, facts = carried.file, _by(change_id) | {"puts_back": file.version.time}
        if not carried.fits and file.with_them is None:
            undeleted.append(path)
            continue
        if not carried.fits or (
            present is None and os.path.lexists(checkout / path) and any((checkout / path).iterdir())
        ):
            path = next(name for name in _names_beside(path) if not os.path.lexists(checkout / name))
            present, after = None, file.with_them
            beside.append(path)
        elif carried.has_both:
            with_both.append(path)
        planned[path] = Replacement(path, present, after, _earlier_permissions(checkout, path, file.version), facts)
    remarks = []
    if with_both:
        remarks.append(f"Check {names(with_both)}: the same lines were changed since, and both changes are kept.")
    if beside:
        remarks.append(f"Came back under a new name, as something else is in its place: {names(beside)}.")
    if undeleted:
        remarks.append(f"Not deleted again, as it was changed since: {names(undeleted)}.")
    return _Plan(list(planned.values()), " ".join(remarks), wording.paths_by_owner(store.read(), files))


def _earlier_permissions(checkout: Path, path: str, version: Version) -> int | None:
    """Return the permissions that a file had before a version, unless somebody has changed them since."""
    present = working_tree.permissions_of(checkout, path)
    if present in (None, version.permissions[1]):
        return version.permissions[0]
    return present


def _names_beside(path: str) -> Iterator[str]:
    """Yield names such as `logo.restored.png` and `logo.restored-2.png`."""
    name = PurePosixPath(path)
    yield str(name.with_stem(f"{name.stem}.restored"))
    for number in count(2):
        yield str(name.with_stem(f"{name.stem}.restored-{number}"))


def _carry_out(store: Store, checkout: Path, change_id: str, plan: _Plan, alert: Alert, *, takes_back: bool) -> None:
    paths = names(sorted(one.path for one in plan.replacements))
    note = Note(
        alert_id=alert.id, takes_back=takes_back, paths=paths, remarks=plan.remarks, paths_by_owner=plan.paths_by_owner
    )
    with signals_deferred():
        working_tree.change_in(store.folder, checkout, change_id, plan.replacements, note.model_dump(mode="json"))
        try:
            tell_board(store)
        except StorageError as error:
            raise StorageError(f"The files were changed, and the next command tells the board. {error}") from error


@transactional
def _record(tx: Transaction, note: Note, change_id: str) -> None:
    """Record a restore, or its taking back, once: update the wipe, emit an event, and notify the agents."""
    alert = tx.get(Alert, note.alert_id)
    if not (alert and alert.wipe) or alert.wipe.change == change_id:
        return
    wipe, culprit = alert.wipe, tx.present_name(alert.agent or "")
    state = "gone" if note.takes_back else "restored"
    examination.conclude(tx, alert, state=state, change=change_id)
    if note.takes_back:
        tx.emit("work.unrestored", f"took back the restore of {wipe.summary}", alert_id=alert.id)
        for name in dict.fromkeys([culprit, *wipe.owners]):
            notify(tx, name, f"The person took back the restore of {note.paths}, so those changes are gone again.")
        return
    tx.emit("work.restored", f"restored {wipe.summary}, which {culprit} had wiped", alert_id=alert.id)
    advice = f"The person put them back. {note.remarks} Read those files again before you write to them."
    advice = " ".join(advice.split())
    notify(
        tx,
        culprit,
        f"A call of yours removed uncommitted changes of others from {note.paths}. {advice} "
        "Others work in this checkout, so discard only your own changes.",
    )
    for name, paths in note.paths_by_owner.items():
        if tx.present_name(name) != culprit:
            notify(tx, name, f"A call of {culprit} removed your uncommitted changes from {paths}. {advice}")
