"""`flybridge trust`."""

import json
import sys

import click

from flybridge.board.caller import Caller
from flybridge.board.task_state import held_edits
from flybridge.model.errors import ForbiddenError, NotFoundError
from flybridge.review import confirmations, settings_trust
from flybridge.store.store import Store
from flybridge_tui.cli.base import say, with_store
from flybridge_tui.cli.completion import task_ids


@click.command("trust")
@click.argument("task_id", metavar="[ID]", required=False, shell_complete=task_ids)
@click.option("--yes", is_flag=True, help="Approve without asking, for scripts.")
@with_store
def trust_command(store: Store, task_id: str | None, yes: bool) -> None:
    """Approve flybridge.toml's commands, and what loosens it.

    With an ID, confirm the edit of that task's file which would lift a check or a review.
    """
    if task_id is not None:
        _confirm_edit(store, task_id, yes=yes)
        return
    shown = settings_trust.proposal(store)
    if not (shown.commands or shown.loosenings):
        say(f"{store.settings_file} names no command, so there is nothing to approve.")
        return
    if shown.commands:
        _show_commands(shown.commands)
    if shown.loosenings:
        say("These changes make the settings looser than they were:")
        for loosening in shown.loosenings:
            say(f"  {loosening}")
    _ask("Approve them?", yes=yes)
    settings_trust.trust(store, shown)
    say("Approved. A command that changes, or a looser setting, needs approval again.")


def _show_commands(commands: dict[str, str]) -> None:
    say("These commands will run with your rights:")
    for place, command in commands.items():
        # Nothing in a command may hide from the person who approves it.
        shown = command if command.isprintable() else json.dumps(command)
        say(f"  {place}: {shown}")
    if any(place.startswith("checks.") for place in commands):
        say(
            "A check runs code that agents wrote, such as their tests. Agents can start the checks themselves, "
            "with no prompt from their host and outside its sandbox."
        )
    if any(place.startswith("run.args") for place in commands):
        say("The arguments go to the host as they stand, also any that lifts its permission prompts.")


def _confirm_edit(store: Store, task_id: str, *, yes: bool) -> None:
    board = store.read()
    task = board.task(task_id)
    if not (alert := held_edits.held(board, task)):
        raise NotFoundError(f"No edit of task_{task.id}.json waits for you.")
    say(alert.text)
    _ask("Confirm it?", yes=yes)
    confirmations.confirm(Caller.person(store), alert)
    say(f"Confirmed. #{task.id} is {store.read().task(task.id).status}.")


def _ask(question: str, *, yes: bool) -> None:
    """Ask the person to confirm, unless `yes` is set. Raises if they decline, or if there is no terminal to ask on."""
    if not yes and not sys.stdin.isatty():
        raise ForbiddenError("Not approved: there is no terminal to ask on. In a script, pass --yes.")
    if not yes and not click.confirm(question):
        raise ForbiddenError("Not approved.")
