"""An event as one line."""

from datetime import date, datetime

from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.card import Card
from flybridge.model.event import MILESTONE, Event
from flybridge.model.message import Message
from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing.glyphs import (
    COMPLETED,
    EVENTS,
    clock,
    day_of,
    event_glyph,
    person,
    persons_receipt,
)
from flybridge_tui.dashboard.drawing.line import Line, Span, fit, spread

# For events whose summary is only a subject or someone's words.
_VERBS = {
    "task.created": "added",
    "task.started": "started",
    "task.completed": "completed",
    "task.failed": "failed",
    "task.approved": "approved",
    "task.rejected": "sent back",
    "workflow.started": "started workflow",
    "workflow.completed": "completed workflow",
    "check.passed": "check",
    "check.failed": "check",
    "agent.prompted": "asked",
    "agent.began": "spawned",
    "agent.waiting": "waits",
    "agent.failed": "failed",
    "prompt.allowed": "allowed",
    "prompt.denied": "denied",
    "plan.requested": "plans",
    "plan.analyzed": "analysed",
    "plan.reviewed": "reflected on",
}
_TURNS = {"failed": ("tests red ", "bad"), "passed": ("tests green again ", "good")}


def event_line(
    event: Event, message: Message | None, now: float, name_cells: int, width: int, card: Card | None = None
) -> Line:
    if event.actor == FLYBRIDGE:
        actor = []
    elif event.actor == HUMAN:
        actor = [(person(HUMAN), "bold")]
    else:
        actor = [(person(one_line(event.actor)), "muted")]
    who = fit(actor, name_cells)
    start = [(f"{clock(event.time, now)} ", "faint"), _glyph(event, card), (" ", ""), *who, (" ", "")]
    if message:
        arrow = "redirects" if message.kind == "redirect" else "→"
        words = [(f"{arrow} {person(message.to)} ", "teal"), (one_line(message.text), "")]
        return spread([*start, *words], persons_receipt(message), width)
    if repeats := _repeats(event):
        return spread([*start, *_description(event)], repeats, width)
    return [*start, *_description(event)]


def _glyph(event: Event, card: Card | None) -> Span:
    """Return the event's glyph. An end has a tick only if its task has the evidence for one."""
    if event.type == "agent.finished" and event.data.get("status") == "completed":
        return EVENTS["agent.answered"]
    if event.type == "task.completed" and card and card.status == "completed":
        return COMPLETED[card.tone]
    return event_glyph(event)


def _repeats(event: Event) -> Line:
    """Return how many events a folded row stands for or, of tests, how often they turned red if more than once."""
    if "turned" in event.data:
        if event.data.get("failures", 0) > 1:
            return [(f"red ×{event.data['failures']}", "muted")]
    elif count := event.data.get("repeats"):
        return [(f"×{count}", "muted")]
    return []


def day_line(day: date, now: float, width: int) -> Line:
    today = day_of(now)
    near = {0: "Today, ", 1: "Yesterday, "}.get((today - day).days, "")
    words = f" {near}{day:%a} {day.day} {day:%b} "
    if day.year != today.year:
        words += f"{day.year} "
    return [("─" * 5, "faint"), (words, "muted"), ("─" * (width - 5 - len(words)), "faint")]


def unread_line(since: float, now: float, width: int) -> Line:
    words = f" new since {moment(since, now)} "
    return [("━" * 5, "accent"), (words, "bold accent"), ("━" * (width - 5 - len(words)), "accent")]


def moment(time: float, now: float) -> str:
    """Return a time as "14:05", with "yesterday" or the date in front unless it is today."""
    then = datetime.fromtimestamp(time)
    day = {0: "", 1: "yesterday "}.get((day_of(now) - then.date()).days, f"{then:%a} {then.day} {then:%b} ")
    return f"{day}{then:%H:%M}"


def _description(event: Event) -> Line:
    """Return what happened in words: a verb, the task's number and the event's summary."""
    summary, number = one_line(event.summary, 300), f"#{event.task_id}"
    if event.type == "review.requested" and "handed_in" in event.data:
        asked = person(one_line(str(event.data.get("reviewer"))))
        return [(f"asks {asked} to review {number} ", "muted"), (one_line(str(event.data["handed_in"]), 300), "")]
    if event.type.startswith("agent."):
        summary = summary.removeprefix(f"{event.actor} ")
    elif summary == _VERBS.get(event.type):
        summary = ""
    line = []
    if event.data.get("kind") == "closing_question":
        line.append(("asks you ", "muted"))
    elif event.type == "agent.tested" and "turned" in event.data:
        line.append(_TURNS[event.data["result"]])
    elif event.type in _VERBS:
        line.append((f"{_VERBS[event.type]} ", "muted"))
    if event.task_id is not None and number not in summary.split():
        if event.type.startswith(("task.", "agent.")):
            line.append((f"{number} ", "muted"))
        else:
            line.insert(0, (f"{number} ", "muted"))
    if event.type == MILESTONE and event.data.get("progress") is not None:
        line.append((f"{event.data['progress']}% ", "accent"))
    role = "" if event.type in EVENTS else "muted"
    return [*line, (summary, role)]
