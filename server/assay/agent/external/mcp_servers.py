"""Connections to the user's MCP servers, and keeping a task's tools in step with theirs."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import IO, Any, TextIO, cast

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client

from assay.agent.external.mcp_schemas import UnusableSchemaError, portable_schema, readable_tools
from assay.agent.external.mcp_tools import Listed, cause, tools_for
from assay.agent.external.processes import marked, stderr_tail
from assay.agent.workbench import Workbench
from assay.config.settings import McpServer
from assay.core.text import one_line
from assay.sandbox.process import to_the_end
from assay.system.background import BackgroundTasks

_START_SECONDS = 30

# The SDK logs a traceback for what is reported here in one line.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


@asynccontextmanager
async def connected(bench: Workbench) -> AsyncIterator[None]:
    """Connect the user's MCP servers, and give the workbench their tools for a `with` block."""

    def publish() -> None:
        bench.mcp_tools = tools_for([tool for link in links for tool in link.tools])

    running, servers = BackgroundTasks(), bench.settings.mcp_servers
    links = [_Link(bench, name, server, publish) for name, server in servers.items()]
    bench.task.doing(f"Starting the MCP servers: {', '.join(servers)}")
    try:
        for link in links:
            running.start(link.keep())
        for link in links:
            await link.ready.wait()
        yield
    finally:
        await to_the_end(running.stop())
        bench.mcp_tools = {}


class _Link:
    """One server's connection, and the tools that it lists now."""

    _client: Client

    def __init__(
        self, bench: Workbench, name: str, server: McpServer, on_listed: Callable[[], None]
    ) -> None:
        self.tools: list[Listed] = []
        self.ready = asyncio.Event()
        self._bench, self._name, self._server, self._on_listed = bench, name, server, on_listed
        self._changed, self._listing = asyncio.Event(), asyncio.Lock()
        self._seconds = min(server.timeout, _START_SECONDS)
        self._raw: list[types.Tool] = []

    async def keep(self) -> None:
        """Run this in a task of its own, so that its failure ends no other server's."""
        with tempfile.TemporaryFile("a+") as stderr:
            try:
                async with AsyncExitStack() as stack:
                    async with asyncio.timeout(self._seconds):
                        transport = await _transport(self._bench, self._server, stderr, stack)
                        client = Client(
                            transport, message_handler=self._hear, middleware=[self._mend_listing]
                        )
                        self._client = await stack.enter_async_context(client)
                        await self._list()
                    self.ready.set()
                    subscription = BackgroundTasks()
                    stack.push_async_callback(subscription.stop)
                    subscription.start(self._subscribe())
                    while await self._changed.wait():
                        await self._list_again()
            except Exception as error:
                self._warn(
                    f"failed: {cause(error)}. The task goes on without it.{stderr_tail(stderr)}"
                )
            finally:
                self.ready.set()

    async def _call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            async with asyncio.timeout(self._server.timeout):
                result = await self._client.call_tool(tool, arguments)
        except Exception as error:
            self._warn(f"failed: {cause(error)}, in a call of {one_line(tool)}.")
            raise
        # The notice of a change may come after the result, too late for the model's next turn.
        if self._may_change or self._changed.is_set() or self._listing.locked():
            await self._list_again()
        return result

    @property
    def _may_change(self) -> bool:
        tools = self._client.server_capabilities.tools
        return bool(tools and tools.list_changed)

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed.set()

    async def _subscribe(self) -> None:
        """Newer servers announce a change only to a subscriber. Older ones refuse this."""
        if self._may_change:
            with suppress(Exception):
                async with self._client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._changed.set()

    async def _list_again(self) -> None:
        """If that fails, the tools stay as they were."""
        with suppress(Exception):
            async with self._listing, asyncio.timeout(self._seconds):
                await self._list()

    async def _list(self) -> None:
        self._changed.clear()
        page = await self._client.list_tools()
        raw = [*page.tools]
        while page.next_cursor:
            page = await self._client.list_tools(cursor=page.next_cursor)
            raw += page.tools
        if raw == self._raw:
            return
        tools = []
        for tool in raw:
            try:
                schema = await asyncio.to_thread(portable_schema, tool.input_schema)
            except UnusableSchemaError as error:
                self._left_out(tool.name, str(error))
            else:
                tools.append(Listed(self._name, self._server, tool, schema, self._call))
        self._raw, self.tools = raw, tools
        self._on_listed()

    async def _mend_listing(self, message: Any, send: Any) -> Any:
        """The SDK refuses a whole list of tools for a fault in one of them."""
        result = await send(message)
        if message.method == "tools/list":
            return {**result, "tools": [*readable_tools(result["tools"], self._left_out)]}
        return result

    def _left_out(self, tool: str, why: str) -> None:
        self._warn(f"has a tool that is left out, {one_line(tool)}: {why}.")

    def _warn(self, what: str) -> None:
        self._bench.task.warn(self._bench.secrets.redact(f"The MCP server {self._name} {what}"))


async def _transport(
    bench: Workbench, server: McpServer, stderr: IO[str], stack: AsyncExitStack
) -> Transport:
    if server.url:
        http = httpx2.AsyncClient(headers=dict(server.headers), timeout=None)
        await stack.enter_async_context(http)
        return streamable_http_client(server.url, http_client=http, keep_open_on_network_error=True)
    program, *arguments = server.command
    env = {**server.env, **await stack.enter_async_context(marked())}
    root = bench.task.live.workspace.root
    launch = StdioServerParameters(command=program, args=arguments, env=env, cwd=root)
    return stdio_client(launch, cast(TextIO, stderr))
