"""The commands that judge a task and its worktree: `check`, `approve`, `reject`, `reopen`, `merge` and `discard`."""

import textwrap
from functools import partial

import click

from flybridge.board.caller import Caller
from flybridge.board.queue import queue_items
from flybridge.changes.diffs import task_diffs
from flybridge.model.errors import BlockedError, CheckFailedError, SentBackError
from flybridge.model.wording import duration, one_line, task_numbers
from flybridge.review import checks, reopen_task, verdicts
from flybridge.review.merge import merge_queue, merges
from flybridge.store.store import Store
from flybridge_tui.cli.base import say, with_store
from flybridge_tui.cli.completion import task_ids
from flybridge_tui.cli.progress import ProgressLine

_task_id = click.argument("task_id", metavar="ID", shell_complete=task_ids)


def _report(text: str, changed: task_diffs.Drift) -> None:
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
    changed = verdicts.changed_since_handed_in(store, task)
    try:
        task, unblocked = verdicts.approve(Caller.person(store), task.id)
    except CheckFailedError as error:
        if error.output:
            say(error.output.rstrip())  # printed apart, since an error message is flattened to one line
        raise click.ClickException(error.refusal) from error
    report = f"Approved #{task.id}."
    if task.awaits_merge and not queue_items.merges_itself(store.read(), task):
        report += f" `flybridge merge {task.id}` brings its worktree in."
    if unblocked:
        report += f" Now ready: {task_numbers(unblocked)}."
    _report(report, changed)


@click.command("reject")
@_task_id
@click.argument("text")
@with_store
def reject_command(store: Store, task_id: str, text: str) -> None:
    """Send a task back with your findings."""
    task = verdicts.reject(Caller.person(store), store.read().task(task_id).id, text)
    if task.owner:
        say(f"Sent #{task.id} back to {task.owner}.")
    else:
        say(f"#{task.id} is pending; its next owner gets your findings.")


@click.command("reopen")
@_task_id
@click.argument("text", default="")
@with_store
def reopen_command(store: Store, task_id: str, text: str) -> None:
    """Return a completed or submitted task to its owner."""
    say(reopen_task.reopen(Caller.person(store), task_id, text).report())


@click.command("merge")
@click.argument("task_id", metavar="[ID]", required=False, shell_complete=task_ids)
@click.option("--all", "whole_queue", is_flag=True, help="Merge every task that waits, in dependency order.")
@click.option("-m", "--message", help="The message of the commits that this makes.")
@click.option("--allow-secrets", is_flag=True, help="Merge lines that hold what looks like a secret.")
@with_store
def merge_command(
    store: Store, task_id: str | None, whole_queue: bool, message: str | None, allow_secrets: bool
) -> None:
    """Merge an isolated task, if the result passes its checks."""
    if whole_queue == (task_id is not None):
        raise click.UsageError("Give either a task's ID or --all.")
    if task_id is None:
        if message is not None:
            raise click.UsageError("-m is the message of one task, so it does not go with --all.")
        if allow_secrets:
            raise click.UsageError("--allow-secrets is for one task, so it does not go with --all.")
        _merge_all(Caller.person(store))
        return
    number = store.read().task(task_id).id
    try:
        with ProgressLine() as line:
            progress = partial(_show_progress, line, number)
            merged = merges.merge(Caller.person(store), number, message, progress, allow_secrets=allow_secrets)
    except SentBackError as error:
        if error.output:
            say(error.output)  # printed apart, since an error message is flattened to one line
        raise
    _report(merged.report(), merged.unjudged)
    if not (merged.was_empty or merged.task.checks or any(one.required for one in store.settings().checks.values())):
        click.echo("No check is required, so the merged result was not tested.", err=True)


def _show_progress(line: ProgressLine, task_id: int, text: str) -> None:
    line.show(f"Merging #{task_id}, {text}")


def _merge_all(person: Caller) -> None:
    merged = []
    with ProgressLine() as line:
        for turn in merge_queue.merge_all(person, partial(_show_progress, line)):
            line.clear()
            say(one_line(_merge_result(turn), 2000))
            merged.append(isinstance(turn.outcome, merges.Merge))
    if not merged:
        say("No task waits to be merged.")
    if not all(merged):
        raise click.exceptions.Exit(1)


def _merge_result(turn: merge_queue.Turn) -> str:
    task_id, outcome = turn
    if isinstance(outcome, merges.Merge):
        return f"{outcome.report()} {outcome.unjudged.warning()}"
    if isinstance(outcome, SentBackError):
        return str(outcome)
    if isinstance(outcome, BlockedError):
        return f"#{task_id} was skipped. {outcome}"
    return f"#{task_id} was refused. {outcome}"


@click.command("discard")
@_task_id
@with_store
def discard_command(store: Store, task_id: str) -> None:
    """Remove an isolated task's worktree without merging it."""
    task = merges.discard(Caller.person(store), task_id)
    say(f"#{task.id} is {task.status}. {task.reason}")
