"""Every type that an event can have. People name them in `[on]` and in `flybridge log --type`."""

from flybridge.model.wording import nearest, one_line

_VERBS = {
    "task": (
        "created updated assigned started taken_over stale released held cancelled reopened "
        "completed failed reported approved rejected merged discarded deleted adopted edited"
    ),
    "tasks": "imported cleared restored",
    "workflow": "started completed",
    "plan": "requested analyzed reviewed split",
    "milestone": "logged",
    "decision": "logged",
    "issue": "logged",
    "check": "passed failed",
    "review": "requested",
    "scope": "exceeded",
    "files": "collided",
    "agent": "joined updated renamed moved paused resumed stopped stale returned ended",
    "message": "sent delivered acknowledged undeliverable",
    "budget": "exceeded raised",
    "permission": "refused",
    "alert": "dismissed",
    "trigger": "failed",
    "file": "damaged outdated",
    "log": "cleared imported",
    "board": "repaired shared unshared",
}
EVENT_TYPES = frozenset(f"{noun}.{verb}" for noun, verbs in _VERBS.items() for verb in verbs.split())


def no_such_type(name: str) -> str:
    return f"'{one_line(name, 60)}' is not an event type.{nearest(name.lower(), EVENT_TYPES)}"
