"""`flybridge serve`. It loads next to nothing before it listens, since a host may give it only a second."""

from pathlib import Path

import click

from flybridge.store.folder import Folder
from flybridge.tools.opening import Wire
from flybridge.tools.overrides import template_of
from flybridge_tui.cli.base import board_option


@click.command("serve")
@click.option("--tools", type=click.Choice(["default", "lean", "all"]), default="default", help="The set to offer.")
@board_option
def serve_command(board: Path | None, tools: str) -> None:
    """Run the MCP server on stdio."""
    folder = Folder.find(board or click.get_current_context().obj)
    wire = Wire(tools, template_of(folder.root, "instructions"))

    from flybridge.store.store import Store
    from flybridge.tools.catalog import TOOL_SETS
    from flybridge.tools.server import serve

    with Store(folder) as store:
        serve(store, TOOL_SETS[tools], wire)
