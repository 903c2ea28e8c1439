"""The commands that act on one task's or one agent's lines: `commit`, `undo` and `redo`."""

import sys
import textwrap
from collections.abc import Callable

import click

from flybridge.board.caller import Caller
from flybridge.changes.added_secrets import SecretError
from flybridge.changes.commit import commit_plan
from flybridge.changes.undo import undo_plan
from flybridge.changes.work import Uncertain, UncertainError
from flybridge.model.agent import Agent
from flybridge.model.task import Task
from flybridge.store.store import Store
from flybridge_tui.cli.base import say, with_store
from flybridge_tui.cli.completion import agent_names, task_ids

_uncertain = click.option(
    "--uncertain", type=click.Choice(["take", "leave"]), help="What becomes of lines that may be someone else's."
)
_yes = click.option("--yes", is_flag=True, help="Do not show the preview, and do not ask.")


def _with_task_or_agent(command: Callable[..., None]) -> Callable[..., None]:
    agent = click.option(
        "--agent", "name", metavar="NAME", shell_complete=agent_names, help="That agent's lines, over all of its tasks."
    )
    return click.argument("task_id", metavar="[ID]", required=False, shell_complete=task_ids)(agent(command))


def _subject(store: Store, task_id: str | None, name: str | None) -> Task | Agent:
    if task_id is not None and name is None:
        return store.read().task(task_id)
    if name is not None and task_id is None:
        return store.read().agent(name)
    raise click.UsageError("Give either a task's ID or --agent NAME.", click.get_current_context())


@click.command("commit")
@_with_task_or_agent
@click.option("-m", "--message", help="The commit's message. Without it, a terminal shows the default first.")
@_uncertain
@click.option("--allow-secrets", is_flag=True, help="Commit lines that hold what looks like a secret.")
@with_store
def commit_command(
    store: Store,
    task_id: str | None,
    name: str | None,
    message: str | None,
    uncertain: Uncertain | None,
    allow_secrets: bool,
) -> None:
    """Commit one task's lines, and nobody else's."""
    subject = _subject(store, task_id, name)
    person, can_ask = Caller.person(store), sys.stdin.isatty() and sys.stdout.isatty()

    def commit(*, allow_secrets: bool) -> str:
        agreed = message
        if agreed is None and can_ask:
            agreed = _agreed_message(*commit_plan.suggestion(store, subject, uncertain, allow_secrets=allow_secrets))
        return commit_plan.commit(person, subject, agreed, uncertain, allow_secrets=allow_secrets)

    try:
        say(commit(allow_secrets=allow_secrets))
    except SecretError as error:
        if not can_ask:
            raise
        say(error.cause)
        if not click.confirm("Commit them all the same?"):
            raise click.ClickException("Nothing was committed.") from None
        say(commit(allow_secrets=True))


def _agreed_message(message: str, extent: str) -> str:
    """Show the message that the commit would get, and return it once the person has accepted or edited it."""
    say(f"This commits {extent[0].lower()}{extent[1:]}")
    while True:
        say(f"\n{textwrap.indent(message, '    ')}\n")
        answers = click.Choice(["y", "e", "n"], case_sensitive=False)
        answer = click.prompt("Commit with this message? Yes, edit or no", type=answers, default="y")
        if answer == "y":
            return message
        if answer == "n":
            raise click.ClickException("Nothing was committed.")
        message = (click.edit(message + "\n") or message).strip()


@click.command("undo")
@_with_task_or_agent
@_yes
@_uncertain
@with_store
def undo_command(store: Store, task_id: str | None, name: str | None, yes: bool, uncertain: Uncertain | None) -> None:
    """Take one task's lines out of the working tree, after a preview."""
    subject = _subject(store, task_id, name)
    plan = _plan_undo(store, subject, uncertain, yes=yes)
    report = _carry_out(store, plan, f"Undo {plan.label}", yes=yes)
    whose = str(plan.subject.id) if isinstance(plan.subject, Task) else f"--agent {plan.label}"
    say(f"{report} `flybridge redo {whose}` takes that back.")


@click.command("redo")
@_with_task_or_agent
@_yes
@with_store
def redo_command(store: Store, task_id: str | None, name: str | None, yes: bool) -> None:
    """Take an undo back."""
    plan = undo_plan.plan_redo(store, _subject(store, task_id, name))
    say(_carry_out(store, plan, f"Put back the lines of {plan.label}", yes=yes))


def _plan_undo(store: Store, subject: Task | Agent, uncertain: Uncertain | None, *, yes: bool) -> undo_plan.Plan:
    """Return the plan for an undo.

    Unless `uncertain` or `yes` is given, ask the person about each file with lines that may be someone else's. With no
    terminal to ask on, print those lines and raise.
    """
    if uncertain or yes:
        return undo_plan.plan_undo(store, subject, uncertain)
    choices: dict[str, Uncertain] = {}
    while True:
        try:
            return undo_plan.plan_undo(store, subject, choices)
        except UncertainError as error:
            lines = undo_plan.lines_in_doubt(store, subject, error.doubts)
            for doubt in error.doubts:
                say("".join(file.patch for file in lines[doubt.path]))
                say(doubt.told)
                if sys.stdin.isatty():
                    choices[doubt.path] = "take" if click.confirm("Undo them too?") else "leave"
            if not sys.stdin.isatty():
                raise


def _carry_out(store: Store, plan: undo_plan.Plan, question: str, *, yes: bool) -> str:
    """Show the preview and ask, unless `yes` is set. Then carry out the undo or redo, and return its report."""
    if not yes:
        say("".join(file.patch for file in plan.preview))
        if plan.consequences:
            say(plan.consequences)
        if not sys.stdin.isatty():
            raise click.ClickException("This was the preview, and nothing was changed. Give --yes to go on.")
        if not click.confirm(f"{question} ({plan.extent})?"):
            raise click.ClickException("Nothing was changed.")
    return undo_plan.carry_out(Caller.person(store), plan)
