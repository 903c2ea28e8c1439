"""The commands that read tasks: `list`, `show` and `diff`."""

import sys
from collections.abc import Iterator, Sequence

import click

from flybridge.changes.diffs import agent_diffs, joint_diffs, task_diffs, whole_tree
from flybridge.model.agent import Agent
from flybridge.model.complexity import assess
from flybridge.model.errors import GitError
from flybridge.model.event import DECISION
from flybridge.model.evidence import ChangedFile, Changes, TaskDiff
from flybridge.model.evidence_words import words_for
from flybridge.model.task import STATUSES, Task
from flybridge.model.wording import counted, duration, listing, one_line, task_numbers
from flybridge.store.board import StatusFilter
from flybridge.store.store import Store
from flybridge.tools.replies import task_with_records
from flybridge_tui.cli.base import json_option, say, say_json, section, with_store
from flybridge_tui.cli.completion import agent_names, task_ids
from flybridge_tui.cli.read import piece_lines
from flybridge_tui.cli.read.agents import measured
from flybridge_tui.cli.read.log import event_line
from flybridge_tui.cli.selection import CommandWithPaths, agent_option, ids_argument, paths_in_checkout, subject_of


@click.command("list")
@click.option(
    "--status",
    type=click.Choice(["all", "ready", *STATUSES]),
    default="all",
    metavar="STATUS",
    help="A status, or ready.",
)
@click.option("--owner", shell_complete=agent_names, help="Only this agent's tasks.")
@click.option("--workflow", "workflow_id", type=int, help="Only this workflow's tasks.")
@click.option("--observed", is_flag=True, help="With --json: observed tasks too.")
@json_option
@with_store
def list_command(
    store: Store, status: StatusFilter, owner: str | None, workflow_id: int | None, observed: bool, as_json: bool
) -> None:
    """List tasks, declared and observed."""
    board = store.read()
    if workflow_id is not None:
        board.workflow(workflow_id)
    owner = owner and board.name_meant(owner)
    if as_json:
        tasks = board.tasks(status, workflow_id=workflow_id, owner=owner, observed_too=observed, pieces_too=observed)
        say_json([task.file_document() for task in piece_lines.before_their_turns(tasks)])
    else:
        if board.latest_observed(1):
            from flybridge.evidence import refresh

            refresh.catch_up(store, thoroughly=False)
        lines = board.lines(status, workflow_id=workflow_id, owner=owner)
        lines += piece_lines.grouped(board.observed(status, workflow_id=workflow_id, owner=owner))
        say("\n".join(lines) or "No tasks.")


@click.command("show")
@click.argument("task_id", metavar="ID", shell_complete=task_ids)
@json_option
@with_store
def show_command(store: Store, task_id: str, as_json: bool) -> None:
    """Show one task with its history."""
    from flybridge.evidence import refresh
    from flybridge.sessions.transcripts.agent_efforts import effort_of_task

    evidence = refresh.of_task(store, store.read().task(task_id))
    board = store.read()
    task = board.task(task_id)
    effort = effort_of_task(store, task)
    if as_json:
        document = task_with_records(board, task) | {"evidence": evidence.as_json()}
        if task.piece:
            document["changes"] = task_diffs.diff_of(store, task).changes.model_dump(mode="json", exclude_defaults=True)
        if effort:
            document = document | {"total_effort": effort.model_dump()}
        return say_json(document)
    facts = [task.status_in_words]
    if not task.observed:
        facts += [f"priority {task.priority}", f"{assess(task).level.replace('_', ' ')} complexity"]
    subtasks = board.subtasks(task.id, observed_too=True)
    if task.started_at:
        facts.append(duration(task.seconds(store.now())))
    facts += piece_lines.facts_of(task)
    changes, summary, subtasks_title = task.changes, task.summary, "Subtasks"
    if task.piece:
        changes, summary, subtasks_title = task_diffs.diff_of(store, task).changes, subtasks[-1].summary, "Turns"
    parent = worktree = spending = ""
    if task.parent_task_id is not None:
        parent = board.task(task.parent_task_id).line()
    if store.folder.checkout_of(task).exists():
        worktree = task.worktree
    if effort or (task.observed and not task.todo):
        spending = measured(effort, with_context=False)
    findings = ""
    if any(one.started_at for one in (task, *subtasks)) and not task.todo:
        findings = "\n".join(words_for(evidence).long)
    spending_title = "Measured"
    if any(subtask.started_at and not subtask.todo for subtask in subtasks):
        spending_title += ", with its subtasks"
    say(f"{task.line().strip()}\n{', '.join(facts)}")
    sections = {
        "Reason": task.reason,
        "Description": task.description,
        "Notes": task.notes,
        "Guide": task.implementation_guide,
        "Criteria": task.verification_criteria,
        "Part of": parent,
        subtasks_title: "\n".join(subtask.line() for subtask in subtasks),
        "Depends on": task_numbers(task.dependencies),
        "Blocks": task_numbers(task.blocks),
        "Named reviewer": task.named_reviewer,
        "Verdicts": "\n".join(verdict.told(1000) for verdict in task.verdicts),
        "Areas": ", ".join(task.areas),
        "Related files": "\n".join(f"{file.type.lower():10} {file.path}" for file in task.related_files),
        "Worktree": worktree,
        "Decisions": "\n".join(_decisions(store, task)),
        "Summary": summary,
        "Evidence": findings,
        "Changed": "\n".join(_changed(changes)),
        spending_title: spending,
        "History": "\n".join(map(event_line, board.history.events(task_id=task.id, last=50))),
    }
    for title, text in sections.items():
        section(title, text)
    return None


def _decisions(store: Store, task: Task) -> Iterator[str]:
    history = store.read().history
    for event in reversed(history.events(task_id=task.id, types=[DECISION], last=50)):
        facts = f"{event.actor}, {duration(store.now() - event.time)} ago"
        if successor := history.successor(event.seq):
            facts += f", superseded by {successor}"
        yield f"{event.seq}  {event.summary} ({facts})"


def _changed(changes: Changes | None) -> Iterator[str]:
    if not changes:
        return
    for file in changes.files:
        flags = {"shared": file.shared, "likely": file.likely, "out of scope": file.out_of_scope}
        marks = [mark for mark, applies in flags.items() if applies]
        extent = f"+{file.added} -{file.removed}"
        if file.unread:
            extent = f"(not read: {file.unread})"
        yield ", ".join([f"{file.kind:9} {file.path} {extent}", *marks])
    if changes.unavailable:
        yield f"Unknown: {changes.unavailable}"
    if changes.missing:
        yield changes.missing
    if changes.scope_unknown:
        yield changes.scope_unknown


@click.command("diff", cls=CommandWithPaths)
@ids_argument
@agent_option
@json_option
@with_store
def diff_command(store: Store, ids: Sequence[str], name: str | None, as_json: bool, paths: Sequence[str]) -> None:
    """Print some tasks' or an agent's own diff, finished or so far.

    With only paths, print all that is not committed there.
    """
    limit, subject = paths_in_checkout(store, paths), None
    if ids or name is not None or not paths:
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
    if lines := sum(span.last - span.first + 1 for span in file.spans):
        authors = "; ".join(dict.fromkeys(span.by for span in file.spans))
        parts.append(f"{counted(lines, 'line')} by {authors}")
    if file.why:
        parts.append(file.why)
    if not parts:
        return ""
    return f" ({': '.join(parts)})"
