"""`flybridge call`: the tools, for agents with a shell."""

import json
import sys
from functools import partial

import click

from flybridge.model.errors import InvalidError
from flybridge.model.record import Document
from flybridge.model.wording import escaped, nearest, one_line
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.cli.base import opened, say, say_json, with_folder
from flybridge_tui.cli.completion import agent_names

_ALL_TOOLS = "`flybridge call --list` lists the tools."


@click.command("call", add_help_option=False)
@click.argument("tool", required=False)
@click.argument("arguments", metavar="[JSON]", default="{}")
@click.option("--list", "in_short", is_flag=True, help="List the tools, a short line each.")
@click.option("--json", "as_json", is_flag=True, help="List the tools with their schemas, as JSON lines.")
@click.option("--agent", metavar="NAME", shell_complete=agent_names, help="The caller, where the arguments name none.")
@click.option("--text", "from_text", is_flag=True, help="Run the requests in a model's plain output, from stdin.")
@click.option(
    "-h", "--help", "wants_help", is_flag=True, help="Show this, or with a TOOL its arguments and an example."
)
@with_folder
def call_command(
    folder: Folder,
    tool: str | None,
    arguments: str,
    agent: str | None,
    *,
    in_short: bool,
    as_json: bool,
    from_text: bool,
    wants_help: bool,
) -> None:
    """Call any tool, for agents with a shell and no MCP.

    \b
    flybridge call --list                 the tools, in short
    flybridge call split_tasks --help     one tool's arguments, and an example
    flybridge call execute_task '{"agent": "your-name"}'

    JSON is the arguments, or - to read them from stdin. The reply is one line; any waiting mail follows it.
    With no TOOL, a terminal gets --list and a pipe gets --json.

    \b
    --text runs each block of this form, and exits with 1 if any is malformed or refused:
    <<<[TOOL_REQUEST]>>>
    tool_name:「始」get_task_detail「末」,
    task_id:「始」7「末」
    <<<[END_TOOL_REQUEST]>>>
    """
    if wants_help and tool is not None:
        say(_help_of(tool))
    elif wants_help:
        say(click.get_current_context().get_help())
    elif in_short + as_json + from_text > 1 or (tool is not None and (in_short or from_text)):
        raise click.UsageError("Give only one of TOOL, --list, --json and --text.")
    elif tool is None and not from_text:
        _list_tools(as_json=as_json or not (in_short or sys.stdout.isatty()))
    else:
        with opened(folder) as store:
            if tool is None:
                from flybridge_tui.cli.text_calls import run_requests

                run_requests(partial(_call, store, agent))
            else:
                _call_one(store, agent, tool, arguments)


def _list_tools(*, as_json: bool) -> None:
    from flybridge.tools import usage
    from flybridge.tools.catalog import TOOL_SETS
    from flybridge.tools.schema import schema_of

    if not as_json:
        say(usage.listing(TOOL_SETS["default"]))
        return
    for each in TOOL_SETS["all"]:
        listed = {"name": each.name, "description": each.description, "arguments": schema_of(each.arguments)}
        say_json(listed, indent=None)


def _help_of(name: str) -> str:
    from flybridge.tools import usage
    from flybridge.tools.catalog import TOOL_SETS

    tools = {tool.name: tool for tool in TOOL_SETS["all"]}
    if name not in tools:
        raise click.ClickException(f"There is no tool '{one_line(name, 60)}'.{nearest(name, tools)} {_ALL_TOOLS}")
    return usage.help_of(tools[name])


def _call_one(store: Store, agent: str | None, tool: str, arguments: str) -> None:
    from flybridge.tools.arguments import parse_arguments
    from flybridge.tools.families import every_tool

    try:
        source = sys.stdin.buffer.read() if arguments == "-" else arguments
        given = parse_arguments(source)
    except InvalidError as error:
        raise click.UsageError(str(error)) from error
    printed, is_error = _call(store, agent, tool, given)
    say(printed)
    if not is_error:
        return
    refusal, way_out = json.loads(printed.partition("\n")[0]), ""
    if all(each.name != tool for each in every_tool()):
        way_out = _ALL_TOOLS
    elif refusal["code"] == InvalidError.code:
        way_out = f"`flybridge call {tool} --help` gives its arguments."
    # A terminal shows the reply already. Elsewhere only the message's first line goes to stderr, since agents' shells
    # show both streams and a check's output would appear twice.
    repeated = "" if sys.stdout.isatty() else refusal["message"].partition("\n")[0]
    if repeated or way_out:
        raise click.ClickException(f"{repeated} {way_out}")
    sys.exit(1)


def _call(store: Store, agent: str | None, tool: str, given: Document) -> tuple[str, bool]:
    """Call one tool, and return the text to print and whether it is an error.

    Each call gets a new connection, since on a shared one a second agent's name would be taken for a sub-agent's.
    """
    from flybridge.board.agents import registration
    from flybridge.tools.connection import Connection

    agent = agent or registration.owner_of_this_shell(store)
    if agent and not given.get("agent"):
        given = given | {"agent": agent}
    reply = Connection(store, has_process=False).call(tool, given)
    return escaped("\n".join(reply.blocks)), reply.is_error
