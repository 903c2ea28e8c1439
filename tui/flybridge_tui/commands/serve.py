"""`flybridge serve`."""

import click

from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.commands.base import with_folder


@click.command("serve")
@click.option("--tools", type=click.Choice(["default", "lean", "all"]), default="default", help="The set to offer.")
@with_folder
def serve_command(folder: Folder, tools: str) -> None:
    """Run the MCP server on stdio."""
    from flybridge.tools.catalog import TOOL_SETS
    from flybridge.tools.server import serve

    with Store(folder) as store:
        serve(store, TOOL_SETS[tools])
