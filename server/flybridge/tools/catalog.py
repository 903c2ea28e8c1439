"""The tool sets that a server can offer."""

from flybridge.tools import adapters, finishing, planning, reading, recording, removing, team, working
from flybridge.tools.tool import Tool

FAMILIES: dict[str, tuple[Tool, ...]] = {
    "Planning": planning.TOOLS,
    "Working": working.TOOLS + finishing.TOOLS,
    "Reading, recording, removing": reading.TOOLS + recording.TOOLS + removing.TOOLS,
    "The team": team.TOOLS,
}
_DEFAULT = tuple(tool for family in FAMILIES.values() for tool in family)

TOOL_SETS = {
    "default": _DEFAULT,
    "lean": tuple(tool for tool in _DEFAULT if tool.lean),
    "all": _DEFAULT + adapters.TOOLS,
}
