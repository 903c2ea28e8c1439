"""The prompts for an agent that Flybridge starts: its first briefing, and the reason each time it is resumed."""

import re
import threading

from flybridge.board import delivery
from flybridge.board.caller import Caller, no_progress
from flybridge.claims.task_claims import Claim
from flybridge.model.message import render
from flybridge.model.task import Task
from flybridge.model.wording import inert, listing, one_line
from flybridge.tools import briefing
from flybridge.tools.guidance import guidance
from flybridge.tools.replies import compact
from flybridge.tools.tool import Call

_FIELD_BYTES = 16_000  # so that no one field crowds the others out of the agent's context
_CARRY_ON = "When that is dealt with, end your turn with a summary of what you changed."


def opening(agent: Caller, task: Task) -> str:
    """Return the agent's first prompt: the task, its context and how to work on it."""
    call = Call(agent.store, agent.name, no_progress, threading.Event())
    claim = Claim(task, "git", resumed=bool(task.past_owners or task.verdicts), elsewhere=False)
    told, board = briefing.briefing(call, claim), call.board
    above = [f"#{one.id} {one_line(one.subject)}\n{_cut(one.description, 2000)}" for one in board.lineage(task)[:3]]
    below = [f"#{one.id} {one_line(one.subject)} ({one.status})" for one in board.subtasks(task.id)[:50]]
    so_far = compact(told["so_far"]) if "so_far" in told else ""
    sections = {
        "": task.description,
        "The owner's standing rules": "\n".join(f"- {rule}" for rule in told.get("rules", ())),
        "Decisions that hold, and outrank any summary": "\n".join(map(compact, told.get("decisions", ()))),
        "The plan's own words, which hold for each of its tasks. Keep to them, and do only yours": told.get("plan", ""),
        "How to go about it": task.implementation_guide,
        "It is done when": task.verification_criteria,
        "Notes": task.notes,
        "Areas": listing(task.areas, 50),
        "It is a part of": "\n\n".join(above),
        "Its subtasks are finished, so do only what is left": "\n".join(below),
        "It builds on": "\n".join(map(compact, told["dependency_summaries"])),
        "Work on it has begun, so build on this": so_far,
        "Related files": "\n".join(map(compact, told["files"])),
        "How this works": guidance(
            agent.store,
            "run_task",
            task_id=task.id,
            name=agent.name,
            place=briefing.checkout_advice(call, claim),
            ending=briefing.completion_advice(call, task),
        ),
    }
    parts = [f"Task #{task.id}: {one_line(task.subject, 500)}"]
    for title, text in sections.items():
        if not text.strip():
            continue
        if title:
            parts.append(f"## {title}\n{_cut(text)}")
        else:
            parts.append(_cut(text))
    return "\n\n".join(parts)


def not_accepted(task: Task, findings: str) -> str:
    return f"Task #{task.id} is not done yet: {findings.strip()}\n\n{_CARRY_ON}"


def after_rejection(agent: Caller, task: Task) -> str:
    """Return the prompt that gives the agent the findings of a rejected review.

    It also delivers the task's unread notices, since otherwise a hook would give the agent the same findings again.
    """
    notices = delivery.deliver(agent, "hook", lambda mail: mail.kind == "notice" and mail.task_id == task.id)
    findings = next(verdict.summary for verdict in reversed(task.verdicts) if not verdict.approved)
    others = render([notice for notice in notices if findings[:200] not in notice.text])
    return "\n\n".join(
        filter(None, [f"Task #{task.id} came back, with these findings.", _cut(findings), others, _CARRY_ON])
    )


def after_mail(task: Task) -> str:
    return f"The project's owner has written about task #{task.id}, in a line headed [Flybridge]. {_CARRY_ON}"


def as_data(prompt: str) -> str:
    """Remove control characters from a prompt, and escape each `@path` in it.

    Hosts treat `@path` in a prompt as the person's request to read that file, and read it without asking.
    """
    return re.sub(r"(?<![A-Za-z0-9\\])@(?=[^\s@])", r"\\@", inert(prompt))


def _cut(text: str, size: int = _FIELD_BYTES) -> str:
    kept = text.encode()[:size].decode(errors="ignore")
    if kept == text:
        return text.strip()
    return f"{kept}\n… get_task_detail has the rest."
