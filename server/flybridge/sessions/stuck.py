"""When an agent repeats itself. A false alarm costs the person's trust, so every doubt goes the agent's way."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from flybridge.hosts.transcript_entries import Call
from flybridge.shell.effects import only_looks

Kind = Literal["red_tests", "failing", "looping"]
Effect = Literal["looks", "changes", "waits"]

_FAILURES = 5
_ROUNDS = 5
_LEAST_CALLS = 8  # in a loop
_LONGEST_ROUND = 4
_KEPT = 24
_WAITING_TOOL = re.compile(r"wait|poll|sleep|monitor|watch|output|stdin|inbox|status|list_?agents|task_?list", re.I)
_WAITING_COMMAND = re.compile(
    r"\b(sleep|wait|watch|until|tail|ps|pgrep|gh (run|pr checks)|kubectl|docker (ps|logs))\b|\A(true|:)\Z"
)
_READING_TOOL = re.compile(r"read|grep|glob|search|fetch|list|view|get_", re.I)


class Step(NamedTuple):
    """A call that has ended."""

    name: str  # of its program or tool
    call: str  # a digest of its arguments
    result: str  # a digest of its output
    failed: bool
    effect: Effect


class Stuck(NamedTuple):
    kind: Kind
    text: str  # follows the agent's name


def effect_of(call: Call) -> Effect:
    """Return what a call does. Whatever is not known only to look may change something."""
    if not call.shell:
        return _effect_of_tool(call.tool, call.edits)
    if _WAITING_COMMAND.search(call.target):
        return "waits"
    if only_looks(call.target):
        return "looks"
    return "changes"


@lru_cache(maxsize=256)
def _effect_of_tool(tool: str, edits: bool) -> Effect:
    if _WAITING_TOOL.search(tool):
        return "waits"
    if _READING_TOOL.search(tool) and not edits:
        return "looks"
    return "changes"


def with_step(steps: Sequence[Step], step: Step) -> list[Step]:
    """Add a step, and return those since the agent last waited or tried something new."""
    if step.effect == "waits":
        return []
    if step.effect == "changes" and all(step.call != earlier.call for earlier in steps):
        # The last few calls are kept without their results, or two changes that alternate would be new for ever.
        return [*(one._replace(result="", failed=False) for one in steps[-_LONGEST_ROUND:]), step]
    return [*steps[1 - _KEPT :], step]


def repetition_in(steps: Sequence[Step]) -> Stuck | None:
    """Return how the steps repeat: one call fails again and again, or a round of calls has the same results."""
    for last in reversed(steps[-_LONGEST_ROUND:]):
        tries = [step for step in steps if step.call == last.call][-_FAILURES:]
        if len(tries) == _FAILURES and all(step.failed for step in tries):
            return Stuck("failing", f"keeps running {last.name}, which fails each time, and changes nothing between")
    for length in range(1, _LONGEST_ROUND + 1):
        span = max(length * _ROUNDS, _LEAST_CALLS)
        if len(steps) >= span and steps[length - span :] == steps[-span:-length]:
            names = ", ".join(sorted({step.name for step in steps[-length:]}))
            return Stuck("looping", f"repeats the same calls with the same results: {names}")
    return None
