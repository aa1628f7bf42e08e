"""OpenAI's Responses API. The whole history goes with each request, and nothing is stored there."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from assay.models.calls import portable_id, read_call, with_calls
from assay.models.conversation import (
    Message,
    Reply,
    Request,
    Stop,
    ToolCall,
    ToolMessage,
    ToolSpec,
    WordKind,
    images_in,
    never_empty,
)
from assay.models.remote import RemoteModel
from assay.models.shapes import Json, action_format, openai_tools, openai_usage
from assay.models.stops import stop_for

_WIRE = "responses"
_WORDS: dict[str, WordKind] = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_summary_text.delta": "thinking",
    "response.reasoning_text.delta": "thinking",
}


class ResponsesModel(RemoteModel):
    path = "/responses"
    optional = (
        ("max_output_tokens", r"max_output_tokens"),
        ("temperature", r"(?i)temperature"),
        ("summary", r"reasoning.summar"),
        ("effort", r"reasoning.effort"),
        ("reasoning", r"'reasoning'"),
        ("include", r"\binclude\b"),
        ("text", r"text\.format|json.schema"),
    )

    def _body(self, request: Request, actions: Sequence[ToolSpec]) -> Json:
        settings = self._settings
        # Left unsaid, `strict` makes every optional argument a required one.
        lax = {"strict": False}
        tools = [{"type": "function", **t["function"], **lax} for t in openai_tools(request.tools)]
        shape = {"format": {"type": "json_schema", **action_format(actions), **lax}}
        return self._wanted(
            store=False,
            instructions=request.system,
            input=[item for message in request.messages for item in _items(message)],
            tools=tools or None,
            max_output_tokens=settings.max_reply_tokens,
            temperature=settings.temperature,
            reasoning=self._wanted(summary="auto", effort=settings.effort) or None,
            include=["reasoning.encrypted_content"],
            text=shape if actions else None,
        )

    def _words(self, event: Json) -> Iterator[tuple[WordKind, str]]:
        if kind := _WORDS.get(event.get("type", "")):
            yield kind, event["delta"]

    def _read(self, events: Sequence[Json], request: Request) -> Reply:
        last: Json = next((e["response"] for e in reversed(events) if "response" in e), {})
        reason = (last.get("incomplete_details") or {}).get("reason") or last.get("status")
        stop = stop_for(reason)
        done = [e["item"] for e in events if e.get("type") == "response.output_item.done"]
        items = done or last.get("output") or []
        refusal = _said(items, "refusal", "refusal")
        reply = Reply(
            text=_said(items, "output_text") or refusal,
            stop=Stop.REFUSED if refusal else stop,
            stop_reason=str(reason),
            reasoning=_said(items, "summary_text") or _said(items, "reasoning_text"),
            usage=openai_usage(last.get("usage") or {}, "input_tokens", "output_tokens"),
        )
        reply = with_calls(reply, [_call(use) for use in items if use["type"] == "function_call"])
        if reply.stop is not Stop.DONE or not _can_go_back(items):
            return reply
        # A call's arguments are left out, since `Reply.calls` holds them.
        kept = [{key: item[key] for key in item if key != "arguments"} for item in items]
        return replace(reply, wire={_WIRE: kept})


def _items(message: Message) -> Iterator[Json]:
    text = never_empty(message.text)
    images = [
        {"type": "input_image", "image_url": image.url, "detail": "auto"}
        for image in images_in(message)
    ]
    content = [{"type": "input_text", "text": text}, *images] if images else text
    if isinstance(message, ToolMessage):
        call_id = portable_id(message.call_id)
        yield {"type": "function_call_output", "call_id": call_id, "output": content}
    elif isinstance(message, Reply):
        calls = {call.id: call for call in message.calls}
        prose = [{"role": "assistant", "content": text}] if message.text or not calls else []
        for item in message.wire.get(_WIRE, prose):
            if item.get("type") != "function_call":
                yield item
            elif item["call_id"] in calls:
                yield item | _call_item(calls.pop(item["call_id"]))
        yield from map(_call_item, calls.values())
    else:
        yield {"role": "user", "content": content}


def _call_item(call: ToolCall) -> Json:
    return {
        "type": "function_call",
        "call_id": portable_id(call.id),
        "name": call.name,
        "arguments": json.dumps(dict(call.arguments), ensure_ascii=False),
    }


def _call(item: Json) -> ToolCall | None:
    if item.get("status") == "incomplete":
        return None
    return read_call(item["call_id"], item["name"], item.get("arguments"))


def _said(items: Sequence[Json], kind: str, key: str = "text") -> str:
    parts = (p for item in items for name in ("summary", "content") for p in item.get(name) or ())
    return "\n".join(part[key] for part in parts if part["type"] == kind)


def _can_go_back(items: Sequence[Json]) -> bool:
    """The API refuses reasoning that leads to nothing, or that it would have to look up."""
    thoughts = [item for item in items if item["type"] == "reasoning"]
    is_whole = all(item.get("encrypted_content") or item.get("content") for item in thoughts)
    return bool(items) and items[-1]["type"] != "reasoning" and is_whole
