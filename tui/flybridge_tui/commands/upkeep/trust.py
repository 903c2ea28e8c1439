"""`flybridge trust`."""

import json
import sys

import click

from flybridge.actions.evidence import checks
from flybridge.model.errors import ForbiddenError
from flybridge.store.store import Store
from flybridge_tui.commands.base import say, with_store


@click.command("trust")
@click.option("--yes", is_flag=True, help="Approve without asking, for scripts.")
@with_store
def trust_command(store: Store, yes: bool) -> None:
    """Approve the commands in flybridge.toml, so that they may run."""
    commands = checks.named_commands(store)
    if not commands:
        say(f"{store.settings_file} names no command, so there is nothing to approve.")
        return
    say("These commands will run with your rights:")
    for place, command in commands.items():
        # Nothing in a command may hide from the person who approves it.
        say(f"  {place}: {command if command.isprintable() else json.dumps(command)}")
    if any(place.startswith("checks.") for place in commands):
        say(
            "Agents can then run the checks, on code that they wrote, "
            "with no prompt from their host and outside its sandbox."
        )
    if any(place.startswith("run.args") for place in commands):
        say("The arguments go to the host as they stand, also any that lifts its permission prompts.")
    if not yes and not sys.stdin.isatty():
        raise ForbiddenError("Not approved: there is no terminal to ask on. In a script, pass --yes.")
    if not yes and not click.confirm("Approve them?"):
        raise ForbiddenError("Not approved.")
    checks.trust(store, commands)
    say("Approved. A command that changes needs approval again.")
