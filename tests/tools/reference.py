"""Writes the reference part of docs/tools.md from the real schemas: `python -m tests.tools.reference`."""

import textwrap
from pathlib import Path

from flybridge.tools.catalog import FAMILIES
from flybridge.tools.families import adapters
from flybridge.tools.schema import schema_of

PAGE = Path(__file__).resolve().parents[2] / "docs" / "tools.md"
MARKER = "<!-- The rest is generated from the schemas by `python -m tests.tools.reference`. -->\n"


def current_page():
    prose = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    blocks = []
    for family, tools in (FAMILIES | {"Only with `--tools all`": adapters.TOOLS}).items():
        blocks += [f"## Reference: {family[0].lower()}{family[1:]}", *map(entry, tools)]
    return f"{prose}{MARKER}\n" + "\n\n".join(blocks) + "\n"


def entry(tool):
    facts = f"Permission `{tool.permission}`." + (" In the `lean` set." if tool.lean else "")
    table = ["| Argument | Type | Notes |", "|---|---|---|", *rows(schema_of(tool.arguments))]
    return "\n\n".join([f"### {tool.name}", textwrap.fill(f"{tool.description} {facts}", 120), "\n".join(table)])


def rows(schema, prefix=""):
    for name, field in schema.get("properties", {}).items():
        if name == "agent":
            continue
        shown = f"**`{prefix}{name}`**" if name in schema.get("required", ()) else f"`{prefix}{name}`"
        yield f"| {shown} | {type_of(field)} | {notes(field)} |"
        yield from rows(field, f"{prefix}{name}.")
        yield from rows(field.get("items", {}), f"{prefix}{name}[].")


def type_of(field):
    return f"list of {field['items']['type']}s" if field["type"] == "array" else field["type"]


def notes(field):
    if "enum" in field:
        return ", ".join(f"`{choice}`" for choice in field["enum"])
    if "maximum" in field:
        return f"{field['minimum']} to {field['maximum']}"
    return field.get("description", "")


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8", newline="\n")
