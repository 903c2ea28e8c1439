"""Whether a request calls for one agent or for a team."""

import re
from typing import NamedTuple

from flybridge.model.workflow import Mode

_LIST_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*+•]|\d+[.)、])[ \t]*\S")
_CLAUSE_BREAK = re.compile(r"[;,，；、。]|\.\s|\band\b|\bthen\b")
_BREADTH = re.compile(
    r"\b(?:migrat\w+|redesign\w*|rewrite|architecture|end.to.end|parallel|across|services|front.?end|back.?end)\b"
    r"|重构|重構|迁移|遷移|架构|架構|前端|后端|後端|并行|並行",
    re.IGNORECASE,
)


class ModeAdvice(NamedTuple):
    mode: Mode
    reasons: list[str]


def advise_mode(request: str) -> ModeAdvice:
    """A team costs tokens and a review, so it takes two signs of size, or a very long request."""
    parts = max(len(_LIST_ITEM.findall(request)), len(_CLAUSE_BREAK.findall(request)) + 1)
    breadth = sorted({word.lower() for word in _BREADTH.findall(request)})
    reasons = []
    if len(request) >= 500:
        reasons.append(f"the request is long ({len(request):,} characters)")
    if parts >= 5:
        reasons.append(f"it has about {parts} parts")
    if breadth:
        reasons.append(f"it speaks of broad work ({', '.join(breadth[:4])})")
    if len(reasons) >= 2 or len(request) >= 1_000 or len(breadth) >= 3:
        return ModeAdvice("collaboration", reasons)
    reason = f"{reasons[0]}, but is otherwise small" if reasons else "it is short and has few parts"
    return ModeAdvice("direct", [reason])
