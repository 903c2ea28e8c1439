"""Tools for starting and changing work."""

import re
from typing import Annotated

from pydantic import Field

from flybridge.board.task_state import reviewers
from flybridge.board.tasks import task_edits, workflows
from flybridge.board.tasks.drafts import Area, TaskDraft, TaskEdit
from flybridge.changes.checkouts import Place
from flybridge.claims import task_claims
from flybridge.model.errors import InvalidError
from flybridge.model.evidence import Result
from flybridge.model.limits import Id, Subject, Text
from flybridge.model.record import Document
from flybridge.model.task import RelatedFile
from flybridge.model.workflow import Mode, PlanStep
from flybridge.tools import briefing
from flybridge.tools.areas import area_warnings
from flybridge.tools.arguments import Arguments, OneTask, TaskId
from flybridge.tools.replies import timestamp
from flybridge.tools.tool import Call, tool

_JSON_LIST = re.compile(r'\s*\[\s*(?:[{"]|\]\s*$)')  # does not match a checklist, which also opens with a bracket
Isolate = Annotated[bool, Field(description="Work in a new git worktree, which the person merges")]
Worktree = Annotated[str | None, Field(description="The existing git worktree that you work in")]


class StartWorkflow(Arguments):
    name: Subject
    description: Text = ""
    plan: tuple[PlanStep, ...] = ()
    mode: Mode = "direct"

    @classmethod
    def from_older_spellings(cls, given: Document) -> Document:
        plan = given.get("plan")
        if isinstance(plan, str) and not _JSON_LIST.match(plan):
            plan = [line for line in plan.splitlines() if line.strip()]
        if isinstance(plan, list):
            given["plan"] = [{"step": step} if isinstance(step, str) else step for step in plan]
        return given


@tool("write")
def start_workflow(call: Call, given: StartWorkflow) -> Document:
    """Start a workflow; the tasks that you and your sub-agents create join it. In collaboration mode you coordinate,
    and another agent reviews each task."""
    workflow = workflows.start(call, given.name, given.description, given.plan, given.mode)
    return {"workflow_id": workflow.id, "created_at": timestamp(workflow.created_at), "mode": workflow.mode}


class StartTask(Arguments):
    name: Subject
    goal: Text
    workflow_id: Id | None = None
    parent_task_id: TaskId | None = None
    areas: tuple[Area, ...] = ()
    isolate: Isolate = False
    worktree: Worktree = None


@tool("write")
def start_task(call: Call, given: StartTask) -> Document:
    """Create and claim unplanned work. Call it before you edit, since the task's diff starts here."""
    draft = TaskDraft(name=given.name, description=given.goal, areas=given.areas, parent_task_id=given.parent_task_id)
    claim = task_claims.start(call, draft, given.workflow_id, Place(given.isolate, given.worktree))
    task = claim.task
    reply = {
        "task_id": task.id,
        "snapshot_id": task.snapshot_id or None,
        "snapshot_type": claim.snapshot_type,
        "started_at": timestamp(task.started_at or task.created_at),
        **briefing.binding_context(call, task),
        "guidance": briefing.advice(call, claim),
        **area_warnings(call.store, [task]),
    }
    if task.worktree:
        reply["worktree"] = task.worktree
    return reply


class ExecuteTask(Arguments):
    task_id: TaskId | None = None
    workflow_id: Id | None = None
    isolate: Isolate = False
    worktree: Worktree = None


@tool("write", lean=True)
def execute_task(call: Call, given: ExecuteTask) -> Document:
    """Claim a task, or with no id the best ready one, and get its briefing. Call it before you edit."""
    claim = task_claims.claim(call, given.task_id, given.workflow_id, Place(given.isolate, given.worktree))
    if not claim:
        return briefing.nothing_ready(call.board, call.name, given.workflow_id)
    return briefing.briefing(call, claim)


class UpdateTask(TaskEdit, OneTask):
    @classmethod
    def from_older_spellings(cls, given: Document) -> Document:
        if str(given.get("status")).lower() in ("completed", "done", "failed", "in_progress", "in_review"):
            raise InvalidError(
                "status: takes pending, blocked or cancelled. execute_task starts a task, and complete_task ends it."
            )
        return given


@tool("write", replaces=True)
def update_task(call: Call, given: UpdateTask) -> Document:
    """Change an unfinished task. Lists are replaced. owner assigns it. status pending releases or retries it, blocked
    holds it (give a reason), cancelled drops it."""
    task = task_edits.update(call, given.task_id, given)
    reply: Document = {"task_id": task.id, "status": task.status, "task": task.file_document()}
    if given.areas:
        reply |= area_warnings(call.store, [task])
    if given.reviewer and (why := reviewers.passed_over(call.board, task)):
        reply.setdefault("warnings", []).append(why)
    return reply


class UpdateTaskFiles(OneTask):
    related_files: tuple[RelatedFile, ...]


@tool("write", replaces=True)
def update_task_files(call: Call, given: UpdateTaskFiles) -> Document:
    """Replace a task's related files. Those to modify or create count as its areas."""
    task = task_edits.update(call, given.task_id, TaskEdit(related_files=given.related_files))
    return {"task_id": task.id, "related_files": task.file_document()["related_files"]}


class CompleteWorkflow(Arguments):
    workflow_id: Id
    status: Result = "success"
    summary: Text = ""
    achievements: tuple[Text, ...] = ()
    limitations: tuple[Text, ...] = ()


@tool("write")
def complete_workflow(call: Call, given: CompleteWorkflow) -> Document:
    """Close a workflow in which nothing runs, and get its totals."""
    workflow = workflows.complete(
        call, given.workflow_id, given.status, given.summary, given.achievements, given.limitations
    )
    totals = workflows.totals(call.board, workflow, call.store.now())
    reply: Document = {
        "workflow_id": workflow.id,
        "status": workflow.status_given(totals.tally),
        "tasks": {"total": totals.tally.total, **totals.tally.statuses},
        "duration_seconds": round(totals.seconds, 1),
        "files_changed": len(totals.files),
        "tokens": {
            "input": totals.tokens_input,
            "output": totals.tokens_output,
            "total": totals.tokens_input + totals.tokens_output,
        },
    }
    if workflow.effort:
        reply["measured"] = workflow.effort.model_dump(include={"tokens", "cost"})
    return reply


TOOLS = (start_workflow, start_task, execute_task, update_task, update_task_files, complete_workflow)
