"""The tools that MCP servers list, as tools of a task: their names, approval and results."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mcp import types

from assay.agent import prompts
from assay.agent.tool import Effect, Tool, ToolOutcome
from assay.agent.tools.command import require_approval
from assay.agent.workbench import Workbench
from assay.config.settings import McpServer
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.models.conversation import ToolSpec
from assay.models.images import Image, image_from_base64

_MAX_NAME = 64
_MAX_DESCRIPTION = 2000
_MAX_IMAGES = 5
_MAY_CALL = "Call this MCP tool? It runs outside the isolation."


class Listed(NamedTuple):
    """A tool as its server lists it."""

    server_name: str
    server: McpServer
    tool: types.Tool
    schema: Mapping[str, Any]
    call: Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]]

    @property
    def full_name(self) -> str:
        return f"{self.server_name}__{self.tool.name}"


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


def tools_for(listed: Sequence[Listed]) -> dict[str, Tool]:
    """Each tool under a name of its own that every provider accepts."""
    names = [re.sub(r"[^A-Za-z0-9_-]", "_", each.full_name)[:_MAX_NAME] for each in listed]
    uses, exact_uses = Counter(names), Counter(each.full_name for each in listed)
    tools = {}
    for name, each in zip(names, listed, strict=True):
        if uses[name] > 1 and (name != each.full_name or exact_uses[name] > 1):
            tag = hashlib.sha256(json.dumps([each.server_name, each.tool.name]).encode())
            name = f"{name[: _MAX_NAME - 7]}_{tag.hexdigest()[:6]}"
        tools[name] = _tool(name, each)
    return tools


def cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return cause(error.exceptions[0])
    late = isinstance(error, TimeoutError)
    return "it did not answer in time" if late else one_line(str(error) or repr(error), 200)


def _tool(name: str, listed: Listed) -> Tool:
    tool, allow = listed.tool, f"mcp_servers.{listed.server_name}.allow"
    unasked = f"{name} was not called, with nobody to ask. Add it to `{allow}`."

    async def run(bench: Workbench, /, **given: object) -> ToolOutcome:
        if not {tool.name, name}.intersection(listed.server.allow):
            call = f"{name} {json.dumps(given, ensure_ascii=False)}"
            await require_approval(bench, _MAY_CALL, call, on_draft=False, if_nobody=unasked)
        try:
            result = await listed.call(tool.name, given)
        except Exception as error:
            return ToolOutcome(f"The call failed.\n{_data(bench, cause(error))}", is_error=True)
        text, images = _content(result)
        return ToolOutcome(_data(bench, text), result.is_error, images=images)

    looks = tool.annotations is not None and tool.annotations.read_only_hint
    effect = Effect.LOOKS if looks else Effect.RUNS
    description = (tool.description or tool.name)[:_MAX_DESCRIPTION]
    if name != listed.full_name:
        description += f" (Its server calls it {tool.name}.)"
    return _McpTool(name, run, effect, name, description, schema=listed.schema)


def _content(result: types.CallToolResult) -> tuple[str, tuple[Image, ...]]:
    texts: list[str] = []
    images: list[Image] = []
    for block in result.content:
        part = block.resource if isinstance(block, types.EmbeddedResource) else block
        match part:
            case types.TextContent(text=text) | types.TextResourceContents(text=text):
                texts.append(text)
            case types.ResourceLink(uri=uri):
                texts.append(str(uri))
            case types.ImageContent(data=data) | types.BlobResourceContents(blob=data) if (
                len(images) < _MAX_IMAGES
            ):
                try:
                    images.append(image_from_base64(f"the {block.type}", data))
                    texts.append(f"[Image {len(images)}]")
                except AssayError as error:
                    texts.append(f"[Left out, because {error}]")
            case _:
                texts.append(f"[{block.type} left out]")
    if (structured := result.structured_content) is not None and not _repeats(structured, texts):
        texts.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(texts), tuple(images)


def _repeats(structured: object, texts: Sequence[str]) -> bool:
    """Whether the text is the structured result already, as many servers write both."""
    for text in texts:
        with suppress(ValueError, RecursionError):
            if structured == {"result": text} or structured == json.loads(text):
                return True
    return False


def _data(bench: Workbench, text: str) -> str:
    return prompts.data(bench.secrets.redact(text), bench.room)
