"""Tools for finishing work and judging it."""

from typing import Annotated

from pydantic import Field

from flybridge.actions.evidence import review, reviewers
from flybridge.actions.evidence.diffs import Drift
from flybridge.actions.tasks import finishing
from flybridge.actions.tasks.status import StatusChange
from flybridge.model.evidence import PASS_SCORE, Changes, Metadata, Outcome, Result
from flybridge.model.limits import Text
from flybridge.model.record import Document
from flybridge.model.task import ACTIVE, Task
from flybridge.model.wording import task_numbers
from flybridge.tools.briefing import shortened
from flybridge.tools.families.working import OneTask
from flybridge.tools.guidance import guidance
from flybridge.tools.replies import files_and_scope
from flybridge.tools.tool import Call, tool


class VerifyTask(OneTask):
    score: Annotated[float, Field(ge=0, le=100)] | None = None
    summary: Text = ""


@tool("write", runs_checks=True)
def verify_task(call: Call, given: VerifyTask) -> Document:
    """With no score: run the checks, and get the criteria, diff and scope. With one: 80 or more approves and completes
    the task; less sends it back with your summary."""
    if given.score is None:
        return _evidence(call, review.evidence(call, given.task_id, call.progress), given.summary)
    if given.score >= PASS_SCORE:
        changed = review.changed_since_handed_in(call.store, call.board.task(given.task_id))
        reply = _finish(call, review.approve(call, given.task_id, given.summary, given.score, call.progress))
        reply["verification"]["warnings"] += _warning_of(changed)
        return reply
    task = review.reject(call, given.task_id, given.summary or f"scored {given.score:g}, with no findings", given.score)
    return {"task_id": task.id, "status": task.status, "guidance": _after_rejection(call, task)}


def _after_rejection(call: Call, task: Task) -> str:
    if task.owner == call.name:
        return "Mend it, then call complete_task."
    return f"{task.owner or 'Its next owner'} gets your findings."


def _warning_of(changed: Drift) -> list[str]:
    return [warning] if (warning := changed.warning("this patch")) else []


def _evidence(call: Call, evidence: review.Evidence, summary: str) -> Document:
    task, results, diff, changed = evidence
    reply = files_and_scope(task, diff.changes)
    warnings = reply["verification"]["warnings"]
    warnings += _warning_of(changed)
    if summary:
        warnings.append("A summary is stored only with a score. Send it again with one.")
    failed = [f"Check {result.name} {result.detail}." for result in results if not result.passed]
    findings = " ".join([*failed, *warnings])
    return reply | {
        "task_id": task.id,
        "status": task.status,
        "criteria": task.verification_criteria or task.description or task.subject,
        "summary": task.summary,
        "checks": [result.model_dump(exclude={"output"} if result.passed else None) for result in results],
        "diff": None if diff.changes.unavailable else shortened(diff.patch, 5_000, task),
        "guidance": guidance(call.store, "verify_task", task_id=task.id, findings=findings, next=_next(call, task)),
    }


def _next(call: Call, task: Task) -> str:
    if task.status not in ACTIVE:
        return "nothing; this task takes no verdict."
    if not reviewers.objection(call.board, call.store.settings(), call.name, task):
        return f"verify_task with a score and a summary. {PASS_SCORE} or more approves."
    if task.status == "in_progress" and task.owner == call.name:
        return "complete_task, since someone else must approve it."
    return f"leave the approval to {task.reviewer or 'its reviewer'}. A score under {PASS_SCORE} sends it back."


class CompleteTask(OneTask):
    summary: Text = ""
    status: Result = "success"
    outcome: Outcome | None = None
    metadata: Metadata | None = None


@tool("write", lean=True, runs_checks=True)
def complete_task(call: Call, given: CompleteTask) -> Document:
    """Finish your running task. Runs its checks, saves its diff, and sends it to review if it needs one."""
    report = finishing.Report(given.summary, given.status, given.outcome, given.metadata)
    return _finish(call, finishing.complete(call, given.task_id, report, call.progress))


def _finish(call: Call, finish: StatusChange) -> Document:
    task, unblocked = finish
    reply = {
        "task_id": task.id,
        "status": task.status,
        "duration_seconds": round(task.seconds(call.store.now()), 1),
        **files_and_scope(task, task.changes or Changes(unavailable="none was saved.")),
        "unblocked": unblocked,
    }
    if (agent := call.board.find_agent(call.name)) and agent.started and agent.started.task_id == task.id:
        reply["guidance"] = "End your turn now. If the task comes back, this session is resumed."
    elif task.status == "in_review":
        reply["guidance"] = f"It waits for the verdict of {task.reviewer}. If it comes back, you get mail."
    elif task.awaits_merge:
        reply["guidance"] = "Its dependents start once the person merges its worktree."
    elif unblocked:
        reply["guidance"] = f"Now ready: {task_numbers(unblocked)}. execute_task takes the next."
    return reply


TOOLS = (verify_task, complete_task)
