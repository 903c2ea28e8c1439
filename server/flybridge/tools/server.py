"""The MCP server on stdio. The only module that imports the SDK."""

import asyncio
import gc
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import count
from typing import Any

import anyio
import anyio.from_thread
import anyio.to_thread
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from flybridge.actions.upkeep import triggers
from flybridge.actions.upkeep.background import BackgroundUpkeep
from flybridge.model.errors import ConflictError, FlybridgeError
from flybridge.store.lock import Waiter
from flybridge.store.store import Store
from flybridge.tools import resources
from flybridge.tools.catalog import keeping_to
from flybridge.tools.connection import Connection, Reply
from flybridge.tools.guidance import guidance
from flybridge.tools.opening import Wire
from flybridge.tools.schema import schema_of
from flybridge.tools.tool import Tool

Context = ServerRequestContext[Any]
_CONCURRENT_CALLS = 256  # each waiting read_inbox holds a thread


def serve(store: Store, tools: Sequence[Tool], wire: Wire) -> None:
    """Until stdin closes. The board is not opened before the first call."""
    connection = Connection(store, tools)
    server = _Handlers(connection, tools).server()

    async def run() -> None:
        stdio = _Stdio(wire)
        async with stdio_server(stdio, stdio) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    gc.freeze()  # the SDK's many classes need not be looked at again by every collection
    try:
        with BackgroundUpkeep(store):
            anyio.run(run)
        with suppress(FlybridgeError):
            triggers.run_due(store)  # for the last calls: there may be no other process to do it
    finally:
        connection.close()


class _Stdio(anyio.AsyncFile[str]):
    """The SDK would hand each read, write and flush to a thread, which takes longer than most tools do."""

    def __init__(self, wire: Wire) -> None:
        self._wire, self._lines, loop = wire, asyncio.Queue[bytes](), asyncio.get_running_loop()
        wire.hand_over(lambda line: loop.call_soon_threadsafe(self._lines.put_nowait, line))

    async def readline(self) -> str:
        return (await self._lines.get()).decode(errors="replace")

    async def write(self, text: Any) -> int:
        self._wire.write(text)
        return len(text)

    async def flush(self) -> None:
        """A write has done that."""


def describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.only_reads and not tool.logs,
        destructive_hint=tool.replaces or tool.permission == "destructive",
        open_world_hint=tool.runs_checks,
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=schema_of(tool.arguments), annotations=hints
    )


class _Handlers:
    def __init__(self, connection: Connection, tools: Sequence[Tool]) -> None:
        self._connection = connection
        self._store = connection.store
        self._tools = tools
        self._threads = anyio.CapacityLimiter(_CONCURRENT_CALLS)

    def server(self) -> Server[Any]:
        return Server(
            "flybridge",
            version=version("flybridge"),
            instructions=keeping_to([tool.name for tool in self._tools], guidance(self._store, "instructions")),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
        )

    async def _list_tools(self, _: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[describe(tool) for tool in self._tools])

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        cancelled, steps = threading.Event(), count(1)

        def progress(message: str) -> None:
            if cancelled.is_set():
                raise ConflictError("The call was cancelled.")
            anyio.from_thread.run(context.session.report_progress, next(steps), None, message)

        def call() -> Reply:
            with Waiter(progress, cancelled).waiting():
                return self._connection.call(params.name, params.arguments or {}, context.meta, progress, cancelled)

        try:
            reply = await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._threads)
        finally:
            cancelled.set()
        blocks = [types.TextContent(type="text", text=text) for text in reply.blocks]
        return types.CallToolResult(content=[*blocks], is_error=reply.is_error)

    async def _list_resources(self, _: Context, __: object) -> types.ListResourcesResult:
        description = "Task counts, open workflows and agents"
        board = types.Resource(name="board", uri=resources.BOARD, description=description, mime_type="application/json")
        return types.ListResourcesResult(resources=[board])

    async def _list_templates(self, _: Context, __: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(
            resource_templates=[
                types.ResourceTemplate(name=name, uri_template=uri, mime_type=mime_type, description=description)
                for name, (uri, mime_type, description) in resources.TEMPLATES.items()
            ]
        )

    async def _read_resource(self, _: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        try:
            text, mime_type = await anyio.to_thread.run_sync(resources.read, self._store, str(params.uri))
        except FlybridgeError as refusal:
            raise MCPError(types.INVALID_PARAMS, str(refusal)) from refusal
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type=mime_type, text=text)]
        )

    async def _list_prompts(self, _: Context, __: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(
            prompts=[types.Prompt(name=name, description=text) for name, text in resources.PROMPTS.items()]
        )

    async def _get_prompt(self, _: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name not in resources.PROMPTS:
            raise MCPError(types.INVALID_PARAMS, f"The prompts are {', '.join(resources.PROMPTS)}.")
        content = types.TextContent(type="text", text=guidance(self._store, params.name))
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])
