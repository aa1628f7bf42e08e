"""Tool schemas and token counts in each provider's shape."""

from collections.abc import Sequence
from typing import Any

from assay.models.conversation import ToolSpec, Usage
from assay.models.references import without_references

Json = dict[str, Any]


def anthropic_tools(tools: Sequence[ToolSpec]) -> list[Json]:
    return [_described(tool, "input_schema") for tool in tools]


def openai_tools(tools: Sequence[ToolSpec]) -> list[Json]:
    return [{"type": "function", "function": _described(tool, "parameters")} for tool in tools]


def openai_usage(usage: Json, sent: str, received: str) -> Usage:
    """OpenAI's two APIs differ only in what they call the tokens `sent` and `received`."""
    cache = usage.get(f"{sent}_details") or {}
    cached, written = cache.get("cached_tokens"), cache.get("cache_write_tokens")
    counts = usage.get(sent), usage.get(received), cached, written
    return Usage(*(int(count or 0) for count in counts))


def action_format(tools: Sequence[ToolSpec]) -> Json:
    """The named schema of a reply that is one call, written as JSON."""
    actions = [
        {
            "type": "object",
            "properties": {"name": {"enum": [tool.name]}, "arguments": _parameters(tool)},
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }
        for tool in tools
    ]
    return {"name": "action", "schema": {"anyOf": actions}}


def _described(tool: ToolSpec, schema_key: str) -> Json:
    return {"name": tool.name, "description": tool.description, schema_key: _parameters(tool)}


def _parameters(tool: ToolSpec) -> Json:
    return {"type": "object", "properties": {}, **without_references(tool.schema)}
