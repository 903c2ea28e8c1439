"""Decides whether a started agent's work may be merged without asking the person. Anything unknown prevents it."""

from typing import NamedTuple

from flybridge.model.agent import HUMAN, Agent
from flybridge.model.task import Task
from flybridge.model.wording import counted, one_line


class Refusals(NamedTuple):
    """Counts of the tool calls that a task's agents tried to make and were refused."""

    denied: int = 0  # permission prompts that the person denied in a dashboard
    unanswered: int = 0  # permission prompts that nobody answered, in a host with no terminal
    in_host: int = 0  # calls refused by the host's rules or in the host's own dialog
    unknown: str = ""  # the reason why these counts may be too low
    by_the_board: int = 0  # refused calls of Flybridge's tools, such as one to cancel the task

    def doubt(self, name: str) -> str:
        """Return why the named agent's work may be incomplete. It is "" only if nothing was refused, for certain."""
        if self.denied:
            return f"You denied {counted(self.denied, 'prompt')} of {name}, so the work may lack a part."
        if self.unanswered:
            return f"{counted(self.unanswered, 'prompt')} of {name} got no answer, so its host refused."
        if self.in_host:
            return f"{counted(self.in_host, 'call')} of {name} got a refusal in its host, so the work may lack a part."
        if self.by_the_board:
            return f"Flybridge refused {name} {counted(self.by_the_board, 'call')}, so it may have given up on a part."
        if self.unknown:
            return f"Whether its host refused {name} a call is unknown. {self.unknown}"
        return ""


class Objection(NamedTuple):
    cause: str
    is_pause: bool = False  # a pause ends when the person resumes. After any other objection, the person must merge


def objection(
    task: Task, owner: Agent | None, refusals: Refusals, *, into: str, branch: str, all_paused: bool
) -> Objection | None:
    """Return the reason why a completed task may not be merged automatically, or None if it may.

    `into` is the branch on which the run began, and `branch` the one that the main checkout is on now.
    """
    if all_paused:
        return Objection("You have paused all.", is_pause=True)
    if owner and (owner.control == "paused" or (owner.control and owner.started)):
        return Objection(f"You have {owner.control} {owner.name}.", is_pause=True)
    if branch != into:
        return Objection(f"The main checkout has left the branch {into}.")
    approver = None
    if task.verdicts and task.verdicts[-1].approved:
        approver = task.verdicts[-1].by
    if approver == HUMAN:
        return None
    if not (owner and owner.run and owner.run.task_id == task.id):
        return Objection(f"Flybridge did not start {task.owner or 'its owner'}, so it is unknown how the work went.")
    was_reviewed = approver not in (None, task.owner, *task.past_owners)
    if task.result == "partial_success" and not was_reviewed:
        return Objection(f"{owner.name} reports a partial success: {one_line(task.summary)}")
    if task.changes is None or task.changes.unavailable:
        return Objection(f"What {owner.name} changed is unknown.")
    if doubt := refusals.doubt(owner.name):
        return Objection(doubt)
    return None
