"""Whether a request calls for one agent or for a team."""

import re
from typing import NamedTuple

from flybridge.hosts import registry
from flybridge.model.workflow import Mode

_LIST_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*+•]|\d+[.)、])[ \t]*\S")
_CLAUSE_BREAK = re.compile(r"[;,，；、。]|\.\s|\band\b|\bthen\b")
_BREADTH = re.compile(
    r"\b(?:migrat\w+|redesign\w*|rewrite|architecture|end.to.end|parallel|across|services|front.?end|back.?end)\b"
    r"|重构|重構|迁移|遷移|架构|架構|前端|后端|後端|并行|並行",
    re.IGNORECASE,
)

_SEVERAL = r"(?:two|three|four|five|six|seven|eight|nine|ten|[2-9]|1\d|several|multiple|(?:pair|couple|team) of)"
_HOSTS = "|".join(registry.names())
_SORT = rf"(?:(?:ai|llm|model|coding|{_HOSTS}|parallel|separate|different|independent|more|fresh) ){{0,2}}"
_ROLE = r"(?:coordinator|lead|planner|implementer|developer|coder|writer|worker|reviewer|verifier|tester)"
_WORKS = (
    r"(?:write|implement|build|code|review|test|verif|check|fix|document|design|plan|refactor|do)(?:e?s|ies|y|ing)?"
)
# Workers and agents are also things in programs: "two user agents", "four worker threads", "gunicorn with 4 workers".
_NO_THING = r"(?! (?:threads?|process|pools?|nodes?|pods?|strings?|roles?|per\b))"
# Left for `re` to compile at its first use, since that takes as long as importing twenty modules.
_TEAM = (
    rf"\b{_SEVERAL} {_SORT}(?:sub-?)?agents\b{_NO_THING}"
    rf"|\b(?:pair|couple|team) of {_SORT}{_ROLE}s\b{_NO_THING}"
    rf"|\b(?:have|let|between|among) {_SEVERAL} {_SORT}{_ROLE}s\b{_NO_THING}"
    rf"|\b{_SEVERAL} {_SORT}{_ROLE}s(?=(?: (?:to|should|will|each))+ (?:{_WORKS}|work)\b|[:,] one\b)"
    rf"|\b(?:a second|another|a separate) (?:sub-?)?agent(?: to| should| will)? {_WORKS}\b"
    rf"|\bone(?: (?:sub-?)?agent| of you| {_ROLE})?(?: to| should| will)? {_WORKS}\b[^.]{{0,80}}?"
    rf"\b(?:another|the other|a second|one)(?: one| (?:sub-?)?agent| {_ROLE})?(?: to| should| will)? {_WORKS}\b"
    rf"|\b(?:an?|one) {_ROLE}(?: agent)?(?:,| and|, and| plus) (?:an?|one|{_SEVERAL}) {_ROLE}s?\b{_NO_THING}"
    rf"|\b(?:an?|the) {_ROLE}(?: to| should| will)? {_WORKS}\b[^.]{{0,80}}?"
    rf"\b(?:an?|the) (?:reviewer|verifier|tester)(?: to| should| will)? {_WORKS}\b"
    r"|\b(?:as a team|pair.program\w*)\b"
    r"|[两兩二三四五多几幾2-9] ?[个個名位] ?(?:子?智能体|子?智能體|子代理|agents?)"
)


class ModeAdvice(NamedTuple):
    mode: Mode
    reasons: list[str]


def advise_mode(request: str) -> ModeAdvice:
    """Advise one agent or a team for a request.

    A team costs tokens and a review. So it is advised only if the request asks for one, has two signs of size, or is
    very long.
    """
    if team := re.search(_TEAM, " ".join(request.split()), re.IGNORECASE):
        return ModeAdvice("collaboration", [f'it asks for several agents ("{team[0]}")'])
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
