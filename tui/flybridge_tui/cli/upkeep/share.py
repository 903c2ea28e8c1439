"""`flybridge share`: move the board into PostgreSQL, or back."""

import os

import click

from flybridge.model.wording import counted
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.upkeep import shared_board
from flybridge_tui.cli.base import say, with_folder


@click.command("share")
@click.option("--undo", is_flag=True, help="Bring the board back to this folder, and close it to other machines.")
@click.option("--force", is_flag=True, help="With --undo: keep this copy as it is, without asking the database.")
@click.option("--join", is_flag=True, help="Use the board that the database has, and set this one aside.")
@with_folder
def share_command(folder: Folder, undo: bool, force: bool, join: bool) -> None:
    """Share the board among machines, through PostgreSQL.

    FLYBRIDGE_DATABASE_URL names the database. FLYBRIDGE_BOARD_NAME names the board in it; the default is the
    repository's first commit.
    """
    if (force and not undo) or (join and undo):
        raise click.UsageError("--force goes with --undo, and --join goes alone.")
    with Store(folder) as store:
        if undo:
            shared_board.take_back(store, force=force)
            say(f"The board is local again, with {counted(store.read().count(), 'task')}.")
            if os.environ.get(shared_board.URL_VARIABLE):
                say(f"Unset {shared_board.URL_VARIABLE} for this project.")
            return
        if not join:
            shared_board.share(store)
        elif kept := shared_board.join(store):
            say(f"The board that was here is in {kept}.")
        tasks, header = counted(store.read().count(), "task"), store.log.header
        say(f"The board is shared as '{header.shared_as}', with {tasks}. This machine is {header.machine}.")
        say(f"Any clone with the same {shared_board.URL_VARIABLE} finds it.")
