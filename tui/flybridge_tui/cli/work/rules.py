"""`flybridge rule`."""

import click

from flybridge.board import messages, standing_rules
from flybridge.board.caller import Caller
from flybridge.model.errors import ConflictError
from flybridge.model.wording import duration, listing, one_line
from flybridge.store.store import Store
from flybridge_tui.cli.base import json_option, say, say_json, with_store


@click.group("rule", invoke_without_command=True)
@click.pass_context
def rule_command(context: click.Context) -> None:
    """Keep standing rules, which every agent is told."""
    if context.invoked_subcommand is None:
        context.invoke(_list)


@rule_command.command("add")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@with_store
def _add(store: Store, words: tuple[str, ...]) -> None:
    """Add a rule. Agents at work get it at their next step."""
    rule = standing_rules.add(Caller.person(store), " ".join(words))
    if messages.mail_is_withheld(store.folder.path):
        raise ConflictError(f"Rule {rule.id} is kept, but git tracks the board's log, so no agent is told of it.")
    waiting = standing_rules.yet_to_hear(store.read(), rule)
    if waiting:
        say(f"Rule {rule.id} stands. It reaches {listing(waiting)} at the next step, and every later agent.")
    else:
        say(f"Rule {rule.id} stands. It reaches every later agent.")


@rule_command.command("list")
@json_option
@with_store
def _list(store: Store, as_json: bool) -> None:
    """List the rules."""
    board = store.read()
    standing = [(rule, standing_rules.yet_to_hear(board, rule)) for rule in board.rules()]
    if as_json:
        say_json([rule.model_dump(exclude={"removed"}) | {"not_told": names} for rule, names in standing])
        return
    for rule, names in standing:
        waiting = f"; not told yet: {listing(names)}" if names else ""
        say(f"{rule.id:>2}  {one_line(rule.text, 500)}  ({duration(store.now() - rule.time)} ago{waiting})")
    if not standing:
        say("No rule stands. `flybridge rule add TEXT` makes one.")


@rule_command.command("remove")
@click.argument("number", metavar="N", type=int)
@with_store
def _remove(store: Store, number: int) -> None:
    """Remove a rule. Agents that know it are told."""
    say(f"Removed rule {number}: {one_line(standing_rules.remove(Caller.person(store), number).text)}")
