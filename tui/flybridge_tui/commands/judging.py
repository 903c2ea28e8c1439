"""The commands that judge a task and its worktree: `check`, `approve`, `reject`, `merge` and `discard`."""

import textwrap

import click

from flybridge.actions.caller import Caller
from flybridge.actions.evidence import checks, diffs, merging, review
from flybridge.model.errors import CheckFailedError
from flybridge.model.wording import duration, task_numbers
from flybridge.store.store import Store
from flybridge_tui.commands.base import say, with_store

_task_id = click.argument("task_id", metavar="ID")


def _report(text: str, changed: diffs.Drift) -> None:
    say(text)
    if warning := changed.warning():
        say(warning)


@click.command("check")
@_task_id
@click.option("--only", "names", multiple=True, metavar="NAME", help="Run this check instead. Repeatable.")
@with_store
def check_command(store: Store, task_id: str, names: tuple[str, ...]) -> None:
    """Run a task's checks on its files as they are now."""
    results = checks.run_on_request(Caller.person(store), store.read().task(task_id), names)
    for result in results:
        say(f"{result.name} {result.detail} ({duration(result.seconds)})")
        if not result.passed and result.output.strip():
            say(textwrap.indent(result.output.rstrip(), "  "))
    if not all(result.passed for result in results):
        raise click.exceptions.Exit(1)


@click.command("approve")
@_task_id
@with_store
def approve_command(store: Store, task_id: str) -> None:
    """Approve a task, which completes it."""
    task = store.read().task(task_id)
    changed = review.changed_since_handed_in(store, task)
    try:
        task, unblocked = review.approve(Caller.person(store), task.id)
    except CheckFailedError as error:
        if error.output:
            say(error.output.rstrip())  # with its lines, which a refusal does not keep
        raise click.ClickException(error.refusal) from error
    merge = f" `flybridge merge {task.id}` brings its worktree in." if task.awaits_merge else ""
    ready = f" Now ready: {task_numbers(unblocked)}." if unblocked else ""
    _report(f"Approved #{task.id}.{merge}{ready}", changed)


@click.command("reject")
@_task_id
@click.argument("text")
@with_store
def reject_command(store: Store, task_id: str, text: str) -> None:
    """Send a task back with your findings."""
    task = review.reject(Caller.person(store), store.read().task(task_id).id, text)
    if task.owner:
        say(f"Sent #{task.id} back to {task.owner}.")
    else:
        say(f"#{task.id} is pending; its next owner gets your findings.")


@click.command("merge")
@_task_id
@click.option("-m", "--message", help="The message of the commits that this makes.")
@with_store
def merge_command(store: Store, task_id: str, message: str | None) -> None:
    """Merge an isolated task's worktree into the main checkout."""
    task = store.read().task(task_id)
    changed = diffs.changed_since_finish(store, task)
    _report(merging.merge(Caller.person(store), task_id, message).report(), changed)


@click.command("discard")
@_task_id
@with_store
def discard_command(store: Store, task_id: str) -> None:
    """Remove an isolated task's worktree without merging it."""
    task = merging.discard(Caller.person(store), task_id)
    say(f"#{task.id} is {task.status}. {task.reason}")
