"""`flybridge restore`: bring back deleted or cleared tasks, or a whole board."""

from contextlib import suppress
from datetime import datetime

import click

from flybridge.board.caller import Caller
from flybridge.board.tasks import removal
from flybridge.model.errors import NotFoundError, StorageError
from flybridge.model.event import Event
from flybridge.model.wording import counted, one_line, task_numbers
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.upkeep import board_copies, repair, triggers
from flybridge_tui.cli.base import say, with_folder


@click.command("restore")
@click.argument("backup", required=False)
@click.option("--list", "only_list", is_flag=True, help="Show what can be restored.")
@with_folder
def restore_command(folder: Folder, backup: str | None, only_list: bool) -> None:
    """Bring back deleted or cleared tasks, or a deleted board.

    BACKUP is a name from --list. The default is the latest delete or clear or, if the board is gone, its latest copy.
    """
    with Store(folder) as store:
        if only_list:
            _list(store)
        elif copy := board_copies.copy_meant(store, backup):
            kept = repair.restore_board(store, copy)
            say(
                f"Restored {folder.path} as it was at {_when(copy.time)}, with {counted(store.read().count(), 'task')}."
            )
            if kept:
                say(f"The board that stood there is in {kept}.")
        else:
            _restore_tasks(store, backup)


def _restore_tasks(store: Store, backup: str | None) -> None:
    if not store.exists() or not (backup is None or (backup.isdecimal() and len(backup) < 16)):
        what = f"no backup '{one_line(backup, 60)}'" if backup else "nothing"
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
    current = ""
    with suppress(StorageError):  # the copies matter most when the board cannot be read
        board = store.read()
        removals = [event for seq in reversed(board.removals()) if (event := board.history.event(seq))]
        current = board.head().board
    for event in removals:
        say(f"{event.seq:<12}  {_when(event.time)}  {event.actor} {event.summary}")
    for copy in copies:
        which = "this board" if copy.is_of(current) else "an earlier board"
        say(f"{copy.name:<12}  {_when(copy.time)}  a copy of {which}, {max(1, copy.size // 1024):,} KB")
    if not removals and not copies:
        say("Nothing to restore.")


def _when(time: float) -> str:
    return f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M:%S}"
