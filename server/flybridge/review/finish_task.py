"""Finishing a task: its checks, its diff, and then completion, review or failure."""

from collections.abc import Callable
from typing import NamedTuple

from flybridge.board import alerts
from flybridge.board.caller import Caller, Progress, no_progress
from flybridge.board.task_state import ownership, reviewers
from flybridge.board.task_state.status import News, StatusChange, change_status
from flybridge.changes.diffs import collisions, task_diffs
from flybridge.model.agent import FLYBRIDGE
from flybridge.model.errors import BlockedError, ConflictError, ForbiddenError
from flybridge.model.event import MILESTONE
from flybridge.model.evidence import Changes, CheckResult, Metadata, Outcome, Result, Verdict
from flybridge.model.summary import summarise
from flybridge.model.task import Task, TaskReference
from flybridge.model.wording import listing, one_line, task_numbers
from flybridge.review import checks
from flybridge.store.board import Board
from flybridge.store.settings import read_settings
from flybridge.store.transaction import Transaction


class Report(NamedTuple):
    """What the agent says about its work."""

    summary: str = ""
    result: Result = "success"
    outcome: Outcome | None = None
    metadata: Metadata | None = None
    reviewer: str = ""  # whom it would like to judge the work


Guard = Callable[[Board, Task], None]


def complete(
    caller: Caller, reference: TaskReference, report: Report, progress: Progress = no_progress
) -> StatusChange:
    """Finish a running task with its owner's report. Refuses any other caller, and a task with an open subtask.

    If the task was approved and completed before its owner reported, only add the report.
    """
    task = caller.store.read().task(reference)
    _remember_a_partial_result(caller, task, report)
    approved_first = task.status == "completed" and task.verdicts and task.result is None
    if approved_first and task.owner == caller.name:
        return caller.commit(lambda tx: _add_report(tx, tx.task(task.id), report))
    return finish(caller, task, report, lambda board, task: _guard_owner(board, caller.name, task), progress)


def _remember_a_partial_result(caller: Caller, task: Task, report: Report) -> None:
    """Record whether a started agent reported only partial success.

    The runner needs that when it hands the task in again, after a failed check or an edit.
    """
    is_partial = report.result == "partial_success"

    def note(tx: Transaction) -> None:
        agent = tx.agent(caller.name)
        if agent.started:
            tx.update(agent, run=agent.started.model_copy(update={"reported_partial": is_partial}))

    agent = caller.store.read().find_agent(caller.name)
    if agent and agent.started and agent.started.task_id == task.id and agent.started.reported_partial != is_partial:
        caller.commit(note)


def _guard_owner(board: Board, actor: str, task: Task) -> None:
    if task.owner != actor and actor in task.past_owners:
        raise ownership.no_longer_yours(board, task)
    if task.status != "in_progress":
        advice = {
            "pending": "Claim it with execute_task first.",
            "in_review": f"It waits for {task.reviewer}'s verdict.",
        }
        raise ConflictError(f"Task #{task.id} is {task.status}, not running. {advice.get(task.status, '')}".strip())
    if task.owner != actor:
        raise ForbiddenError(
            f"Only the owner completes task #{task.id}, and that is {task.owner or 'nobody yet'}, not {actor}. "
            "Pass your own name as agent, or claim the task with execute_task."
        )


def finish(
    caller: Caller,
    task: Task,
    report: Report,
    guard: Guard,
    progress: Progress = no_progress,
    verdict: Verdict | None = None,
    first: Callable[[Transaction], object] | None = None,
) -> StatusChange:
    """Run a task's checks and save its diff, then complete it, hand it in for review or fail it.

    Checks and git run outside the lock and may take minutes, so `guard` is called before them and again after. `first`
    is a change that is committed with the finish or not at all.
    """

    def guarded(board: Board) -> Task:
        latest = ownership.declared(board.task(task.id))
        guard(board, latest)
        _refuse_open_subtasks(board, latest)
        if report.result != "failed":
            refuse_blockers(latest)
        return latest

    task = guarded(caller.store.read())
    read_settings(caller.store.folder.root)  # broken settings must not read as "no checks, no review"
    results: tuple[CheckResult, ...] = ()
    if report.result != "failed":
        results = checks.run(caller, task, progress)
    checks.insist(task, results)
    diff = task_diffs.so_far(caller.store, task, keep=True)
    task_diffs.save(caller.store, guarded(caller.store.read()), diff)

    def decide(tx: Transaction) -> StatusChange:
        if first:
            first(tx)
        done = _store_report(tx, _store_evidence(tx, guarded(tx), diff.changes, results), report)
        if verdict:  # complete_task may still follow, to add the owner's report
            return accept(tx, tx.update(done, result=None), verdict)
        if report.result == "failed":
            return _fail(tx, done)
        if report.reviewer or reviewers.needs_review(tx, tx.settings, done):
            return _submit(tx, done, report.reviewer)
        return conclude(tx, done)

    return caller.commit(decide)


def refuse_blockers(task: Task) -> None:
    if task.waits_for:
        raise BlockedError(f"Task #{task.id} waits for {task_numbers(task.waits_for)}. It completes after that.")


def accept(tx: Transaction, task: Task, verdict: Verdict) -> StatusChange:
    """Record an approving verdict, and complete the task."""
    tx.emit("task.approved", verdict.summary or "approved", task, score=verdict.score)
    return conclude(tx, tx.update(task, verdicts=(*task.verdicts, verdict)), verdict)


def conclude(tx: Transaction, task: Task, verdict: Verdict | None = None) -> StatusChange:
    """Set the task to completed and tell its coordinator. Its owner is told if someone else approved it."""
    data = {"owner": task.owner, "result": task.result or "success"}
    notice = f"{task.owner} completed #{task.id}: {one_line(task.summary, 250)}"
    news = News("task.completed", task.summary, data, to_coordinator=notice)
    if verdict and verdict.by != task.owner:
        to_owner = f"Your task is completed. {verdict.told(3000)}"
        news = news._replace(to_owner=to_owner, to_coordinator=f"{notice} ({verdict.told(250)})")
    return change_status(tx, task, "completed", news)


def _refuse_open_subtasks(board: Board, task: Task) -> None:
    if task.open_subtasks:
        subtasks = task_numbers(board.open_subtasks(task.id))
        raise BlockedError(f"Task #{task.id} has open subtasks, {subtasks}. Complete or cancel them first.")


def _store_evidence(tx: Transaction, task: Task, changes: Changes, results: tuple[CheckResult, ...]) -> Task:
    task = tx.update(task, changes=changes, check_results=results, finished_at=tx.now)
    alerts.close_for_task(tx, task)
    _flag_files(tx, task, changes)
    return task


def _store_report(tx: Transaction, task: Task, report: Report) -> Task:
    summary = report.summary.strip()
    if not summary and report.outcome:
        summary = report.outcome.summary.strip()
    if not summary and task.status == "completed":
        summary = task.summary
    if not summary:
        milestones = tx.history.events(task_id=task.id, types=[MILESTONE], last=3)
        summary = summarise(task, [milestone.summary for milestone in milestones])
    outcome = report.outcome
    if task.outcome and task.outcome.manual_review_needed:  # rework does not escape the person's review
        outcome = (outcome or Outcome()).for_the_person(task.outcome.manual_review_reason)
    metadata = task.report
    if report.metadata:
        metadata = report.metadata.after(task.report)
    return tx.update(task, summary=summary, result=report.result, outcome=outcome, report=metadata)


def _add_report(tx: Transaction, task: Task, report: Report) -> StatusChange:
    """Add the owner's report to a task that verify_task has already approved and completed."""
    if report.result == "failed" or (report.outcome and report.outcome.manual_review_needed):
        raise ConflictError(
            f"Task #{task.id} was approved and is completed, so it cannot fail or wait for review now. "
            "Raise the doubt with log_issue and requires_human_review."
        )
    task = _store_report(tx, task, report)
    tx.emit("task.reported", task.summary, task)
    return StatusChange(task, [dependent for dependent in task.blocks if tx.task(dependent).ready])


def _submit(tx: Transaction, task: Task, proposed: str) -> StatusChange:
    """Hand a task in for review. An actor that hands in another's task counts as having worked on it."""
    actor = task.owner if tx.actor == FLYBRIDGE else tx.actor
    workers = task.past_owners
    if task.owner not in ("", actor):
        workers = (*workers, actor)
    return change_status(tx, task, "in_review", None, owner=task.owner or actor, past_owners=workers, reviewer=proposed)


def _fail(tx: Transaction, task: Task) -> StatusChange:
    notice = f"{task.owner} failed #{task.id}: {one_line(task.summary, 250)}"
    news = News("task.failed", task.summary, {"owner": task.owner}, to_coordinator=notice)
    return change_status(tx, task, "failed", news, reason=task.summary)


def _flag_files(tx: Transaction, task: Task, changes: Changes) -> None:
    """Alert the person to changed files that are outside the task's scope, or that others have changed too."""
    # A shared file outside the scope is most likely someone else's: the diff marks it, but it raises no alert.
    if strays := [file.path for file in changes.files if file.out_of_scope and not file.shared]:
        text = f"#{task.id} changed {listing((one_line(path, 100) for path in strays), 3)}, outside its scope."
        tx.emit("scope.exceeded", text, task, paths=strays[:50])
        alerts.raise_alert(tx, "scope", f"task {task.id}", text, task_id=task.id, agent=task.owner)
    collisions.flag_at_finish(tx, task, changes.shared)
