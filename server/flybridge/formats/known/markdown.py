"""A workflow's report in Markdown, fit for a pull request."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from flybridge.board import decisions
from flybridge.formats.format import Format, Selection
from flybridge.formats.known.mermaid import flowchart
from flybridge.masking import masked
from flybridge.model.event import DECISION, ISSUE, Event
from flybridge.model.evidence import ChangedFile
from flybridge.model.task import STATUSES, Task
from flybridge.model.wording import counted, duration, one_line
from flybridge.model.workflow import Workflow

_LARGEST_DRAWN_GRAPH = 40
_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&#$]|^[-+=:]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)])")
_LINKED_BY_FORGES = re.compile(r"(?<=[@#])(?=\w)")


def write(selection: Selection) -> dict[str, str]:
    """Return the selected workflow's report. With none selected, report on each workflow and on the other tasks."""
    board = selection.board
    workflows = [selection.workflow] if selection.workflow else board.every(Workflow)
    parts = [(workflow, board.tasks(workflow_id=workflow.id)) for workflow in workflows]
    if not selection.workflow and ((loose := board.tasks(workflow_id=0)) or not workflows):
        name = "Other tasks" if workflows else "Tasks"
        parts.append((Workflow(id=0, name=name), loose))
    journal = decisions.current(board, board.history.events(types=(DECISION, ISSUE)))
    blocks = [block for workflow, tasks in parts for block in _report(workflow, tasks, journal, selection.now)]
    return {"report.md": "\n\n".join(filter(None, blocks)) + "\n"}


def _report(workflow: Workflow, tasks: Sequence[Task], journal: Sequence[Event], now: float) -> list[str]:
    ids = {task.id for task in tasks}
    events = [event for event in journal if event.task_id in ids]
    outcomes = [task.outcome for task in tasks if task.outcome]
    limitations = [*workflow.limitations, *(text for outcome in outcomes for text in outcome.limitations)]
    return [
        f"# {_plain(workflow.name)}",
        _plain(workflow.description),
        _plain(workflow.summary),
        _totals(tasks, now),
        _section("Tasks", _table(["Task", "Status", "Owner", "Checks", "Result"], map(_task_row, tasks))),
        _graph(tasks),
        _section("Decisions", [_decision(event) for event in events if event.type == DECISION]),
        _section("Issues", [_issue(event) for event in events if event.type == ISSUE]),
        _section("Files changed", _table(["File", "Task", "Lines", "Note"], _file_rows(tasks))),
        _section("Achievements", _bullets(workflow.achievements)),
        _section("Limitations", _bullets(limitations)),
        _section("Next steps", _bullets(text for outcome in outcomes for text in outcome.next_steps)),
    ]


def _totals(tasks: Sequence[Task], now: float) -> str:
    statuses = Counter(task.status for task in tasks)
    spread = ", ".join(f"{statuses[status]:,} {_words(status)}" for status in STATUSES if statuses[status])
    total = f"**{counted(len(tasks), 'task')}**"
    if spread:
        total += f": {spread}"
    facts = [total]
    if files := {file.path for file, _ in _changes(tasks)}:
        facts.append(f"{counted(len(files), 'file')} changed")
    if starts := [task.started_at for task in tasks if task.started_at]:
        facts.append(duration(max(task.finished_at or now for task in tasks if task.started_at) - min(starts)))
    if tokens := sum(task.tokens for task in tasks):
        facts.append(f"{counted(tokens, 'token')} reported")
    return " · ".join(facts)


def _task_row(task: Task) -> list[str]:
    title = f"**{task.id}** {_plain(task.subject)}"
    if task.parent_task_id is not None:
        title += f" (part of {task.parent_task_id})"
    checks = []
    for check in task.check_results:
        outcome = "passed" if check.passed else "**failed**"
        checks.append(f"{_plain(check.name)} {outcome}")
    approvals = [f"(approved by {verdict.by})" for verdict in task.verdicts[-1:] if verdict.approved]
    result = " ".join([one_line(task.reason or task.summary, 400), *approvals])
    status = "awaits merge" if task.awaits_merge else _words(task.status)
    return [title, status, _plain(task.owner), ", ".join(checks), _plain(result)]


def _graph(tasks: Sequence[Task]) -> str:
    if len(tasks) > _LARGEST_DRAWN_GRAPH or not any(task.dependencies for task in tasks):
        return ""
    return f"```mermaid\n{flowchart(tasks)}```"


def _decision(event: Event) -> str:
    data = event.data
    others = [option for option in data.get("options_considered") or () if option != data.get("chosen")]
    details = {"Why": data.get("reasoning"), "Instead of": "; ".join(others), "Trade-offs": data.get("trade_offs")}
    heading = f"- **{_plain(data.get('question'))}** {_plain(data.get('chosen'))} (task {event.task_id})"
    return "\n".join([heading, *(f"  - {label}: {_plain(text)}" for label, text in details.items() if text)])


def _issue(event: Event) -> str:
    resolution = _plain(event.data.get("resolution")) or "none recorded"
    return f"- {_plain(event.data.get('description'))} (task {event.task_id})\n  - Resolution: {resolution}"


def _changes(tasks: Sequence[Task]) -> list[tuple[ChangedFile, Task]]:
    """Return each changed file with its task, leaving out work in worktrees that were discarded."""
    kept = (task for task in tasks if not task.worktree or task.branch or task.status == "completed")
    return [(file, task) for task in kept if task.changes for file in task.changes.files]


def _file_rows(tasks: Sequence[Task]) -> list[list[str]]:
    """Return a table row for each changed file and task.

    A parent's diff includes its subtasks' changes, so a file that a subtask lists is not listed for the parent.
    """
    changes = _changes(tasks)
    in_subtasks = {(file.path, task.parent_task_id) for file, task in changes}
    return [
        [_plain(file.path), str(task.id), f"+{file.added} −{file.removed}", _file_note(file)]
        for file, task in sorted(changes, key=lambda change: change[0].path)
        if (file.path, task.id) not in in_subtasks
    ]


def _file_note(file: ChangedFile) -> str:
    notes = {file.kind: file.kind != "modified", "**out of scope**": file.out_of_scope, "shared": file.shared}
    return ", ".join(note for note, applies in notes.items() if applies)


def _section(title: str, lines: Sequence[str]) -> str:
    if not lines:
        return ""
    return "\n".join([f"## {title}\n", *lines])


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Return the lines of a Markdown table, leaving out the columns that are empty in every row."""
    body = list(rows)
    if not body:
        return []
    filled = [column for column in range(len(heads)) if any(row[column] for row in body)]
    lines = [heads, ["---"] * len(heads), *body]
    return ["| " + " | ".join(line[column] for column in filled) + " |" for line in lines]


def _bullets(texts: Iterable[str]) -> list[str]:
    return [f"- {_plain(text)}" for text in texts if text.strip()]


def _words(status: str) -> str:
    return status.replace("_", " ")


def _plain(text: object) -> str:
    """Return the text as one line, with secrets masked and Markdown escaped.

    A word joiner is put into `@name` and `#7`, so that a site such as GitHub neither links them nor notifies anyone.
    """
    line = _SPECIAL.sub(r"\\\g<0>", one_line(masked(str(text or "")), 4_000))
    return _LINKED_BY_FORGES.sub("&#8288;", _LIST_NUMBER.sub(r"\g<0>\\", line))


FORMAT = Format("markdown", "Markdown", write=write)
