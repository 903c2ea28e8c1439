"""Tools for finishing work and judging it."""

from typing import Annotated

from pydantic import Field

from flybridge.board.task_state import reviewers
from flybridge.board.task_state.status import StatusChange
from flybridge.board.tasks.drafts import Owner
from flybridge.changes.diffs import task_diffs
from flybridge.changes.diffs.task_diffs import Drift
from flybridge.model.agent import HUMAN, fold
from flybridge.model.errors import GitError
from flybridge.model.evidence import PASS_SCORE, Changes, CheckResult, Metadata, Outcome, Result
from flybridge.model.limits import Text
from flybridge.model.record import Document
from flybridge.model.task import ACTIVE, Task
from flybridge.model.wording import task_numbers
from flybridge.review import finish_task, verdicts
from flybridge.tools.arguments import OneTask
from flybridge.tools.briefing import binding_context, shortened_patch
from flybridge.tools.diff_pages import diff_page
from flybridge.tools.guidance import guidance
from flybridge.tools.replies import PLAIN_TEXT, files_and_scope
from flybridge.tools.tool import Call, tool

_DIFF_FIELD_CHARACTERS = 5_000  # programs read this field; models get the pages


class VerifyTask(OneTask):
    score: Annotated[float, Field(ge=0, le=100)] | None = None
    summary: Text = ""
    page: int | None = Field(None, description="Of the diff")


@tool("write", runs_checks=True)
def verify_task(call: Call, given: VerifyTask) -> Document:
    """With no score: run the checks, and get the criteria, diff and scope. With one: 80 or more approves and completes
    the task; less sends it back with your summary."""
    task = call.board.task(given.task_id)
    if given.score is None and given.page and given.page > 1:
        return _later_page(call, task, given.page)
    if given.score is None:
        reply = _evidence(call, verdicts.evidence(call, given.task_id, call.progress), given.summary)
        return {name: value for name, value in reply.items() if not (given.page and name == "diff")}
    if given.score >= PASS_SCORE:
        changed = verdicts.changed_since_handed_in(call.store, task)
        reply = _finish(call, verdicts.approve(call, given.task_id, given.summary, given.score, call.progress))
        reply["verification"]["warnings"] += _warning_of(changed)
        if task.reviewer == HUMAN:
            reply["verification"]["warnings"].append("The request had gone to the person, who is told of your verdict.")
        return reply
    task = verdicts.reject(
        call, given.task_id, given.summary or f"scored {given.score:g}, with no findings", given.score
    )
    return {"task_id": task.id, "status": task.status, "guidance": _after_rejection(call, task)}


def _later_page(call: Call, task: Task, number: int) -> Document:
    diff = task_diffs.diff_of(call.store, task)
    if diff.changes.unavailable:
        raise GitError(f"The diff of task #{task.id} is unavailable: {diff.changes.unavailable}")
    page = diff_page(diff.patch, task.id, number)
    return {"task_id": task.id, "status": task.status, **page.fields, PLAIN_TEXT: page.text}


def _after_rejection(call: Call, task: Task) -> str:
    if task.owner == call.name:
        return "Mend it, then call complete_task."
    return f"{task.owner or 'Its next owner'} gets your findings."


def _warning_of(changed: Drift) -> list[str]:
    if warning := changed.warning("this patch"):
        return [warning]
    return []


def _evidence(call: Call, evidence: verdicts.Evidence, summary: str) -> Document:
    task, results, diff, changed = evidence
    reply = files_and_scope(task, diff.changes)
    warnings = reply["verification"]["warnings"]
    warnings += _warning_of(changed)
    if summary:
        warnings.append("A summary is stored only with a score. Send it again with one.")
    failed = [f"Check {result.name} {result.detail}." for result in results if not result.passed]
    findings = " ".join([*failed, *warnings])
    page = diff_page(diff.patch, task.id, 1)
    reply |= {
        "task_id": task.id,
        "status": task.status,
        **_reviewer_of(task),
        **binding_context(call, task),
        "criteria": task.verification_criteria or task.description or task.subject,
        "summary": task.summary,
        "checks": [_check_result(result) for result in results],
        "diff": None,
    }
    if not diff.changes.unavailable:
        reply["diff"] = shortened_patch(diff.patch, _DIFF_FIELD_CHARACTERS, task)
        reply |= page.fields
    reply[PLAIN_TEXT] = page.text
    reply["guidance"] = guidance(call.store, "verify_task", task_id=task.id, findings=findings, next=_next(call, task))
    return reply


def _check_result(result: CheckResult) -> Document:
    """Return a check's result for a reply. Its output is included only if it failed."""
    if result.passed:
        return result.model_dump(exclude={"output"})
    return result.model_dump()


def _reviewer_of(task: Task) -> Document:
    if not task.reviewer:
        return {}
    return {"reviewer": task.reviewer}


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
    reviewer: Owner = ""


@tool("write", lean=True, runs_checks=True)
def complete_task(call: Call, given: CompleteTask) -> Document:
    """Finish your running task. Runs its checks, saves its diff, and sends it to review if it needs one."""
    proposed = fold(given.reviewer)
    if proposed not in ("", HUMAN):
        proposed = call.board.name_meant(given.reviewer)
    report = finish_task.Report(given.summary, given.status, given.outcome, given.metadata, proposed)
    return _finish(call, finish_task.complete(call, given.task_id, report, call.progress), proposed)


def _finish(call: Call, finish: StatusChange, proposed: str = "") -> Document:
    task, unblocked = finish
    reply = {
        "task_id": task.id,
        "status": task.status,
        "duration_seconds": round(task.seconds(call.store.now()), 1),
        **files_and_scope(task, task.changes or Changes(unavailable="none was saved.")),
        "unblocked": unblocked,
        **_reviewer_of(task),
    }
    if task.check_results:
        reply["checks"] = [result.model_dump(include={"name", "passed"}) for result in task.check_results]
    if why := reviewers.passed_over(call.board, task, proposed):
        reply["verification"]["warnings"].append(why)
    if (agent := call.board.find_agent(call.name)) and agent.started and agent.started.task_id == task.id:
        reply["guidance"] = "End your turn now. If the task comes back, this session is resumed."
    elif task.status == "in_review":
        reply["guidance"] = f"It waits for the verdict of {task.reviewer}. You get mail when it is given."
    elif task.awaits_merge:
        reply["guidance"] = "Its dependents start once the person merges its worktree."
    elif unblocked:
        reply["guidance"] = f"Now ready: {task_numbers(unblocked)}. execute_task takes the next."
    return reply


TOOLS = (verify_task, complete_task)
