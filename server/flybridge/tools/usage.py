"""Help for `flybridge call`: a short list of all tools, or the full description of one."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence

from flybridge.model.record import Document
from flybridge.tools.schema import Schema, schema_of
from flybridge.tools.tool import Tool

_WIDTH = 110
_GIST = 160  # a longer description is listed by its first sentence
# Extra example arguments, for the tools whose required arguments alone would not show a usual call.
_EXAMPLES: dict[str, Document] = {
    "split_tasks": {"tasks": [{"name": "API", "areas": ["src/api/**"]}, {"name": "Docs", "dependencies": ["API"]}]},
    "update_task": {"owner": "web"},
    "update_task_files": {"related_files": [{"path": "src/api.py", "type": "TO_MODIFY"}]},
    "complete_task": {"summary": "What was done"},
    "verify_task": {"score": 90, "summary": "What was checked"},
    "register_agent": {"name": "api", "role": "worker"},
    "send_message": {"to": "human"},
    "read_inbox": {"wait_seconds": 30},
    "task_update": {"status": "in_progress"},
}


def listing(tools: Sequence[Tool]) -> str:
    lines = [f"{tool.name}({', '.join(_required(tool))}): {_short_description(tool)}" for tool in tools]
    how = """Call one: flybridge call TOOL '{"agent": "your-name", ...}'. Required arguments are in brackets."""
    return "\n".join([*lines, "", how, "All of a tool's arguments, and an example: flybridge call TOOL --help"])


def help_of(tool: Tool) -> str:
    rows = list(_rows(schema_of(tool.arguments), ""))
    width = max(len(name) for name, _ in rows)
    return "\n".join(
        [
            textwrap.fill(f"{tool.name}: {tool.description}", _WIDTH),
            "\nArguments:",
            *(f"  {name:{width}}  {facts}" for name, facts in rows),
            "\nExample:",
            f"  flybridge call {tool.name} '{json.dumps(_example(tool))}'",
        ]
    )


def _short_description(tool: Tool) -> str:
    if len(tool.description) <= _GIST:
        return tool.description
    return re.split(r"(?<=\.) ", tool.description)[0]


def _required(tool: Tool) -> list[str]:
    return list(schema_of(tool.arguments).get("required", ()))


def _rows(schema: Schema, prefix: str) -> Iterator[tuple[str, str]]:
    for name, field in schema.get("properties", {}).items():
        facts = _kind(field)
        if name in schema.get("required", ()):
            facts += ", required"
        if name == "agent":
            facts += ". Your own name, the same in every call"
        elif note := field.get("description"):
            facts += f". {note}"
        yield prefix + name, facts
        yield from _rows(field, f"{prefix}{name}.")
        yield from _rows(field.get("items", {}), f"{prefix}{name}[].")


def _kind(field: Schema) -> str:
    if "enum" in field:
        return " | ".join(field["enum"])
    if "maximum" in field:
        return f"{field['type']}, {field['minimum']} to {field['maximum']}"
    if field["type"] == "array":
        return f"list of {field['items']['type']}s"
    return str(field["type"])


def _example(tool: Tool) -> Document:
    fields = schema_of(tool.arguments)["properties"]
    required = {name: _sample(fields[name]) for name in _required(tool)}
    return {"agent": "api"} | required | _EXAMPLES.get(tool.name, {})


def _sample(field: Schema) -> object:
    if "enum" in field:
        return field["enum"][0]
    return {"integer": 1, "boolean": True}.get(field["type"], "...")
