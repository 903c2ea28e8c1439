"""Finishes a task on behalf of a started agent whose turn ended without finishing it."""

import hashlib
from collections.abc import Callable, Sequence

from flybridge.board import delivery
from flybridge.board.caller import Caller, Progress
from flybridge.changes.diffs import task_diffs
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError
from flybridge.model.evidence import Outcome, Result, TaskDiff
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.review import finish_task, reopen_task
from flybridge.review.finish_task import Report
from flybridge.runner.records import refusals


def hand_in(agent: Caller, task: Task, words: Sequence[str], progress: Progress) -> None:
    """Finish the task for its agent. If there is a reason to doubt the work, send it to the person for review.

    The end of a turn does not mean that the agent succeeded. `words` holds the closing message of each of its turns.
    All of them go into the summary, since the message after a rework describes only the rework.
    """
    outcome = None
    if doubt := _reason_for_review(agent, task):
        if said := one_line("".join(words[-1:]), 600):
            doubt += f" It said: {said}"
        outcome = Outcome().for_the_person(doubt)
    summary = "\n\n".join(dict.fromkeys(filter(None, [task.summary, *words])))
    run = agent.store.read().agent(agent.name).run
    result: Result = "success"
    if run and run.reported_partial:
        result = "partial_success"
    finish_task.complete(agent, task.id, Report(summary[: 4 * MESSAGE_CHARACTERS], result, outcome), progress)


def digest(diff: TaskDiff) -> str:
    return hashlib.sha256(diff.as_bytes()).hexdigest()[:16]


def has_worked(agent: Agent, diff: TaskDiff) -> bool:
    """True if the diff has changes, and is not just what the set-up command wrote."""
    return bool(diff.changes.files) and not (agent.run and agent.run.set_up == digest(diff))


def take_back(by: Caller, task: Task, why: str, waiting: Callable[[], None] = lambda: None) -> Task:
    """Reopen a task that was handed in, for more work.

    The notice about this is marked as delivered, so the agent learns of it only from its next prompt.
    If a merge of any task is running, this waits for that merge and calls `waiting` meanwhile.
    """
    task = reopen_task.reopen(by, task.id, why, waiting=waiting).task
    delivery.deliver(Caller(by.store, task.owner), "hook", lambda mail: mail.kind == "notice" and why in mail.text)
    return task


def finish_without_agent(upkeep: Caller, task: Task) -> None:
    """Finish a task that consists only of its subtasks, without starting an agent for it."""
    finish_task.finish(upkeep, task, Report("Done with its subtasks."), lambda _, latest: _refuse_begun(latest))


def _refuse_begun(task: Task) -> None:
    if not task.ready:
        raise ConflictError(f"#{task.id} changed while its checks ran.")


def _reason_for_review(agent: Caller, task: Task) -> str:
    """Return the reason why the person should review the work, or "" if there is none."""
    board, diff = agent.store.read(), task_diffs.so_far(agent.store, task)
    record = board.agent(agent.name)
    if diff.changes.unavailable:
        return f"What {agent.name} changed is unknown: {diff.changes.unavailable}"
    if not (has_worked(record, diff) or board.subtasks(task.id)):
        return f"{agent.name} ended with no file changed."
    if doubt := refusals.count_for_task(agent.store, task).doubt(agent.name):
        return doubt
    if not (record.run and record.run.words):
        return f"{agent.name} ended its turn with no closing words, so it may have been cut short."
    return ""
