"""The tools of the user's MCP servers, as tools of a task."""

import asyncio
import json
import logging
import re
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, Any, TextIO, cast

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from assay.agent import prompts
from assay.agent.external.processes import marked, stderr_tail
from assay.agent.tool import Effect, Tool, ToolOutcome
from assay.agent.tools.command import require_approval
from assay.agent.workbench import Workbench
from assay.config.settings import McpServer
from assay.core.text import one_line
from assay.models.conversation import ToolSpec
from assay.sandbox.process import to_the_end
from assay.system.background import BackgroundTasks

_START_SECONDS = 30
_MAX_NAME = 64
_MAX_DESCRIPTION = 2000
_MAY_CALL = "Call this MCP tool? It runs outside the isolation."

# The SDK logs a traceback for what is reported here in one line.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class _McpTool(Tool):
    """A tool of an MCP server, with that server's schema."""

    schema: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def offer(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.schema)

    def parse(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Pass the arguments on unchecked, since the server validates them."""
        return dict(arguments)


@asynccontextmanager
async def connected(bench: Workbench) -> AsyncIterator[None]:
    """Connect the user's MCP servers, and give the workbench their tools for a `with` block."""
    links, servers = BackgroundTasks(), bench.settings.mcp_servers
    ready: dict[str, asyncio.Future[list[Tool]]] = {name: asyncio.Future() for name in servers}
    bench.task.doing(f"Starting the MCP servers: {', '.join(servers)}")
    try:
        for name, server in servers.items():
            links.start(_keep(bench, name, server, ready[name]))
        await asyncio.wait(ready.values())
        bench.mcp_tools = {tool.name: tool for each in ready.values() for tool in each.result()}
        yield
    finally:
        bench.mcp_tools = {}
        await to_the_end(links.stop())


async def _keep(
    bench: Workbench, name: str, server: McpServer, ready: asyncio.Future[list[Tool]]
) -> None:
    """One server's connection, in a task of its own so that its failure ends no other."""
    with tempfile.TemporaryFile("a+") as stderr:
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(min(server.timeout, _START_SECONDS)):
                    client = await _connect(bench, server, stderr, stack)
                    listed = [tool async for tool in _listed(client)]
                ready.set_result([_tool(name, server, client, tool) for tool in listed])
                await asyncio.Future()
        except Exception as error:
            _warn(
                bench, name, f"{_cause(error)}. The task goes on without it.{stderr_tail(stderr)}"
            )
        finally:
            if not ready.done():
                ready.set_result([])


async def _connect(
    bench: Workbench, server: McpServer, stderr: IO[str], stack: AsyncExitStack
) -> Client:
    if server.url:
        http = httpx2.AsyncClient(headers=dict(server.headers), timeout=None)
        await stack.enter_async_context(http)
        transport = streamable_http_client(
            server.url, http_client=http, keep_open_on_network_error=True
        )
    else:
        program, *arguments = server.command
        env = {**server.env, **await stack.enter_async_context(marked())}
        root = bench.task.live.workspace.root
        launch = StdioServerParameters(command=program, args=arguments, env=env, cwd=root)
        transport = stdio_client(launch, cast(TextIO, stderr))
    return await stack.enter_async_context(Client(transport))


async def _listed(client: Client) -> AsyncIterator[types.Tool]:
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            yield tool
        if not (cursor := page.next_cursor):
            return


def _tool(server_name: str, server: McpServer, client: Client, tool: types.Tool) -> Tool:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server_name}__{tool.name}")[:_MAX_NAME]
    allow = f"mcp_servers.{server_name}.allow"
    unasked = f"{name} was not called, with nobody to ask. Add it to `{allow}`."

    async def run(bench: Workbench, /, **given: object) -> ToolOutcome:
        if not {tool.name, name}.intersection(server.allow):
            call = f"{name} {json.dumps(given, ensure_ascii=False)}"
            await require_approval(bench, _MAY_CALL, call, on_draft=False, if_nobody=unasked)
        try:
            async with asyncio.timeout(server.timeout):
                result = await client.call_tool(tool.name, given)
        except Exception as error:
            _warn(bench, server_name, f"{_cause(error)}, in a call of {one_line(tool.name)}.")
            return ToolOutcome(f"The call failed.\n{_data(bench, _cause(error))}", is_error=True)
        text = "\n".join(map(_text, result.content)) or json.dumps(result.structured_content)
        return ToolOutcome(_data(bench, text), result.is_error)

    looks = tool.annotations is not None and tool.annotations.read_only_hint
    effect = Effect.LOOKS if looks else Effect.RUNS
    description = (tool.description or tool.name)[:_MAX_DESCRIPTION]
    schema = {"properties": {}, **tool.input_schema}
    return _McpTool(name, run, effect, name, description, schema=schema)


def _text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink(uri=uri):
            return str(uri)
    return f"[{block.type} left out]"


def _data(bench: Workbench, text: str) -> str:
    return prompts.data(bench.secrets.redact(text), bench.room)


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    late = isinstance(error, TimeoutError)
    return "it did not answer in time" if late else one_line(str(error) or repr(error), 200)


def _warn(bench: Workbench, name: str, what: str) -> None:
    bench.task.warn(bench.secrets.redact(f"The MCP server {name} failed: {what}"))
