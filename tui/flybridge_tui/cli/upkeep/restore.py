"""`flybridge restore`: bring back wiped lines, deleted or cleared tasks, or a whole board."""

from contextlib import suppress
from datetime import datetime

import click

from flybridge.board.caller import Caller
from flybridge.board.tasks import removal
from flybridge.changes.diffs.version_sync import KEPT_DAYS
from flybridge.model.alert import Alert
from flybridge.model.errors import FlybridgeError, NotFoundError, StorageError
from flybridge.model.event import Event
from flybridge.model.wipe import NAME_PREFIX
from flybridge.model.wording import counted, one_line, task_numbers
from flybridge.setup.registration import Registration, hosts_that_lost_entries
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.upkeep import board_copies, interrupted, repair, triggers
from flybridge.wipes import examination, restores, watch
from flybridge_tui.cli.base import say, with_folder


@click.command("restore")
@click.argument("backup", required=False)
@click.option("--list", "only_list", is_flag=True, help="Show what can be restored.")
@click.option("--undo", "takes_back", is_flag=True, help="Take the restore of a wipe back.")
@with_folder
def restore_command(folder: Folder, backup: str | None, only_list: bool, takes_back: bool) -> None:
    """Bring back wiped lines, deleted or cleared tasks, or a deleted board.

    BACKUP is a name from --list. The default is the latest wipe in the queue, delete or clear or, if the board is gone,
    its latest copy.
    """
    with Store(folder) as store:
        _catch_up(store)
        if only_list:
            _list(store)
        elif takes_back:
            say(restores.take_back(Caller.person(store), _restored_wipe(store, backup).id))
            triggers.run_due(store)
        elif wipe := _wipe_meant(store, backup):
            say(restores.restore(Caller.person(store), wipe.id))
            triggers.run_due(store)
        elif copy := board_copies.copy_meant(store, backup):
            kept = repair.restore_board(store, copy)
            tasks = counted(store.read().count(observed_too=True), "task")
            say(f"Restored {folder.path} as it was at {_when(copy.time)}, with {tasks}.")
            if kept:
                say(f"The board that stood there is in {kept}.")
            _see_to_what_went_with_the_board(store)
        else:
            _restore_tasks(store, backup)


def _see_to_what_went_with_the_board(store: Store) -> None:
    """Name the restored board's wipes, and set up again the hosts that have lost their entries."""
    _catch_up(store)
    wipes = [alert for alert in store.read().alerts() if alert.wipe]
    for alert in wipes:
        say(alert.text)
        if alert.wipe and alert.wipe.summary:
            say(f"`flybridge restore {restores.name_of(alert)}` brings those lines back.")
    has_wiped_lines = any(alert.wipe and alert.wipe.summary for alert in wipes)
    for registration in hosts_that_lost_entries(store.folder):
        _set_up_again(registration, has_wiped_lines=has_wiped_lines)


def _set_up_again(registration: Registration, *, has_wiped_lines: bool) -> None:
    """Do what `init` does for a host.

    A note for agents that was wiped comes back with the other lines. A new one now could land in another file.
    """
    title = registration.host.title
    outcomes = registration.add(with_note=not has_wiped_lines or registration.note_is_ignored())
    if problems := dict.fromkeys(outcome.problem for outcome in outcomes if outcome.problem):
        say(f"{title} has lost Flybridge's entries, and could not be set up again. {' '.join(problems)}")
        say(f"  Mend that, then run `flybridge init --host {registration.host.name}`.")
        return
    say(f"Set {title} up again, since Flybridge's entries in its settings were deleted too.")
    if registration.setup.hook_slots():
        say("  A session that is still running may be unguarded until you restart it.")
    say(f"  Next: {registration.setup.manual_steps}")


def _catch_up(store: Store) -> None:
    """Notice the latest wipes. A failure stops nothing, since the copies matter most when the board is damaged."""
    with suppress(FlybridgeError, OSError):
        if store.exists() and not store.was_deleted():
            interrupted.finish(store)
            watch.catch_up(store)


def _wipe_meant(store: Store, name: str | None) -> Alert | None:
    """Return the wipe that is named or, with no name, the latest in the queue unless tasks were removed after it."""
    if name is not None:
        return restores.wipe_named(store, name) if name.startswith(NAME_PREFIX) else None
    if store.was_deleted():
        return None
    board = store.read()
    removals = filter(None, map(board.history.event, board.removals()))
    removed_at = max((event.time for event in removals), default=0)
    in_queue = [alert for alert in examination.wipes_on(board) if alert.open and alert.time >= removed_at]
    return in_queue[-1] if in_queue else None


def _restored_wipe(store: Store, name: str | None) -> Alert:
    """Return the wipe that is named, or else the one that was restored last."""
    if name is not None:
        return restores.wipe_named(store, name)
    for event in reversed(store.read().history.events(types=["work.restored"])):
        alert = store.read().get(Alert, event.data["alert_id"])
        if alert and alert.wipe and alert.wipe.state == "restored":
            return alert
    raise NotFoundError("No wipe has been restored, so there is nothing to take back.")


def _restore_tasks(store: Store, backup: str | None) -> None:
    if not store.exists() or not (backup is None or (backup.isdecimal() and len(backup) < 16)):
        what = f"no backup '{one_line(backup, 60)}'" if backup else "nothing"
        raise NotFoundError(f"There is {what} to restore. `flybridge restore --list` shows what there is.")
    if backup is None and not store.read().removals():
        what = "no wipe in the queue, and no delete or clear"
        raise NotFoundError(f"There is {what} to restore. `flybridge restore --list` shows what there is.")
    seq = None if backup is None else int(backup)
    restored = removal.restore(Caller.person(store), seq)
    say(f"Restored {task_numbers(restored.task_ids)}.")
    if lost := store.read().history.events(types=["tasks.restored"], last=1)[0].data["lost_edges"]:
        say(f"{counted(len(lost), 'edge')} could not be put back: the other task is gone, or it would make a cycle.")
    triggers.run_due(store)


def _list(store: Store) -> None:
    copies = board_copies.copies(store)
    removals: list[Event] = []
    wipes: list[Alert] = []
    current = ""
    with suppress(StorageError):  # the copies matter most when the board cannot be read
        board = store.read()
        removals = [event for seq in reversed(board.removals()) if (event := board.history.event(seq))]
        current = board.head().board
        wipes = [alert for alert in reversed(examination.wipes_on(board)) if _is_listed(store, alert)]
    for alert in wipes:
        restored = "Restored: " if alert.wipe and alert.wipe.state == "restored" else ""
        say(f"{restores.name_of(alert):<12}  {_when(alert.time)}  {restored}{alert.text}")
    for event in removals:
        say(f"{event.seq:<12}  {_when(event.time)}  {event.actor} {event.summary}")
    for copy in copies:
        which = "this board" if copy.is_of(current) else "an earlier board"
        say(f"{copy.name:<12}  {_when(copy.time)}  a copy of {which}, {max(1, copy.size // 1024):,} KB")
    if not (wipes or removals or copies):
        say("Nothing to restore.")


def _is_listed(store: Store, alert: Alert) -> bool:
    """True for a wipe whose lines have not come back by themselves, for as long as versions are kept."""
    is_recent = alert.open or store.now() - alert.time < KEPT_DAYS * 86_400
    return is_recent and alert.wipe is not None and alert.wipe.state != "back"


def _when(time: float) -> str:
    return f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M:%S}"
