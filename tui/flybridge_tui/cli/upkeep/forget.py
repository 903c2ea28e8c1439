"""`flybridge forget`: erase a task's text and patches, or one string."""

import sys
from pathlib import Path

import click

from flybridge.board.caller import Caller
from flybridge.model.erasure import Erasure
from flybridge.model.errors import InvalidError, NotFoundError
from flybridge.model.wording import counted, listing, task_numbers
from flybridge.store.store import Store
from flybridge.upkeep.forget import erasures, forget
from flybridge_tui.cli.base import say, with_store
from flybridge_tui.cli.completion import task_ids


@click.command("forget")
@click.argument("task_id", metavar="[ID]", required=False, shell_complete=task_ids)
@click.option("--text", "of_text", is_flag=True, help="Erase one string, which is read from stdin.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_store
def forget_command(store: Store, task_id: str | None, of_text: bool, yes: bool) -> None:
    """Erase a task's text and patches, or one string, for good.

    It goes from the board, its backups and a shared database. The string is read from stdin, so that it stays out of
    your shell's history.
    """
    if of_text and task_id is not None:
        advice = "--text reads the string from stdin. If you gave it as an argument, it is now in your shell's history."
        raise click.UsageError(advice, click.get_current_context())
    if not of_text and task_id is None:
        raise click.UsageError(
            "Give either a task's ID, or --text with the string on stdin.", click.get_current_context()
        )
    if not store.exists() and not store.was_deleted():
        raise NotFoundError(f"There is no board at {store.folder.path}, so there is nothing to erase.")
    if task_id is None:
        erasure = erasures.of_text(store, _read_text())
    else:
        erasure = erasures.of_task(store, erasures.task_named(store, task_id))
    extent = forget.extent_of(store, erasure)
    if extent.files:
        _print_preview(store, erasure, extent)
        if not yes and not sys.stdin.isatty():
            raise click.ClickException("This was the preview, and nothing was erased. Give --yes to go on.")
        if not yes and not click.confirm("Erase it? That cannot be taken back"):
            raise click.ClickException("Nothing was erased.")
        forget.forget(Caller.person(store), erasure)
        say("Erased.")
    else:
        say("Nothing that Flybridge has stored holds that.")
    _tell_what_remains(store, erasure)


def _read_text() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("The text to erase (not shown)", hide_input=True))
    try:
        return sys.stdin.buffer.read().decode()
    except UnicodeDecodeError as error:
        raise InvalidError("The text on stdin is not UTF-8. Nothing was erased.") from error


def _print_preview(store: Store, erasure: Erasure, extent: forget.Extent) -> None:
    what = "That text is"
    if erasure.tasks:
        what = f"The text and the patches of {task_numbers(erasure.tasks)} are"
    say(f"{what} in {counted(extent.files.total(), 'place')}, besides the index:")
    for kind, number in extent.files.items():
        say(f"  {number:5,}  {kind}")
    if store.log.machine:
        say("It also goes from the shared database, and from other machines' mirrors when they next connect.")
    if erasure.tasks and erasure.texts:
        say(f"{counted(len(erasure.texts), 'secret')} in there will be erased from everything else too.")
    if erasure.names:
        say(f"Names that give it away will change: {listing(f'{old} to {new}' for old, new in erasure.names.items())}.")
    if extent.without_patch:
        say(f"{task_numbers(extent.without_patch)} can then no longer be undone, redone or committed by Flybridge.")
    if extent.without_versions:
        say(f"{task_numbers(extent.without_versions)} will lose stored versions, so an undo or a redo may be refused.")


def _tell_what_remains(store: Store, erasure: Erasure) -> None:
    """Print the places where the erased text may still be, which Flybridge cannot or will not change."""

    def names(files: list[Path]) -> str:
        paths = []
        for file in files:
            if file.is_relative_to(store.folder.root):
                file = file.relative_to(store.folder.root)
            paths.append(str(file))
        return listing(paths)

    if files := forget.still_holding(store, erasure):
        say(f"It still stands in {names(files)}. What git does not ignore is stored again when an agent next works.")
    if files := forget.files_written_by(store, erasure):
        say(f"Your own files are as they were, with any of its lines: {names(files)}.")
    if sessions := forget.sessions_that_may_know(store):
        say(f"An open session may repeat it, and it is then stored again: {listing(sessions)}. Clear or end those.")
    beyond = [
        "the hosts' transcripts (which an agent's page shows)",
        "your own files and git history",
        "earlier exports",
    ]
    if store.log.machine:
        beyond += ["the database's own backups and write-ahead log", "what other machines keep of their own files"]
    say(f"Out of reach are {listing(beyond)}. If it is a key, revoke it.")
