"""The same libraries doing nothing: `python floors.py server`, `app`, or `parse FILE…`."""

import sys


def server():
    import anyio
    from mcp import types
    from mcp.server import Server
    from mcp.server.stdio import stdio_server

    async def list_tools(_context, _params):
        return types.ListToolsResult(tools=[types.Tool(name="nothing", input_schema={"type": "object"})])

    async def call_tool(_context, _params):
        return types.CallToolResult(content=[types.TextContent(type="text", text="{}")])

    async def run():
        empty = Server("empty", on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (incoming, outgoing):
            await empty.run(incoming, outgoing, empty.create_initialization_options())

    anyio.run(run)


def app():
    from textual.app import App
    from textual.widgets import Static

    class Empty(App):
        def compose(self):
            yield Static("first frame")

    Empty().run()


def parse():
    import json

    for name in sys.argv[2:]:
        with open(name, "rb") as file:
            for line in file:
                json.loads(line)


if __name__ == "__main__":
    {"server": server, "app": app, "parse": parse}[sys.argv[1]]()
