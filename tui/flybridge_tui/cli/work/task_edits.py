"""The commands that plan as the person: `add` and `edit`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import click

from flybridge.board.caller import Caller
from flybridge.board.task_state import reviewers
from flybridge.board.tasks import form_actions
from flybridge.board.tasks.form import LABELS, Form, Revision
from flybridge.board.tasks.form_text import as_text, with_text
from flybridge.changes.diffs import attribution
from flybridge.model.errors import FlybridgeError, InvalidError
from flybridge.model.scope import no_match
from flybridge.model.task import Task
from flybridge.model.wording import listing, task_numbers
from flybridge.runner.records import ready_tasks
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge_tui.cli.base import json_option, say, say_json, with_store
from flybridge_tui.cli.completion import agent_names, task_ids
from flybridge_tui.terminal import editor

_CLEARABLE = {label: name for name, label in LABELS.items() if name not in ("subject", "priority")}
_CLEARABLE["after"] = "dependencies"  # as its flag is named
_FIELDS = (
    click.option("--description", metavar="TEXT", help="What is to be done, and why."),
    click.option(
        "--after",
        "dependencies",
        multiple=True,
        metavar="ID",
        shell_complete=task_ids,
        help="A task to wait for. Repeatable.",
    ),
    click.option(
        "--parent", "parent_task_id", metavar="ID", shell_complete=task_ids, help="The task that this is a part of."
    ),
    click.option("--priority", type=click.IntRange(0, 4), metavar="N", help="0 is most urgent, and 2 is normal."),
    click.option("--check", "checks", multiple=True, metavar="NAME", help="A check in flybridge.toml. Repeatable."),
    click.option("--area", "areas", multiple=True, metavar="AREA", help="A folder, pattern or word. Repeatable."),
    click.option("--criteria", "verification_criteria", metavar="TEXT", help="How to tell that it is done."),
    click.option("--guide", "implementation_guide", metavar="TEXT", help="How to go about it."),
    click.option("--notes", metavar="TEXT", help="Anything else that its owner should know."),
    click.option(
        "--reviewer",
        metavar="NAME",
        shell_complete=agent_names,
        help="Who is to review it: an agent, or human. '' names nobody.",
    ),
    click.option(
        "--file",
        type=click.File(encoding="utf-8-sig", errors="replace"),
        metavar="PATH",
        help="Take all texts from a file, or - for stdin. Its first line is the subject.",
    ),
    json_option,
)


def _with_fields(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_FIELDS):
        command = option(command)
    return command


@click.command("add")
@click.argument("subject", required=False)
@_with_fields
@click.option("--workflow", "workflow_id", type=int, metavar="ID", help="If not the parent's, or the only open one.")
@with_store
def add_command(
    store: Store, workflow_id: int | None, file: TextIO | None, reviewer: str | None, as_json: bool, **flags: Any
) -> None:
    """Add a task.

    Without a SUBJECT, you write it in $EDITOR. Put -- before a SUBJECT that starts with a dash.
    """
    board = store.read()
    form = _with_flags(board, Form(), file, flags)
    if workflow_id is None and form.parent_task_id is None and len(workflows := board.open_workflows(limit=2)) == 1:
        workflow_id = workflows[0].id
    if flags["subject"] is None and file is None:
        with _from_editor(form, "Give the task's SUBJECT.", "add") as written:
            task = form_actions.add(ready_tasks.author_of_a_command(store), written, workflow_id, reviewer)
    else:
        task = form_actions.add(ready_tasks.author_of_a_command(store), form, workflow_id, reviewer)
    where = "" if task.workflow_id is None else f" to workflow {task.workflow_id}"
    _report(task, f"Added #{task.id}{where}.", as_json)
    _warn_of_areas(store, task)


@click.command("edit")
@click.argument("task_id", metavar="ID", shell_complete=task_ids)
@click.option("--subject", metavar="TEXT", help="Its new subject.")
@_with_fields
@click.option(
    "--not-after",
    multiple=True,
    metavar="ID",
    shell_complete=task_ids,
    help="A task to wait for no longer. Repeatable.",
)
@click.option(
    "--clear",
    multiple=True,
    type=click.Choice(list(_CLEARABLE)),
    metavar="FIELD",
    help="Empty it first: description, after, parent, checks, areas, criteria, guide or notes. Repeatable.",
)
@with_store
def edit_command(
    store: Store,
    task_id: str,
    not_after: tuple[str, ...],
    clear: tuple[str, ...],
    file: TextIO | None,
    reviewer: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Change a task's text, dependencies and other fields.

    With no flag, its text opens in $EDITOR. --after, --check and --area add to what it has.
    """
    board = store.read()
    number = board.task(task_id).id
    found, named = form_actions.filled_in(board, number), board.task(number).named_reviewer
    if file or not_after or clear or reviewer is not None or _given(flags):
        emptied = {name: Form._field_defaults[name] for name in map(_CLEARABLE.__getitem__, clear)}
        rest = _without_dependencies(board, found, not_after, number)._replace(**emptied)
        revision = Revision(found, _with_flags(board, rest, file, flags))
        task = form_actions.save(Caller.person(store), number, revision, reviewer)
    else:
        with _from_editor(found, "Say what to change, such as --description TEXT.", f"edit {number}") as written:
            revision = Revision(found, written)
            task = form_actions.save(Caller.person(store), number, revision)
    changed = [LABELS[name] for name in revision.changes]
    if task.named_reviewer != named:
        changed.append("reviewer")
    if changed:
        _report(task, f"Changed the {listing(changed)} of #{number}.", as_json)
    else:
        _report(task, f"#{number} is unchanged.", as_json)
    if "areas" in revision.changes:
        _warn_of_areas(store, task)
    if reviewer and (why := reviewers.passed_over(store.read(), task)):
        click.echo(why, err=True)


def _warn_of_areas(store: Store, task: Task) -> None:
    if unmatched := attribution.unmatched_areas(store.folder, [task]):
        click.echo(no_match(unmatched), err=True)


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, ())}


def _with_flags(board: Board, form: Form, file: TextIO | None, flags: dict[str, Any]) -> Form:
    """Return the form with the file's texts and then the flags applied. Dependencies, checks and areas are added to."""
    given = _given(flags)
    if "parent_task_id" in given:
        given["parent_task_id"] = board.task(given["parent_task_id"]).id
    if "dependencies" in given:
        given["dependencies"] = tuple(board.task(needed).id for needed in given["dependencies"])
    for name in given.keys() & {"dependencies", "checks", "areas"}:
        given[name] = tuple(dict.fromkeys((*getattr(form, name), *given[name])))
    if file:
        form = with_text(form, file.read())
    return form._replace(**given)


def _without_dependencies(board: Board, form: Form, not_after: tuple[str, ...], task_id: int) -> Form:
    dropped = {board.task(needed).id for needed in not_after}
    if unrelated := dropped - set(form.dependencies):
        has = task_numbers(form.dependencies) or "nothing"
        raise InvalidError(f"Task #{task_id} does not come after {task_numbers(unrelated)}. It comes after {has}.")
    return form._replace(dependencies=tuple(needed for needed in form.dependencies if needed not in dropped))


@contextmanager
def _from_editor(form: Form, without_terminal: str, command: str) -> Iterator[Form]:
    """Open the form in the person's editor, and yield the result.

    If the block cannot save it, keep the text in a file.
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError(f"{without_terminal} An editor opens only on a terminal.")
    text = editor.edited(as_text(form))
    written = with_text(form, text)
    try:
        yield written
    except (FlybridgeError, OSError) as refusal:
        if written == form or not text.strip():
            raise
        kept = editor.write_draft(text)
        raise click.ClickException(
            f"{refusal} Your text is kept: `flybridge {command} --file {kept}` saves it as it stands in that file."
        ) from refusal


def _report(task: Task, done: str, as_json: bool) -> None:
    if as_json:
        say_json(task.file_document())
    elif task.waits_for:
        say(f"{done} It waits for {task_numbers(task.waits_for)}.")
    else:
        say(done)
