"""The commands that read: `status`, `list`, `show`, `agents` and `diff`."""

import sys
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

import click

from flybridge.actions.evidence import diffs
from flybridge.actions.mail.attention import Need, needs
from flybridge.actions.overview import AgentRow, agent_row, overview
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.complexity import assess
from flybridge.model.errors import GitError
from flybridge.model.task import STATUSES
from flybridge.model.wording import counted, duration, listing, one_line, task_numbers
from flybridge.store.board import Board, StatusFilter
from flybridge.store.store import Store
from flybridge.tools.replies import task_with_records
from flybridge_tui.commands.base import json_option, say, say_json, with_store
from flybridge_tui.commands.log import event_line

_NEEDS = 30


@click.command("status")
@json_option
@with_store
def status_command(store: Store, as_json: bool) -> None:
    """Show the board at a glance, and what needs you."""
    if not as_json and not store.exists():
        lost = " It was deleted: `flybridge restore` brings it back." if store.was_deleted() else ""
        return say(f"There is no board at {store.folder.path}.{lost} `flybridge init` starts one and connects agents.")
    board = store.read()
    summary = overview(board)
    if as_json:
        return say_json({"board": str(store.folder.path)} | summary.model_dump())
    if not summary.total and not summary.agents and not summary.needs_you:
        return say(f"The board of {store.folder.root.name} is empty. Connected agents appear as they work.")
    headline = f"{store.folder.root.name}: {counted(summary.total, 'task')}, {summary.ready:,} ready"
    counts = [f"{number:,} {status.replace('_', ' ')}" for status, number in summary.counts.items() if number]
    say(f"{headline} ({', '.join(counts)})" if counts else headline)
    for row in summary.workflows:
        say(f"workflow {row.id}: {one_line(row.name, 80)}, {row.finished}/{row.tasks} ({row.mode})")
    # A stale agent that left nothing behind is no news.
    _section("Agents", "\n".join(_tree([row for row in summary.agents if row.state != "stale" or row.task])))
    with_agents = [task for task in board.tasks("in_review", limit=_NEEDS) if task.reviewer not in (HUMAN, "")]
    _section("In review", "\n".join(f"#{t.id} with {t.reviewer}: {one_line(t.subject, 160)}" for t in with_agents))
    waiting = needs(board)
    lines = [_need_line(board, need) for need in waiting[:_NEEDS]]
    if len(waiting) > _NEEDS:
        lines.append(f"and {len(waiting) - _NEEDS:,} more")
    return _section("Needs you", "\n".join(lines))


def _need_line(board: Board, need: Need) -> str:
    text = one_line(need.text, 160)
    if need.kind in ("review", "merge"):
        return f"{need.kind} #{need.id}: {text}"
    if need.kind not in ("question", "message"):
        return f"{need.kind}: {text}"
    if options := board.message(need.id).options:
        text += f" [{one_line(' | '.join(options), 160)}]"
    return f"{need.kind} {need.id} from {need.agent}: {text}"


def _section(title: str, text: str) -> None:
    if text:
        say(f"\n{title}\n{textwrap.indent(text, '  ')}")


@click.command("list")
@click.option(
    "--status",
    type=click.Choice(["all", "ready", *STATUSES]),
    default="all",
    metavar="STATUS",
    help="A status, or ready.",
)
@click.option("--owner", help="Only this agent's tasks.")
@click.option("--workflow", "workflow_id", type=int, help="Only this workflow's tasks.")
@json_option
@with_store
def list_command(store: Store, status: StatusFilter, owner: str | None, workflow_id: int | None, as_json: bool) -> None:
    """List tasks."""
    board = store.read()
    if workflow_id is not None:
        board.workflow(workflow_id)
    owner = owner and board.present_name(owner)
    if as_json:
        say_json([task.file_document() for task in board.tasks(status, workflow_id=workflow_id, owner=owner)])
    else:
        say("\n".join(board.lines(status, workflow_id=workflow_id, owner=owner)) or "No tasks.")


@click.command("show")
@click.argument("task_id", metavar="ID")
@json_option
@with_store
def show_command(store: Store, task_id: str, as_json: bool) -> None:
    """Show one task with its history."""
    board = store.read()
    task = board.task(task_id)
    if as_json:
        return say_json(task_with_records(board, task))
    facts = [
        task.status.replace("_", " "),
        f"priority {task.priority}",
        f"{assess(task).level.replace('_', ' ')} complexity",
    ]
    facts += [duration(task.seconds(store.now()))] if task.started_at else []
    say(f"{task.line().strip()}\n{', '.join(facts)}")
    files = task.changes.files if task.changes else ()
    sections = {
        "Reason": task.reason,
        "Description": task.description,
        "Notes": task.notes,
        "Guide": task.implementation_guide,
        "Criteria": task.verification_criteria,
        "Part of": "" if task.parent_task_id is None else board.task(task.parent_task_id).line(),
        "Subtasks": "\n".join(subtask.line() for subtask in board.subtasks(task.id)),
        "Depends on": task_numbers(task.dependencies),
        "Blocks": task_numbers(task.blocks),
        "Areas": ", ".join(task.areas),
        "Related files": "\n".join(f"{file.type.lower():10} {file.path}" for file in task.related_files),
        "Worktree": task.worktree if store.folder.checkout_of(task).exists() else "",
        "Summary": task.summary,
        "Changed": "\n".join(f"{file.kind:9} {file.path} +{file.added} -{file.removed}" for file in files),
        "History": "\n".join(map(event_line, board.history.events(task_id=task.id, last=50))),
    }
    for title, text in sections.items():
        _section(title, text)
    return None


@click.command("agents")
@json_option
@with_store
def agents_command(store: Store, as_json: bool) -> None:
    """Show who spawned whom, and what each agent is doing."""
    board = store.read()
    agents = sorted(board.every(Agent), key=lambda agent: agent.created_at) if as_json else board.agents()
    rows = [agent_row(board, agent) for agent in agents]
    if as_json:
        say_json([row.model_dump() for row in rows])
    elif rows:
        say("\n".join(_tree(rows)))
    else:
        say("No agents. `flybridge init` connects them.")


def _tree(rows: Sequence[AgentRow]) -> list[str]:
    names = {row.name for row in rows}
    labelled = [pair for row in rows if row.parent not in names for pair in _branch(rows, row, "", "")]
    width = max((_cells(label) for label, _ in labelled), default=0)
    lines = []
    for label, row in labelled:
        task = f"#{row.task}" if row.task else ""
        padding = " " * (width - _cells(label))
        lines.append(f"{label}{padding}  {row.state:8} {task:6} {row.role or '':12} {row.machine}".rstrip())
    return lines


def _branch(rows: Sequence[AgentRow], row: AgentRow, lead: str, below: str) -> Iterator[tuple[str, AgentRow]]:
    yield lead + row.name, row
    children = [child for child in rows if child.parent == row.name]
    for child in children:
        joint, trunk = ("└─ ", "   ") if child is children[-1] else ("├─ ", "│  ")
        yield from _branch(rows, child, below + joint, below + trunk)


def _cells(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


@click.command("diff")
@click.argument("task_id", metavar="ID")
@json_option
@with_store
def diff_command(store: Store, task_id: str, as_json: bool) -> None:
    """Print a task's own diff, finished or so far."""
    task = store.read().task(task_id)
    diff = diffs.diff_of(store, task)
    if diff.changes.unavailable:
        raise GitError(f"The diff of task #{task.id} is unavailable: {diff.changes.unavailable}")
    if diff.published_at is not None and not as_json:
        age = duration(store.now() - diff.published_at)
        click.echo(f"As {one_line(task.machine)} published it {age} ago.", err=True)
    if diff.changes.missing:
        click.echo(one_line(diff.changes.missing, 600), err=True)
    if as_json:
        files = diff.changes.model_dump(include={"files", "left_out"})
        say_json({"task_id": task.id, **files, "patch": diff.patch, "published_at": diff.published_at})
    elif not diff.files and (left_out := diff.changes.left_out):
        others = one_line(listing(left_out), 400)
        click.echo(f"Task #{task.id} has no changes of its own. Left out, as others' work: {others}.", err=True)
    elif not diff.files:
        click.echo(f"Task #{task.id} changed no files.", err=True)
    elif sys.stdout.isatty():
        say(diff.patch.removesuffix("\n"))
    else:
        click.echo(diff.as_bytes(), nl=False)  # byte for byte, for `git apply`
