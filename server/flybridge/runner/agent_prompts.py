"""What a started agent is told: its briefing, and why it is resumed."""

import re
import threading

from flybridge.board import messages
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
    call = Call(agent.store, agent.name, no_progress, threading.Event())
    claim = Claim(task, "git", resumed=bool(task.past_owners or task.verdicts), elsewhere=False)
    told, board = briefing.briefing(call, claim), call.board
    above = [f"#{one.id} {one_line(one.subject)}\n{_cut(one.description, 2000)}" for one in board.lineage(task)[:3]]
    below = [f"#{one.id} {one_line(one.subject)} ({one.status})" for one in board.subtasks(task.id)[:50]]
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
        "Work on it has begun, so build on this": compact(told["so_far"]) if "so_far" in told else "",
        "Related files": "\n".join(map(compact, told["files"])),
        "How this works": guidance(
            agent.store,
            "run_task",
            task_id=task.id,
            name=agent.name,
            place=briefing.on_place(call, claim),
            ending=briefing.on_ending(call, task),
        ),
    }
    parts = (f"## {title}\n{_cut(text)}" if title else _cut(text) for title, text in sections.items() if text.strip())
    return "\n\n".join([f"Task #{task.id}: {one_line(task.subject, 500)}", *parts])


def not_accepted(task: Task, findings: str) -> str:
    return f"Task #{task.id} is not done yet: {findings.strip()}\n\n{_CARRY_ON}"


def after_rejection(agent: Caller, task: Task) -> str:
    """The board's notices go into the prompt, or a hook would give the same findings again."""
    notices = messages.deliver(agent, "hook", lambda mail: mail.kind == "notice" and mail.task_id == task.id)
    findings = next(verdict.summary for verdict in reversed(task.verdicts) if not verdict.approved)
    others = render([notice for notice in notices if findings[:200] not in notice.text])
    return "\n\n".join(
        filter(None, [f"Task #{task.id} came back, with these findings.", _cut(findings), others, _CARRY_ON])
    )


def after_mail(task: Task) -> str:
    return f"The project's owner has written about task #{task.id}, in a line headed [Flybridge]. {_CARRY_ON}"


def as_data(prompt: str) -> str:
    """Hosts take `@path` in a prompt for the person's own wish, and read that file with no question."""
    return re.sub(r"(?<![A-Za-z0-9\\])@(?=[^\s@])", r"\\@", inert(prompt))


def _cut(text: str, size: int = _FIELD_BYTES) -> str:
    kept = text.encode()[:size].decode(errors="ignore")
    return text.strip() if kept == text else f"{kept}\n… get_task_detail has the rest."
