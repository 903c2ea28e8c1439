"""The MCP tools, one module per family. A tool parses, calls an action and shapes the reply."""

from collections.abc import Iterator
from importlib import import_module

from flybridge.tools.tool import Tool

_LIGHTEST_FIRST = ("team", "read", "record", "work", "finish", "plan", "remove", "adapters")


def every_tool() -> Iterator[Tool]:
    """Yield every tool, importing each family only when it is reached. A search that stops early skips the rest."""
    for family in _LIGHTEST_FIRST:
        yield from import_module(f"{__name__}.{family}").TOOLS
