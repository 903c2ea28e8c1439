"""Showing a task's evidence, and giving a verdict on it."""

from typing import NamedTuple

from flybridge.board.caller import Caller, Progress, no_progress, transactional
from flybridge.board.task_state import ownership, reviewers
from flybridge.board.task_state.status import News, StatusChange, change_status
from flybridge.changes.diffs import task_diffs
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError, ForbiddenError, InvalidError
from flybridge.model.evidence import CheckResult, TaskDiff, Verdict
from flybridge.model.settings import Settings
from flybridge.model.task import ACTIVE, Status, Task, TaskReference
from flybridge.review import checks, finish_task
from flybridge.review.finish_task import Report
from flybridge.store.board import Board
from flybridge.store.settings import read_settings
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


class Evidence(NamedTuple):
    task: Task
    checks: tuple[CheckResult, ...]
    diff: TaskDiff
    changed_since: task_diffs.Drift


def evidence(caller: Caller, reference: TaskReference, progress: Progress = no_progress) -> Evidence:
    task = caller.store.read().task(reference)
    if task.status == "pending":
        raise ConflictError(f"Task #{task.id} is pending, so there is nothing to verify. Claim it with execute_task.")
    here = task.status in ACTIVE and task.machine == caller.store.log.machine
    results = checks.run(caller, task, progress) if here else task.check_results
    return Evidence(task, results, task_diffs.diff_of(caller.store, task), changed_since_handed_in(caller.store, task))


def changed_since_handed_in(store: Store, task: Task) -> task_diffs.Drift:
    """Return which files of a task in review have changed since it was handed in. Empty for any other status.

    A verdict judges the saved patch, so the reviewer is told of these files.
    """
    if task.status != "in_review":
        return task_diffs.Drift()
    return task_diffs.changed_since_finish(store, task)


def approve(
    caller: Caller,
    reference: TaskReference,
    summary: str = "",
    score: float | None = None,
    progress: Progress = no_progress,
) -> StatusChange:
    task = caller.store.read().task(reference)
    settings = read_settings(caller.store.folder.root)
    verdict = Verdict(by=caller.name, approved=True, time=caller.store.now(), score=score, summary=summary)

    def guard(board: Board, task: Task) -> None:
        _guard_verdict(board, caller.name, task)
        _guard_approval(board, settings, caller.name, task)

    def decide(tx: Transaction) -> StatusChange:
        submitted = tx.task(task.id)
        guard(tx, submitted)
        if submitted.finished_at != task.finished_at:
            raise ConflictError(f"Task #{task.id} was sent back or handed in anew meanwhile. Look at it again.")
        finish_task.refuse_blockers(submitted)
        return finish_task.accept(tx, submitted, verdict)

    if task.status == "in_review":
        return caller.commit(decide)
    return finish_task.finish(caller, task, Report(summary), guard, progress, verdict)


@transactional
def reject(tx: Transaction, reference: TaskReference, findings: str, score: float | None = None) -> Task:
    """Send a running or submitted task back to its owner with the findings.

    If the owner is gone, the task becomes pending, and its next owner gets the findings in the briefing.
    """
    task = tx.task(reference)
    _guard_verdict(tx, tx.actor, task)
    if not findings.strip():
        raise InvalidError(f"summary: is required to send task #{task.id} back. Say what must change.")
    notice = f"{tx.actor} sent your task back: {findings[:6000]}"
    news = News("task.rejected", findings, {"score": score, "findings": findings}, to_owner=notice)
    return send_back(tx, task, findings, news, score)


def send_back(tx: Transaction, task: Task, findings: str, news: News, score: float | None, /, **fields: object) -> Task:
    """Record a rejecting verdict and return the task to its owner, or make it pending if the owner is gone or stopped.

    A rejection, a failed merge and a reopening all use this. The caller checks that it is allowed.
    """
    owner = tx.find_agent(task.owner)
    present = task.owner == tx.actor or (owner is not None and owner.live and owner.control != "stopped")
    verdict = Verdict(by=tx.actor, approved=False, time=tx.now, score=score, summary=findings)
    status: Status
    if present:
        status, next_owner = "in_progress", task.owner
    else:
        status, next_owner = "pending", ""
        news = news._replace(to_owner="")
    progress = None if task.status == "completed" else task.progress
    return change_status(
        tx,
        task,
        status,
        news._replace(is_work=True),
        owner=next_owner,
        interrupted=present and task.status != "in_progress",
        offered=present,
        verdicts=(*task.verdicts, verdict),
        progress=progress,
        **fields,
    ).task


def _guard_verdict(board: Board, actor: str, task: Task) -> None:
    if task.status not in ACTIVE:
        raise ConflictError(f"Task #{task.id} is {task.status}. Only a task that runs or is in review takes a verdict.")
    if task.status == "in_review" or task.owner == actor:
        return
    ownership.refuse_former_owner(board, actor, task)
    agent = board.get(Agent, actor)
    helper = agent is not None and (agent.role == "verifier" or agent.parent == task.owner)
    if not helper and not ownership.oversees(board, actor, task):
        raise ConflictError(f"{task.owner} still works on task #{task.id}. Give your verdict once it is in review.")


def _guard_approval(board: Board, settings: Settings, actor: str, task: Task) -> None:
    if objection := reviewers.objection(board, settings, actor, task):
        next_step = "Wait for the verdict." if task.status == "in_review" else "complete_task hands it in for review."
        raise ForbiddenError(f"{objection} {next_step}")
