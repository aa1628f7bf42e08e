"""One task's tools as an MCP server, for the agent that works on it."""

import asyncio
import logging
import os
import secrets
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any, cast

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from assay.agent.external import bridge
from assay.agent.tool import ToolOutcome
from assay.core.limits import MAX_FILE_BYTES
from assay.models.conversation import ToolSpec
from assay.system.background import BackgroundTasks
from assay.system.temporary import temporary_folder
from assay.version import __version__

Call = Callable[[str, Mapping[str, Any]], Awaitable[ToolOutcome]]


@asynccontextmanager
async def serving(tools: Sequence[ToolSpec], call: Call) -> AsyncIterator[dict[str, Any]]:
    """Yields the server as ACP describes one: a command, since every agent speaks stdio."""
    server, token, links = _server(tools, call), secrets.token_hex(), BackgroundTasks()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        stream = cast(Any, _Text(reader, writer))
        try:
            if secrets.compare_digest((await reader.readline()).strip(), token.encode()):
                async with stdio_server(stream, stream) as (incoming, outgoing):
                    await server.run(incoming, outgoing, server.create_initialization_options())
        except Exception as error:
            logging.getLogger(__name__).info("The agent's link to its tools broke: %r", error)
        finally:
            writer.close()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        links.start(serve(reader, writer))

    listener = await asyncio.start_server(accept, "127.0.0.1", 0, limit=8 * MAX_FILE_BYTES)
    try:
        with closing(listener), temporary_folder() as folder:
            # Other users can reach the port and read a command line, and cannot read this file.
            address = Path(folder, "address")
            address.write_text(f"{listener.sockets[0].getsockname()[1]} {token}")  # noqa: ASYNC240
            arguments = ["-I", "-S", bridge.__file__, str(address)]
            # A virtualenv's link may lie in a project that is hidden from the agent.
            python = await asyncio.to_thread(os.path.realpath, sys.executable)
            yield {"name": "assay", "command": python, "args": arguments, "env": []}
    finally:
        await links.stop()


def _server(tools: Sequence[ToolSpec], call: Call) -> Server[Any]:
    # Assay asks the user itself, where that is due.
    hints = types.ToolAnnotations(destructive_hint=False, open_world_hint=False)
    listed = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=dict(tool.schema),
            annotations=hints,
        )
        for tool in tools
    ]

    async def on_list(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def on_call(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        done = await call(params.name, params.arguments or {})
        content: list[types.ContentBlock] = [types.TextContent(type="text", text=done.text)]
        for image in done.images:
            content.append(types.ImageContent(data=image.base64, mime_type=image.media_type))
        return types.CallToolResult(content=content, is_error=done.is_error)

    return Server("assay", version=__version__, on_list_tools=on_list, on_call_tool=on_call)


class _Text:
    """A socket as the file of lines that the SDK's stdio transport takes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer, self.flush = reader, writer, writer.drain

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())
