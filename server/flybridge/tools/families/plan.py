"""Tools for planning."""

import os
from typing import Annotated

from pydantic import Field

from flybridge.board.tasks import journal, plans
from flybridge.board.tasks.drafts import SplitMode, TaskDraft
from flybridge.model.errors import InvalidError
from flybridge.model.limits import TASKS_PER_CALL, Id, Statement, Text
from flybridge.model.record import Document
from flybridge.tools.areas import area_warnings
from flybridge.tools.arguments import Arguments, pop_any_spelling
from flybridge.tools.guidance import guidance, related_work
from flybridge.tools.team_advice import advise_mode
from flybridge.tools.tool import Call, tool

_NEXT = {
    "direct": "start_task, or split_tasks if it has several steps. No roles or review are needed.",
    "collaboration": 'analyze_task with a first design; then start_workflow (mode "collaboration") and split_tasks.',
}


class PlanTask(Arguments):
    description: Statement
    requirements: Text = ""
    existing_tasks_reference: bool = Field(False, description="Also list the unfinished tasks")


@tool("read", only_reads=True, logs=True)
def plan_task(call: Call, given: PlanTask) -> Document:
    """Start planning a request. Gives related past work, and advises one agent (direct) or a team (collaboration)."""
    request = f"{given.description}\n{given.requirements}".strip()
    mode, reasons = advise_mode(request)
    unfinished = [task for status in ("in_progress", "pending") for task in call.board.tasks(status, limit=15)]
    listed = [task.line()[:160] for task in unfinished if given.existing_tasks_reference]
    existing = ""
    if listed:
        existing = "\n".join(["Unfinished tasks:", *listed])
    advice = guidance(
        call.store,
        "plan_task",
        mode=mode,
        reasons="; ".join(reasons),
        related=related_work(call.store, request),
        existing=existing,
        next=_NEXT[mode],
    )
    if call.store.exists() and not call.store.read_only:
        journal.log_thinking(call, "plan.requested", given.description, requirements=given.requirements)
    return {"mode": mode, "reasons": reasons, "guidance": advice}


class AnalyzeTask(Arguments):
    summary: Statement
    initial_concept: Statement
    previous_analysis: Text = ""


@tool("read")
def analyze_task(call: Call, given: AnalyzeTask) -> Document:
    """Log your first design for the person, and get what to check it against."""
    texts = {"analysis": given.initial_concept, "previous_analysis": given.previous_analysis}
    journal.log_thinking(call, "plan.analyzed", given.summary, **texts)
    return {"guidance": guidance(call.store, "analyze_task", related=related_work(call.store, given.summary))}


class ReflectTask(Arguments):
    summary: Statement
    analysis: Statement


@tool("read")
def reflect_task(call: Call, given: ReflectTask) -> Document:
    """Log your analysis, and get the questions for a critical review of it."""
    journal.log_thinking(call, "plan.reviewed", given.summary, analysis=given.analysis)
    return {"guidance": guidance(call.store, "reflect_task", related=related_work(call.store, given.summary))}


class SplitTasks(Arguments):
    tasks: Annotated[list[TaskDraft], Field(min_length=1, max_length=TASKS_PER_CALL)]
    update_mode: SplitMode = "append"
    workflow_id: Id | None = None
    global_analysis_result: Text = ""

    @classmethod
    def from_older_spellings(cls, given: Document) -> Document:
        overwrite = str(pop_any_spelling(given, "isOverwrite")).lower()
        if overwrite not in ("none", "", "true", "false"):
            raise InvalidError("isOverwrite: takes true or false. Better, give update_mode.")
        _set_from_older_name(given, "tasks", pop_any_spelling(given, "tasksRaw"))
        if overwrite == "true":
            _set_from_older_name(given, "update_mode", "overwrite")
        return given


def _set_from_older_name(given: Document, name: str, value: object) -> None:
    """Set the argument `name` to a value that came under its older name. Raises if the two names' values differ."""
    if value not in (None, ""):
        if pop_any_spelling(given, name) not in (None, "", value):
            raise InvalidError(f"{name}: is also given in its older spelling, differently. Give only {name}.")
        given[name] = value


@tool("write", lean=True, replaces=True)
def split_tasks(call: Call, given: SplitTasks) -> Document:
    """Create tasks, all or none. dependencies and parent_task_id take names (in this call too) or ids. priority 0 is
    most urgent. areas are path patterns or words. update_mode: append (default); selective updates tasks of the same
    name; overwrite removes unfinished tasks; clear_all_tasks removes finished ones too."""
    may_remove = os.environ.get("FLYBRIDGE_SPLIT_REMOVES") != "no"
    tasks, removal = plans.split(
        call, given.tasks, given.update_mode, given.workflow_id, given.global_analysis_result, may_remove=may_remove
    )
    reply: Document = {"tasks": [{"id": task.id, "name": task.subject} for task in tasks], "total": len(tasks)}
    reply |= area_warnings(call.store, tasks)
    if removal:
        reply |= {"removed": len(removal.task_ids), "backup": removal.backup}
    return reply


TOOLS = (plan_task, analyze_task, reflect_task, split_tasks)
