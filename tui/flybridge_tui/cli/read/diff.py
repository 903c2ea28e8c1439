"""The command that prints a diff."""

import sys
from collections.abc import Sequence

import click

from flybridge.changes.diffs import agent_diffs, joint_diffs, task_diffs, whole_tree
from flybridge.line_review import progress
from flybridge.model.agent import Agent
from flybridge.model.errors import GitError
from flybridge.model.evidence import ChangedFile, TaskDiff
from flybridge.model.task import Task
from flybridge.model.wording import counted, duration, listing, one_line, task_numbers
from flybridge.store.store import Store
from flybridge_tui.cli.base import json_option, say, say_json, with_store
from flybridge_tui.cli.selection import CommandWithPaths, agent_option, ids_argument, paths_in_checkout, subject_of


@click.command("diff", cls=CommandWithPaths)
@ids_argument
@agent_option
@click.option("--unseen", is_flag=True, help="Only the hunks that you have not marked as seen in the dashboard.")
@json_option
@with_store
def diff_command(
    store: Store, ids: Sequence[str], name: str | None, unseen: bool, as_json: bool, paths: Sequence[str]
) -> None:
    """Print some tasks' or an agent's own diff, finished or so far.

    With only paths or --unseen, print that part of all that is not committed.
    """
    limit, subject = paths_in_checkout(store, paths), None
    if ids or name is not None or not (paths or unseen):
        subject = subject_of(store, ids, name)
    head: dict[str, object]
    if subject is None:
        diff, whose, head = whole_tree.diff_of(store, store.folder.checkout), "the working tree", {}
    elif isinstance(subject, Agent):
        diff, whose, head = agent_diffs.diff_of(store, subject), f"agent {subject.name}", {"agent": subject.name}
    elif isinstance(subject, Task):
        diff, whose, head = task_diffs.for_the_person(store, subject), f"task #{subject.id}", {"task_id": subject.id}
        if diff.published_at is not None and not as_json:
            age = duration(store.now() - diff.published_at)
            click.echo(f"As {one_line(subject.machine)} published it {age} ago.", err=True)
    else:
        numbers = [task.id for task in subject]
        diff, whose = joint_diffs.diff_of(store, subject), f"the work of {task_numbers(numbers)}"
        head = {"task_ids": numbers}
    if limit and not diff.changes.unavailable:
        diff = joint_diffs.under(diff, limit)
        if not (diff.files or as_json):
            click.echo(f"{whose[0].upper()}{whose[1:]} has no changes in {one_line(listing(paths), 400)}.", err=True)
            return
    if unseen and diff.files:
        diff = progress.unseen_part(diff, progress.marks_on(store))
        if not (diff.files or as_json):
            known = "all that is known" if diff.changes.missing else "all"
            told = f"You have seen {known} of the diff of {whose}. {diff.changes.missing}"
            click.echo(one_line(told, 800), err=True)
            return
    _print_diff(diff, whose, head, as_json=as_json)


def _print_diff(diff: TaskDiff, whose: str, json_head: dict[str, object], *, as_json: bool) -> None:
    """Print a diff on stdout, and any doubts about it on stderr. `json_head` has the first fields of the JSON form."""
    if diff.changes.unavailable:
        raise GitError(f"The diff of {whose} is unavailable: {diff.changes.unavailable}")
    if diff.changes.missing:
        click.echo(one_line(diff.changes.missing, 600), err=True)
    if diff.changes.shared and not as_json:
        doubts = (f"{file.path}{_doubt_in(file)}" for file in diff.changes.files if file.shared)
        click.echo(f"May also hold others' work: {one_line(listing(doubts), 800)}.", err=True)
    if diff.changes.likely and not as_json:
        likely = [file for file in diff.changes.files if file.likely]
        paths = one_line(listing(file.path for file in likely), 800)
        click.echo(f"Only likely its own: {paths} ({one_line(likely[0].why, 200)}).", err=True)
    later = dict.fromkeys(name for file in diff.changes.files for name in file.changed_by)
    if later and not as_json:
        click.echo(f"Some of these lines were since changed by {one_line(listing(later), 400)}.", err=True)
    subject = whose[0].upper() + whose[1:]
    if as_json:
        files = diff.changes.model_dump(include={"files", "left_out"})
        say_json({**json_head, **files, "patch": diff.patch, "published_at": diff.published_at})
    elif not diff.files and (left_out := diff.changes.left_out):
        others = one_line(listing(left_out), 400)
        click.echo(f"{subject} has no changes of its own. Left out, as others' work: {others}.", err=True)
    elif not diff.files:
        click.echo(f"{subject} changed no files.", err=True)
    elif sys.stdout.isatty():
        say(diff.patch.removesuffix("\n"))
    else:
        click.echo(diff.as_bytes(), nl=False)  # byte for byte, for `git apply`


def _doubt_in(file: ChangedFile) -> str:
    """Return, in brackets after a space, how many of a file's lines are in doubt and why. Empty if neither is known."""
    parts = []
    if lines := sum(span.last - span.first + 1 for span in file.spans if not span.is_of_file):
        authors = "; ".join(dict.fromkeys(span.by for span in file.spans))
        parts.append(f"{counted(lines, 'line')} by {authors}")
    if file.why:
        parts.append(file.why)
    if not parts:
        return ""
    return f" ({': '.join(parts)})"
