"""The commands for agents: `serve` and `call`."""

import json
import sys

import click

from flybridge.model.errors import InvalidError
from flybridge.model.wording import escaped
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.commands.base import say, say_json, with_folder, with_store


@click.command("serve")
@click.option("--tools", type=click.Choice(["default", "lean", "all"]), default="default", help="The set to offer.")
@with_folder
def serve_command(folder: Folder, tools: str) -> None:
    """Run the MCP server on stdio."""
    from flybridge.tools.catalog import TOOL_SETS
    from flybridge.tools.server import serve

    with Store(folder) as store:
        serve(store, TOOL_SETS[tools])


@click.command("call")
@click.argument("tool", required=False)
@click.argument("arguments", metavar="[JSON]", default="{}")
@with_store
def call_command(store: Store, tool: str | None, arguments: str) -> None:
    """Call any tool, for agents with a shell and no MCP.

    JSON is the arguments, or - to read them from stdin. The reply is one line; any waiting mail follows it.
    With no TOOL, print each tool with its description and schema, a line each.
    """
    from flybridge.tools.arguments import parse_arguments
    from flybridge.tools.catalog import TOOL_SETS
    from flybridge.tools.connection import Connection
    from flybridge.tools.schema import schema_of

    if tool is None:
        for each in TOOL_SETS["all"]:
            listed = {"name": each.name, "description": each.description, "arguments": schema_of(each.arguments)}
            say_json(listed, indent=None)
        return
    try:
        given = parse_arguments(sys.stdin.buffer.read() if arguments == "-" else arguments)
    except InvalidError as error:
        raise click.UsageError(str(error)) from error
    reply = Connection(store, TOOL_SETS["all"], has_process=False).call(tool, given)
    say(escaped("\n".join(reply.blocks)))
    if reply.is_error and sys.stdout.isatty():
        sys.exit(1)  # the refusal is on the screen already
    if reply.is_error:
        # Agents' shells show both streams, so what follows the first line, such as a check's output, is not repeated.
        raise click.ClickException(json.loads(reply.text)["message"].partition("\n")[0])
