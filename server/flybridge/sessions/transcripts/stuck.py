"""When an agent is getting nowhere. A false alarm costs the person's trust, so every doubt goes the agent's way."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from flybridge.hosts.transcript_entries import Call
from flybridge.shell.command_names import program_of

Kind = Literal["failing", "looping", "context"]
Effect = Literal["looks", "changes", "waits"]

_FAILURES = 5
_ROUNDS = 5
_LEAST_CALLS = 8  # in a loop
_LONGEST_ROUND = 4
_KEPT = 24
_FULL = 0.9
_WAITING_TOOL = re.compile(r"wait|poll|sleep|monitor|watch|output|stdin|inbox|status|list_?agents|TaskList", re.I)
_WAITING_COMMAND = re.compile(r"\b(sleep|wait|watch|until|tail|ps|pgrep|gh (run|pr checks)|kubectl|docker (ps|logs))\b")
_READING_TOOL = re.compile(r"read|grep|glob|search|fetch|list|view|get_", re.I)


class Step(NamedTuple):
    """A call that has ended."""

    name: str  # of its program or tool
    call: str  # a digest, and so is the result
    result: str
    failed: bool
    effect: Effect


class Stuck(NamedTuple):
    kind: Kind
    text: str  # follows the agent's name


def name_of(call: Call) -> str:
    return (program_of(call.target) if call.shell else "")[:60] or call.tool


def effect_of(call: Call, only_looks: Callable[[str], bool]) -> Effect:
    """Return what a call does. Whatever is not known only to look may change something."""
    if call.shell:
        return "waits" if _WAITING_COMMAND.search(call.target) else "looks" if only_looks(call.target) else "changes"
    return _effect_of_tool(call.tool, call.edits)


@lru_cache(maxsize=256)
def _effect_of_tool(tool: str, edits: bool) -> Effect:
    if _WAITING_TOOL.search(tool):
        return "waits"
    return "looks" if _READING_TOOL.search(tool) and not edits else "changes"


def after(steps: Sequence[Step], step: Step) -> list[Step]:
    """The steps since the agent last waited, or tried something new. Even a failure may have changed things."""
    if step.effect == "waits":
        return []
    if step.effect == "changes" and all(step.call != earlier.call for earlier in steps):
        # What it did just before is kept, as nothing but a name, or a loop of two changes would be new for ever.
        return [*(Step(one.name, one.call, "", False, one.effect) for one in steps[-_LONGEST_ROUND:]), step]
    return [*steps[1 - _KEPT :], step]


def judge(steps: Sequence[Step], context: int | None, window: int | None) -> Stuck | None:
    for last in reversed(steps[-_LONGEST_ROUND:]):
        tries = [step for step in steps if step.call == last.call][-_FAILURES:]
        if len(tries) == _FAILURES and all(step.failed for step in tries):
            return Stuck("failing", f"keeps running {last.name}, which fails each time, and changes nothing between")
    for length in range(1, _LONGEST_ROUND + 1):
        span = max(length * _ROUNDS, _LEAST_CALLS)
        if len(steps) >= span and steps[length - span :] == steps[-span:-length]:
            names = ", ".join(sorted({step.name for step in steps[-length:]}))
            return Stuck("looping", f"repeats the same calls with the same results: {names}")
    if context and window and _FULL * window <= context <= window:  # past it, the window cannot be the true one
        return Stuck("context", f"has a nearly full context: {context / window:.0%} of {window:,} tokens")
    return None
