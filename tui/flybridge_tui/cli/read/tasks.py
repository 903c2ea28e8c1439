"""The commands that read tasks: `list` and `show`."""

from collections.abc import Iterator

import click

from flybridge.changes.diffs import task_diffs
from flybridge.model.complexity import assess
from flybridge.model.event import DECISION
from flybridge.model.evidence import Changes
from flybridge.model.evidence_words import words_for
from flybridge.model.task import STATUSES, Task
from flybridge.model.wording import duration, task_numbers
from flybridge.store.board import StatusFilter
from flybridge.store.store import Store
from flybridge.tools.replies import task_with_records
from flybridge_tui.cli.base import json_option, say, say_json, section, with_store
from flybridge_tui.cli.completion import agent_names, task_ids
from flybridge_tui.cli.read import piece_lines
from flybridge_tui.cli.read.agents import measured
from flybridge_tui.cli.read.log import event_line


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
