"""The MCP server on stdio. The only module that imports the SDK."""

import asyncio
import gc
import json
import logging
import threading
from collections.abc import AsyncIterable, Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import anyio
import anyio.from_thread
import anyio.to_thread
from anyio.streams.memory import MemoryObjectSendStream
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.message import ServerMessageMetadata, SessionMessage

from flybridge.model.errors import ConflictError, FlybridgeError
from flybridge.store import error_log
from flybridge.store.locks.lock import Waiter
from flybridge.store.store import Store
from flybridge.tools import resources
from flybridge.tools.catalog import keeping_to
from flybridge.tools.connection import Connection, Reply
from flybridge.tools.guidance import guidance
from flybridge.tools.opening import Wire
from flybridge.tools.schema import schema_of
from flybridge.tools.tool import Tool
from flybridge.upkeep import triggers
from flybridge.upkeep.background import BackgroundUpkeep

Context = ServerRequestContext[Any]
Incoming = SessionMessage | Exception
_CONCURRENT_CALLS = 256  # each waiting read_inbox holds a thread
_LAST_CALLS_SECONDS = 10  # after stdin has closed. A check that takes longer is ended, since nobody waits for it


def serve(store: Store, tools: Sequence[Tool], wire: Wire) -> None:
    """Serve until stdin has closed and every request is answered. The board is not opened before the first call."""
    error_log.record_uncaught(store.folder.path, "server")
    logging.getLogger("mcp").addHandler(_SdkErrors(store.folder.path))
    connection = Connection(store, tools)
    handlers = _Handlers(connection, tools)
    server = handlers.server()

    async def run() -> None:
        requests = _OpenRequests()
        stdio = _Stdio(wire, requests.note_line)
        to_sdk, relayed = anyio.create_memory_object_stream[Incoming]()
        async with stdio_server(stdio, stdio) as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(requests.relay, incoming, to_sdk, handlers.end_waits)
            await server.run(relayed, outgoing, server.create_initialization_options())

    gc.freeze()  # the SDK's many classes need not be looked at again by every collection
    try:
        with BackgroundUpkeep(store):
            anyio.run(run)
        with suppress(FlybridgeError):
            triggers.run_due(store)  # run the last calls' triggers now, since there may be no other process to do it
    finally:
        connection.close()


class _SdkErrors(logging.Handler):
    """Puts an exception that the SDK has caught, such as one from a resource's handler, into the board's error log."""

    def __init__(self, board: Path) -> None:
        super().__init__(logging.ERROR)
        self._board = board

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            error_log.record(self._board, "server", error)


class _OpenRequests:
    """Delays the end of stdin until all requests are answered, since the SDK drops open requests when stdin ends."""

    def __init__(self) -> None:
        self._ids: list[object] = []
        self._one_closed = asyncio.Event()

    async def relay(
        self, incoming: AsyncIterable[Incoming], to_sdk: MemoryObjectSendStream[Incoming], at_end: Callable[[], None]
    ) -> None:
        async with to_sdk:
            async for item in incoming:
                if isinstance(item, SessionMessage) and isinstance(item.message, types.JSONRPCRequest):
                    self._ids.append(item.message.id)
                    cancelled = partial(self._note_cancelled, item.message.id)
                    item.metadata = ServerMessageMetadata(on_request_unanswered=cancelled)
                await to_sdk.send(item)
            at_end()
            with anyio.move_on_after(_LAST_CALLS_SECONDS):
                while self._ids:
                    self._one_closed.clear()
                    await self._one_closed.wait()

    def note_line(self, line: str) -> None:
        """Mark a request as answered, if this line from the SDK is the answer to one."""
        message = json.loads(line)
        if "method" not in message:
            self._close(message.get("id"))

    async def _note_cancelled(self, request_id: object) -> None:
        self._close(request_id)

    def _close(self, request_id: object) -> None:
        if request_id in self._ids:
            self._ids.remove(request_id)
            self._one_closed.set()


class _Stdio(anyio.AsyncFile[str]):
    """The SDK's stdin and stdout, without a thread for each read, write and flush, which costs more than most tools."""

    def __init__(self, wire: Wire, written: Callable[[str], None]) -> None:
        self._written = written
        self._wire, self._lines, loop = wire, asyncio.Queue[bytes](), asyncio.get_running_loop()
        wire.hand_over(lambda line: loop.call_soon_threadsafe(self._lines.put_nowait, line))

    async def readline(self) -> str:
        return (await self._lines.get()).decode(errors="replace")

    async def write(self, text: Any) -> int:
        self._wire.write(text)
        self._written(text)
        return len(text)

    async def flush(self) -> None:
        """Do nothing, because `write` flushes each line."""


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
        self._stdin_is_closed = False
        self._hurries: set[threading.Event] = set()  # one for each running call, set to make it stop waiting

    def end_waits(self) -> None:
        """Make all calls stop waiting and stop delivering mail. Stdin has closed, so their replies may go unread."""
        self._stdin_is_closed = True
        for hurry in self._hurries:
            hurry.set()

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
        cancelled, hurry, steps = threading.Event(), threading.Event(), count(1)
        self._hurries.add(hurry)
        if self._stdin_is_closed:
            hurry.set()

        def progress(message: str) -> None:
            if cancelled.is_set():
                raise ConflictError("The call was cancelled.")
            anyio.from_thread.run(context.session.report_progress, next(steps), None, message)

        def call() -> Reply:
            with Waiter(progress, cancelled).waiting():
                return self._connection.call(params.name, params.arguments or {}, context.meta, progress, hurry)

        try:
            reply = await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._threads)
        finally:
            cancelled.set()
            hurry.set()
            self._hurries.remove(hurry)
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
