"""How states, events and times are shown. Every state has a glyph of its own, so none relies on colour alone."""

from datetime import date, datetime

from flybridge.model.agent import HUMAN, Phase
from flybridge.model.card import Card
from flybridge.model.complexity import Level
from flybridge.model.event import DECISION, ISSUE, MILESTONE, Event
from flybridge.model.evidence_words import Tone
from flybridge.model.message import Delivery, Message
from flybridge.model.wording import duration
from flybridge_tui.dashboard.drawing.line import Line, Span

TASKS: dict[str, Span] = {
    "ready": ("○", "accent"),
    "waiting": ("◌", "muted"),
    "to do": ("□", "muted"),
    "running": ("▶", "accent"),
    "stale": ("▷", "warn"),
    "stopping": ("■", "bad"),
    "in review": ("◐", "violet"),
    "to merge": ("⇥", "violet"),
    "held": ("‖", "warn"),
    "completed": ("✔", "good"),
    "failed": ("✘", "bad"),
    "cancelled": ("⊘", "faint"),
}
# What is completed has one of these in place of the glyph above, so that only work with evidence has a tick.
COMPLETED: dict[Tone, Span] = {
    "good": TASKS["completed"],
    "quiet": ("•", "muted"),
    "warning": ("⚠", "warn"),
    "bad": ("✘", "bad"),
}
TONE_ROLES: dict[Tone, str] = {tone: role for tone, (_, role) in COMPLETED.items()}
AGENTS: dict[Phase, Span] = {
    "working": ("●", "good"),
    "long_call": ("◔", "good"),
    "compacting": ("≡", "violet"),
    "permission": ("!", "bold warn"),
    "asking": ("?", "bold warn"),
    "plan": ("◇", "bold warn"),
    "idle": ("○", "muted"),
    "answered": ("«", "teal"),
    "background": ("◔", "muted"),
    "interrupted": ("⊘", "warn"),
    "failed": ("✘", "bold bad"),
    "paused": ("‖", "warn"),
    "stopped": ("■", "bad"),
    "stale": ("◌", "warn"),
    "ended": ("·", "faint"),
}
EVENTS: dict[str, Span] = {
    MILESTONE: ("◆", "accent"),
    DECISION: ("◇", "violet"),
    ISSUE: ("!", "bold warn"),
    "message.sent": ("✉", "teal"),
    "task.started": ("▶", "accent"),
    "task.taken_over": ("▶", "warn"),
    "task.completed": ("✔", "good"),
    "task.merged": ("✔", "good"),
    "task.failed": ("✘", "bad"),
    "task.rejected": ("↩", "bad"),
    "task.reopened": ("↩", "warn"),
    "work.committed": ("✔", "good"),
    "work.undone": ("↩", "warn"),
    "work.redone": ("▶", "accent"),
    "work.wiped": ("✘", "bad"),
    "work.restored": ("▶", "accent"),
    "work.unrestored": ("↩", "warn"),
    "review.requested": ("◐", "violet"),
    "check.failed": ("✘", "bad"),
    "agent.prompted": ("»", "bold teal"),
    "agent.began": ("▶", "accent"),
    "agent.answered": ("«", "teal"),
    "agent.finished": ("✔", "good"),
    "agent.tested": ("✔", "good"),
    "agent.call_failed": ("✘", "bad"),
    "agent.compacted": ("≡", "violet"),
    "agent.waiting": AGENTS["asking"],
    "prompt.allowed": ("✔", "good"),
    "prompt.denied": ("⊘", "bad"),
    "agent.failed": ("✘", "bad"),
    "agent.interrupted": AGENTS["interrupted"],
    "rule.added": ("§", "violet"),
    "run.started": ("▶", "accent"),
    "run.resumed": ("↻", "warn"),
    "run.ended": ("■", "muted"),
    "agent.paused": ("‖", "warn"),
    "agent.stopped": ("■", "bad"),
    **dict.fromkeys(
        ("scope.exceeded", "files.collided", "budget.exceeded", "task.stale", "file.damaged", "agent.stuck"),
        ("⚠", "warn"),
    ),
}
LEVELS: dict[Level, str] = {"low": "good", "medium": "accent", "high": "warn", "very_high": "bad"}
RECEIPTS: dict[Delivery, Span] = {
    "queued": ("○ queued", "warn"),
    "delivered": ("✔ delivered", "good"),
    "acknowledged": ("✔✔ acknowledged", "good"),
    "undeliverable": ("✘ undeliverable", "bad"),
}
_STATUS_WORDS = {"in_progress": "running", "in_review": "in review", "blocked": "held"}


def standing(card: Card) -> str:
    """Return a task's status in the screen's words. The result is a key of TASKS."""
    if card.status == "pending":
        if card.todo:
            return "to do"
        return "ready" if card.ready else "waiting"
    if card.awaits_merge:
        return "to merge"
    if card.status == "in_progress" and card.interrupted:
        return "stopping" if card.observed else "stale"
    return _STATUS_WORDS.get(card.status, card.status)


def task_glyph(card: Card) -> Span:
    """Return the glyph for a task's status or, once it is completed, for its evidence."""
    word = standing(card)
    if card.fate in ("undone", "discarded"):
        return TASKS["cancelled"]
    if word == "cancelled" and card.has_open_lines:  # its last turn was cut short
        return AGENTS["interrupted"]
    if word != "completed":
        return TASKS[word]
    is_part = card.observed and card.parent_task_id is not None  # a later turn may have run the tests for it
    if card.tone == "warning" and is_part:
        return COMPLETED["quiet"]
    return COMPLETED[card.tone]


def event_glyph(event: Event) -> Span:
    if event.data.get("kind") == "question":
        return AGENTS["asking"]
    if event.type == "agent.tested" and event.data.get("place", "here") != "here":
        return ("·", "muted")
    if event.type == "agent.tested" and event.data.get("result") == "failed":
        return TASKS["failed"]
    if event.type == "agent.tested" and event.data.get("result") != "passed":
        return ("·", "muted")
    if event.type == "agent.finished" and event.data.get("status") != "completed":
        return ("⊘", "warn")
    if event.type == "agent.planned":
        return TASKS["to do"]
    return EVENTS.get(event.type, ("·", "faint"))


def receipt(message: Message) -> Line:
    """Return how far a message has got, such as "✔ delivered".

    A message to the person has no receipt, except that an open question says "waits for you".
    """
    states = [receipt.state for receipt in message.receipts.values()]
    if message.to == HUMAN:
        if message.kind == "question" and "acknowledged" not in states:
            return [("waits for you", "warn")]
        return []
    if len(set(states)) == 1:
        return [RECEIPTS[states[0]]]
    arrived = sum(state in ("delivered", "acknowledged") for state in states)
    role = "good" if arrived == len(states) else "warn"
    return [(f"✔ {arrived}/{len(states)} delivered", role)]


def persons_receipt(message: Message) -> Line:
    """Return the receipt of a message from or to the person, and nothing for a message between agents."""
    if HUMAN in (message.sender, message.to):
        return receipt(message)
    return []


def person(name: str) -> str:
    return "you" if name == HUMAN else name


def need_you(count: int) -> str:
    """Return "needs you" or "need you", to follow this count."""
    return "needs you" if count == 1 else "need you"


def age(seconds: float) -> str:
    """Return an age such as "30s" or "5m". It moves in steps of ten seconds, so a quiet screen is seldom redrawn."""
    if seconds < 10:
        return "now"
    return duration(seconds // 10 * 10).replace(" min", "m").replace(" ", "")


def clock(time: float, now: float) -> str:
    """Return five characters: the time of day if `time` is today, and otherwise the month and day."""
    if day_of(time) == day_of(now):
        return f"{datetime.fromtimestamp(time):%H:%M}"
    return f"{datetime.fromtimestamp(time):%m-%d}"


def day_of(time: float) -> date:
    return datetime.fromtimestamp(time).date()
