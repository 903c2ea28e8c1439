"""Finishing a task for an agent that has ended without doing so."""

import hashlib
from collections.abc import Callable, Sequence

from flybridge.board import messages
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
    """An end of a turn is no claim of success. Where there is cause for doubt, the person judges.

    `words` closed each of its turns. They all count, since a rework's tell only of that.
    """
    outcome = None
    if doubt := _doubt(agent, task):
        said = one_line("".join(words[-1:]), 600)
        outcome = Outcome().for_the_person(f"{doubt} It said: {said}" if said else doubt)
    summary = "\n\n".join(dict.fromkeys(filter(None, [task.summary, *words])))
    run = agent.store.read().agent(agent.name).run
    result: Result = "partial_success" if run and run.reported_partial else "success"
    finish_task.complete(agent, task.id, Report(summary[: 4 * MESSAGE_CHARACTERS], result, outcome), progress)


def digest(diff: TaskDiff) -> str:
    return hashlib.sha256(diff.as_bytes()).hexdigest()[:16]


def has_worked(agent: Agent, diff: TaskDiff) -> bool:
    """Whether the diff is more than what the set-up command wrote."""
    return bool(diff.changes.files) and not (agent.run and agent.run.set_up == digest(diff))


def take_back(by: Caller, task: Task, why: str, waiting: Callable[[], None] = lambda: None) -> Task:
    """Reopen a task that was handed in, for more work. Its agent is told by its next prompt, if at all.

    It waits for a merge that is running, which may be another task's, and calls `waiting` meanwhile.
    """
    task = reopen_task.reopen(by, task.id, why, waiting=waiting).task
    messages.deliver(Caller(by.store, task.owner), "hook", lambda mail: mail.kind == "notice" and why in mail.text)
    return task


def finish_heading(upkeep: Caller, task: Task) -> None:
    """A task that is nothing but its subtasks needs no agent."""
    finish_task.finish(upkeep, task, Report("Done with its subtasks."), lambda _, latest: _refuse_begun(latest))


def _refuse_begun(task: Task) -> None:
    if not task.ready:
        raise ConflictError(f"#{task.id} changed while its checks ran.")


def _doubt(agent: Caller, task: Task) -> str:
    board, diff = agent.store.read(), task_diffs.so_far(agent.store, task)
    record = board.agent(agent.name)
    if diff.changes.unavailable:
        return f"What {agent.name} changed is unknown: {diff.changes.unavailable}"
    if not (has_worked(record, diff) or board.subtasks(task.id)):
        return f"{agent.name} ended with no file changed."
    if doubt := refusals.on_task(agent.store, task).doubt(agent.name):
        return doubt
    if not (record.run and record.run.words):
        return f"{agent.name} ended its turn with no closing words, so it may have been cut short."
    return ""
