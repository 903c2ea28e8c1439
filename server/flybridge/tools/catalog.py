"""The tool sets that a server can offer."""

import re
from collections.abc import Collection

from flybridge.tools.families import adapters, finish, plan, read, record, remove, team, work
from flybridge.tools.tool import Tool

FAMILIES: dict[str, tuple[Tool, ...]] = {
    "Planning": plan.TOOLS,
    "Working": work.TOOLS + finish.TOOLS,
    "Reading, recording, removing": read.TOOLS + record.TOOLS + remove.TOOLS,
    "The team": team.TOOLS,
}
_DEFAULT = tuple(tool for family in FAMILIES.values() for tool in family)

TOOL_SETS = {
    "default": _DEFAULT,
    "lean": tuple(tool for tool in _DEFAULT if tool.lean),
    "all": _DEFAULT + adapters.TOOLS,
}
_SENTENCE = re.compile(r"\n|.+?(?:\. |$)", re.MULTILINE)


def keeping_to(offered: Collection[str], advice: str) -> str:
    """Return the advice without the sentences that mention a tool which is not in `offered`."""
    absent = [tool.name for tool in _DEFAULT if tool.name not in offered]
    if not absent:
        return advice
    return "".join(part for part in _SENTENCE.findall(advice) if not any(name in part for name in absent)).strip()
