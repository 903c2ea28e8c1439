"""Finishing a task for an agent that has ended without doing so."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from math import inf

from flybridge.actions.caller import Caller, Progress
from flybridge.actions.evidence import diffs, reopening
from flybridge.actions.mail import messages
from flybridge.actions.observing import reading
from flybridge.actions.tasks import finishing
from flybridge.actions.tasks.finishing import Report
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError
from flybridge.model.event import Event
from flybridge.model.evidence import Outcome, TaskDiff
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.task import Task
from flybridge.model.transcript import Result
from flybridge.model.waiting import PROMPTS
from flybridge.model.wording import counted, one_line
from flybridge.store.board import Board
from flybridge.store.store import Store


def hand_in(agent: Caller, task: Task, words: Sequence[str], since: Event, progress: Progress) -> None:
    """An end of a turn is no claim of success. Where there is cause for doubt, the person judges.

    `words` closed each of its turns. They all count, since a rework's tell only of that.
    `since` is the event before the first of those turns.
    """
    outcome = None
    if doubt := _doubt(agent, task, since):
        said = one_line("".join(words[-1:]), 600)
        outcome = Outcome().for_the_person(f"{doubt} It said: {said}" if said else doubt)
    summary = "\n\n".join(dict.fromkeys(filter(None, [task.summary, *words])))
    finishing.complete(agent, task.id, Report(summary[: 4 * MESSAGE_CHARACTERS], outcome=outcome), progress)


def digest(diff: TaskDiff) -> str:
    return hashlib.sha256(diff.as_bytes()).hexdigest()[:16]


def has_worked(agent: Agent, diff: TaskDiff) -> bool:
    """Whether the diff is more than what the set-up command wrote."""
    return bool(diff.changes.files) and not (agent.run and agent.run.set_up == digest(diff))


def take_back(by: Caller, task: Task, why: str) -> Task:
    """For more work on what was handed in. Its agent is told by its next prompt, if at all."""
    task = reopening.reopen(by, task.id, why).task
    messages.deliver(Caller(by.store, task.owner), "hook", lambda mail: mail.kind == "notice" and why in mail.text)
    return task


def finish_heading(upkeep: Caller, task: Task) -> None:
    """A task that is nothing but its subtasks needs no agent."""
    finishing.finish(upkeep, task, Report("Done with its subtasks."), lambda _, latest: _refuse_begun(latest))


def _refuse_begun(task: Task) -> None:
    if not task.ready:
        raise ConflictError(f"#{task.id} changed while its checks ran.")


def _doubt(agent: Caller, task: Task, since: Event) -> str:
    board, diff = agent.store.read(), diffs.so_far(agent.store, task)
    if diff.changes.unavailable:
        return f"What {agent.name} changed is unknown: {diff.changes.unavailable}"
    if not (has_worked(board.agent(agent.name), diff) or board.subtasks(task.id)):
        return f"{agent.name} ended with no file changed."
    family = _family(board, agent.name)
    prompts = _prompts(board, family, since)
    if denied := prompts["prompt.denied"]:
        return f"You denied {counted(denied, 'prompt')} of {agent.name}, so the work may lack a part."
    run = board.agent(agent.name).run  # with no terminal, a prompt is answered on the dashboard or not at all
    if run and not run.in_window and (unanswered := prompts["agent.waiting"] - prompts["prompt.allowed"]) > 0:
        return f"{counted(unanswered, 'prompt')} of {agent.name} got no answer, so its host refused."
    if refused := _refusals(agent.store, family, since):
        return f"{counted(refused, 'call')} of {agent.name} got a refusal in its host, so the work may lack a part."
    is_read = family[0].hooks and agent.store.settings().observe == "work"
    if is_read and (unknown := reading.recent(agent.store, family[0]).unknown):
        return f"Whether its host refused {agent.name} a call is unknown. {unknown}"
    return ""


def _family(board: Board, name: str) -> list[Agent]:
    family = [board.agent(name)]
    for member in family:
        family += board.children(member.name)
    return family


def _prompts(board: Board, family: list[Agent], since: Event) -> Counter[str]:
    names = {agent.name for agent in family}
    events = board.history.events(types=["agent.waiting", "prompt.allowed", "prompt.denied"], after=since.seq)
    return Counter(one.type for one in events if one.data.get("agent") in names and one.data.get("kind") in PROMPTS)


def _refusals(store: Store, family: list[Agent], since: Event) -> int:
    """By the host or in it, which only its transcripts tell. Flybridge's own, such as a redirect, name it."""
    entries = (entry for agent in family for entry in reading.recent(store, agent).entries)
    refused = (entry for entry in entries if isinstance(entry, Result) and entry.refused)
    return sum("Flybridge" not in one.text and (one.time or inf) + store.log.skew >= since.time for one in refused)
