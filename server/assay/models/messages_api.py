"""Claude, or anything else that serves Anthropic's Messages API."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from assay.models.calls import portable_id, read_call, with_calls
from assay.models.conversation import (
    ContextFullError,
    Message,
    Reply,
    Request,
    ToolCall,
    ToolMessage,
    ToolSpec,
    Usage,
    WordKind,
    never_empty,
)
from assay.models.failures import RejectedError
from assay.models.images import Image
from assay.models.remote import RemoteModel
from assay.models.shapes import Json, anthropic_tools
from assay.models.stops import stop_for

_WIRE = "anthropic"
_GROWING = ("text", "thinking", "signature", "partial_json")


class MessagesModel(RemoteModel):
    path = "/v1/messages"
    usual_window = 200_000
    usual_reply_tokens = 32_000
    reads_printed_calls = False
    optional = (
        ("eager_input_streaming", r"eager_input_streaming"),
        ("cache_control", r"cache_control"),
        ("cache marks", r"cache_control"),
        ("output_config", r"output_config|effort"),
        ("thinking", r"(?i)adaptive|thinking(?!.{0,40}block)"),
    )
    _reply_limit: int | None = None

    def _body(self, request: Request, actions: Sequence[ToolSpec]) -> Json:
        effort = self._settings.effort
        messages = _turns(request.messages)
        cached = {"cache_control": {"type": "ephemeral"}} if self._may_send("cache marks") else {}
        if "cache_control" in self._dropped:
            # An endpoint without automatic caching may still cache up to a marked block.
            messages[-1]["content"][-1] |= cached
        eager = self._wanted(eager_input_streaming=True)  # Or a long call looks like a stall.
        return self._wanted(
            max_tokens=self._reply_limit or self._reply_tokens(),
            messages=messages,
            # Its own breakpoint lets the next task and a compacted conversation reuse it.
            system=[{"type": "text", "text": request.system, **cached}] if request.system else None,
            tools=[{**tool, **eager} for tool in anthropic_tools(request.tools)] or None,
            thinking={"type": "adaptive", "display": "summarized"},
            output_config=effort and {"effort": effort},
            **cached,
        )

    def _words(self, event: Json) -> Iterator[tuple[WordKind, str]]:
        if event["type"] == "content_block_delta":
            yield "thinking", event["delta"].get("thinking") or ""
            yield "text", event["delta"].get("text") or ""

    def _read(self, events: Sequence[Json], request: Request) -> Reply:
        """Build the reply. The SDK's accumulator would silently complete a truncated call."""
        reason, usage = _ending(events)
        if reason == "model_context_window_exceeded":
            raise ContextFullError("The reply ran into the end of the model's context window.")
        stop = stop_for(reason)
        blocks = _blocks(events)
        reply = Reply(
            text="\n".join(block["text"] for block in blocks if block.get("text")),
            stop=stop,
            stop_reason=str(reason),
            reasoning="\n".join(block["thinking"] for block in blocks if block.get("thinking")),
            usage=usage,
            wire={_WIRE: list(_kept(blocks))},
        )
        calls = [
            read_call(use["id"], use["name"], use.get("partial_json") or use.get("input"))
            if reason == "tool_use" and use.get("closed")
            else None
            for use in blocks
            if use["type"] == "tool_use"
        ]
        return with_calls(reply, calls)

    def _drop_parameter(self, rejection: RejectedError, request: Request) -> str | None:
        limit = re.search(r"max_tokens: \d+ > (\d+)", rejection.message)
        if limit and self._reply_limit is None and int(limit[1]):
            self._reply_limit = int(limit[1])
            return f"replies of over {limit[1]} tokens"
        return super()._drop_parameter(rejection, request)


def _turns(messages: Sequence[Message]) -> list[Json]:
    runs = groupby(messages, lambda message: "assistant" if isinstance(message, Reply) else "user")
    return [{"role": role, "content": [b for m in run for b in _content(m)]} for role, run in runs]


def _content(message: Message) -> list[Json]:
    if isinstance(message, ToolMessage):
        result: Json = {"type": "tool_result", "tool_use_id": portable_id(message.call_id)}
        result["content"] = never_empty(message.text)
        if message.images:
            result["content"] = [_text_block(message.text), *map(_image_block, message.images)]
        return [result | {"is_error": True} if message.is_error else result]
    if not isinstance(message, Reply):
        return [*map(_image_block, message.images), _text_block(message.text)]
    calls = {call.id: call for call in message.calls}
    prose = [_text_block(message.text)] if message.text.strip() else []
    blocks = []
    for block in message.wire.get(_WIRE) or prose:
        if block["type"] != "tool_use":
            blocks.append(block)
        elif block["id"] in calls:
            blocks.append(_use_block(calls.pop(block["id"])))
    blocks += map(_use_block, calls.values())
    return blocks if blocks and not _is_signed(blocks[-1]) else [*blocks, _text_block("")]


def _text_block(text: str) -> Json:
    return {"type": "text", "text": never_empty(text)}


def _image_block(image: Image) -> Json:
    source = {"type": "base64", "media_type": image.media_type, "data": image.base64}
    return {"type": "image", "source": source}


def _use_block(call: ToolCall) -> Json:
    use = {"type": "tool_use", "id": portable_id(call.id), "name": call.name}
    return {**use, "input": dict(call.arguments)}


def _is_signed(block: Json) -> bool:
    return bool(block.get("signature") or block.get("data"))


def _ending(events: Iterable[Json]) -> tuple[str | None, Usage]:
    reason, counts = None, {}
    for event in events:
        if event["type"] == "message_delta":
            reason = event["delta"].get("stop_reason") or reason
        usage = event.get("message", event).get("usage") or {}
        counts.update({key: count for key, count in usage.items() if isinstance(count, int)})
    read = counts.get("cache_read_input_tokens", 0)
    written = counts.get("cache_creation_input_tokens", 0)
    total = counts.get("input_tokens", 0) + read + written
    return reason, Usage(total, counts.get("output_tokens", 0), read, written)


def _blocks(events: Iterable[Json]) -> list[Json]:
    blocks: dict[int, Json] = {}
    pieces: dict[tuple[int, str], list[str]] = {}
    for event in events:
        if event["type"] == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif event["type"] == "content_block_stop":
            blocks[event["index"]]["closed"] = True
        elif event["type"] == "content_block_delta":
            for key in _GROWING:
                if piece := event["delta"].get(key):
                    pieces.setdefault((event["index"], key), []).append(piece)
    for (index, key), parts in pieces.items():
        blocks[index][key] = (blocks[index].get(key) or "") + "".join(parts)
    return list(blocks.values())


def _kept(blocks: Iterable[Json]) -> Iterator[Json]:
    """What goes back in the history. A call is only marked, since `Reply.calls` holds it."""
    for block in blocks:
        if block["type"] == "tool_use":
            yield {"type": "tool_use", "id": block["id"]}
        elif block["type"] == "text" and block.get("text", "").strip():
            yield _text_block(block["text"])
        elif block["type"] in ("thinking", "redacted_thinking") and _is_signed(block):
            yield {key: value for key, value in block.items() if key != "closed"}
