"""The commands that judge a task and its worktree: `approve`, `reject`, `merge` and `discard`."""

import click

from flybridge.actions.caller import Caller
from flybridge.actions.evidence import diffs, merging, review
from flybridge.model.wording import task_numbers
from flybridge.store.store import Store
from flybridge_tui.commands.base import say, with_store

_task_id = click.argument("task_id", metavar="ID")


def _report(text: str, changed: diffs.Drift) -> None:
    say(text)
    if warning := changed.warning():
        say(warning)


@click.command("approve")
@_task_id
@with_store
def approve_command(store: Store, task_id: str) -> None:
    """Approve a task, which completes it."""
    task = store.read().task(task_id)
    changed = review.changed_since_handed_in(store, task)
    task, unblocked = review.approve(Caller.person(store), task.id)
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
