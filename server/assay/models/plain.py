"""A conversation as plain text turns, for a model without native tools."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from assay.models.conversation import Message, Reply, Request, ToolResult, UserText
from assay.models.shapes import openai_tools


def without_tools(request: Request) -> Request:
    """The tools move into the system prompt, and calls and results into the turns' text."""
    if not request.tools:
        return request
    listing = "\n".join(_compact(tool["function"]) for tool in openai_tools(request.tools))
    sections = (request.system, request.json_actions, f"<tools>\n{listing}\n</tools>")
    return Request("\n\n".join(filter(None, sections)), (), tuple(_turns(request.messages)))


def _turns(messages: Sequence[Message]) -> Iterator[Message]:
    names: dict[str, str] = {}
    for message in messages:
        if isinstance(message, Reply) and message.calls:
            names = {call.id: call.name for call in message.calls}
            actions = [
                _compact({"name": c.name, "arguments": {**c.arguments}}) for c in message.calls
            ]
            text = "\n".join([message.text, *actions]).strip()
            yield replace(message, text=text, calls=(), wire={})
        elif isinstance(message, ToolResult):
            kind = "error" if message.is_error else "result"
            yield UserText(f"[{names.get(message.call_id, 'tool')} {kind}]\n{message.text}")
        else:
            yield message


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
