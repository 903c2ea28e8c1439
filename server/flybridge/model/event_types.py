"""Every type that an event can have. People name them in `[on]` and in `flybridge log --type`."""

from typing import Literal, get_args

from flybridge.model.wording import nearest, one_line

EventType = Literal[
    "task.created", "task.updated", "task.assigned", "task.started", "task.taken_over", "task.stale", "task.released",
    "task.held", "task.cancelled", "task.reopened", "task.completed", "task.failed", "task.reported", "task.approved",
    "task.rejected", "task.merged", "task.discarded", "task.deleted", "task.adopted", "task.edited",
    "task.finish_requested",
    "work.committed", "work.undone", "work.redone", "work.wiped", "work.restored", "work.unrestored",
    "tasks.imported", "tasks.cleared", "tasks.restored",
    "workflow.started", "workflow.completed",
    "plan.requested", "plan.analyzed", "plan.reviewed", "plan.split",
    "milestone.logged",
    "decision.logged",
    "rule.added", "rule.removed",
    "issue.logged",
    "check.passed", "check.failed",
    "review.requested",
    "scope.exceeded",
    "files.collided",
    "agent.joined", "agent.updated", "agent.renamed", "agent.moved", "agent.paused", "agent.resumed", "agent.stopped",
    "agent.stale", "agent.returned", "agent.ended",
    "agent.prompted", "agent.began", "agent.planned", "agent.answered", "agent.finished",
    "agent.tested", "agent.call_failed", "agent.compacted", "agent.stuck", "agent.bypassed_hooks",
    "agent.waiting", "agent.failed", "agent.interrupted",
    "run.started", "run.resumed", "run.ended",
    "prompt.allowed", "prompt.denied",
    "message.sent", "message.delivered", "message.acknowledged", "message.undeliverable",
    "budget.exceeded", "budget.raised",
    "settings.loosened",
    "permission.refused",
    "alert.dismissed",
    "trigger.failed",
    "file.damaged", "file.outdated",
    "log.cleared", "log.imported",
    "board.repaired", "board.shared", "board.unshared", "board.erased",
]  # fmt: skip
EVENT_TYPES: frozenset[EventType] = frozenset(get_args(EventType))


def no_such_type(name: str) -> str:
    """Return the error message for an unknown event type, with a suggestion if a known type is close."""
    return f"'{one_line(name, 60)}' is not an event type.{nearest(name.lower(), EVENT_TYPES)}"
