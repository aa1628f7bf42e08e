"""Assay's tools, in MCP's wire types."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from mcp import types
from mcp.server import Server
from mcp.server.context import ServerRequestContext
from mcp.server.stdio import stdio_server

from assay.core.errors import AssayError
from assay.engine.engine import Engine
from assay.engine.running.request import TaskRequest
from assay.engine.tool_session import ToolSession, instructions
from assay.system.background import BackgroundTasks, cancel_once, on_signal_to_end
from assay.version import __version__

_PROGRESS_SECONDS = 2


class Tools:
    def __init__(self, root: Path, request: TaskRequest) -> None:
        self._engine = Engine(lambda event: None)
        self._session = ToolSession(self._engine, root, request)
        self._calls = BackgroundTasks()
        self._closing = False
        self._server = Server(
            "assay",
            title="Assay",
            version=__version__,
            instructions=instructions(request),
            on_list_tools=self._list,
            on_call_tool=self._call,
        )

    async def serve(self) -> int:
        """Serve until the client closes stdin or a signal comes. Returns the exit status."""
        over = asyncio.Event()
        on_signal_to_end(over.set)
        serving = asyncio.create_task(self._listen())
        serving.add_done_callback(lambda _: over.set())
        await over.wait()
        self._closing = True
        await self._calls.stop()
        await self._engine.close()
        if error := serving.done() and serving.exception():
            logging.getLogger(__name__).error("The connection failed: %r", error)
        return 1 if error else 0

    async def _listen(self) -> None:
        # Meanwhile the SDK keeps all other output off stdout.
        async with stdio_server() as (incoming, outgoing):
            await self._server.run(incoming, outgoing, self._server.create_initialization_options())

    async def _list(self, *_: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=dict(tool.schema),
                # Even a deletion is only a hunk in the draft.
                annotations=types.ToolAnnotations(read_only_hint=looks, destructive_hint=False),
            )
            for tool, looks in await self._session.tools()
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(
        self, context: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if self._closing:
            return _result("Assay is shutting down. Start it again.", is_error=True)
        # The SDK cancels a handler again at every await, which would cut short the work of ending
        # a check's processes. In a task of its own, the call is cancelled once.
        call = self._calls.start(self._session.call(params.name, params.arguments))
        try:
            # Checks can take minutes, and a client may give up on a call that stays silent.
            steps = count(1)
            while not (await asyncio.wait([call], timeout=_PROGRESS_SECONDS))[0]:
                activity = self._session.handle.state.activity
                await context.session.report_progress(next(steps), message=activity or None)
            return _result(**vars(call.result()))
        except AssayError as error:
            return _result(str(error), is_error=True)
        finally:
            cancel_once(call)


def _result(
    text: str,
    is_error: bool,
    task: str | None = None,
    outcome: str | None = None,
    images: Sequence[str] = (),
) -> types.CallToolResult:
    # JSON in UTF-8 cannot carry the lone surrogate that stands for a byte of an odd file name.
    text = text.encode("utf-8", "replace").decode()
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text), *map(_image, images)],
        # Some clients show their model only the structured part, so that has the text too.
        structured_content={"task": task, "outcome": outcome, "text": text},
        is_error=is_error,
    )


def _image(url: str) -> types.ImageContent:
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return types.ImageContent(data=data, mime_type=media_type)
