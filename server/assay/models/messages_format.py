"""Anthropic's Messages format: the history going out, and the event stream coming in."""

from collections.abc import Iterable, Iterator, Sequence

from assay.models.calls import portable_id, read_arguments
from assay.models.conversation import (
    ContextFullError,
    Message,
    Reply,
    Stop,
    ToolCall,
    ToolResult,
    Usage,
    never_empty,
)
from assay.models.failures import TransientError
from assay.models.shapes import Json

_WIRE = "anthropic"
_GROWING = ("text", "thinking", "signature", "partial_json")
_STOPS = {
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use"), Stop.DONE),
    "max_tokens": Stop.CUT_OFF,
    "refusal": Stop.REFUSED,
    "schema_enforcement_failed": Stop.UNREADABLE,
}


def write_messages(messages: Sequence[Message]) -> list[Json]:
    turns: list[Json] = []
    for message in messages:
        if isinstance(message, Reply):
            role, blocks = "assistant", _reply_blocks(message)
        elif isinstance(message, ToolResult):
            role, blocks = "user", [_result_block(message)]
        else:
            role, blocks = "user", [_text_block(message.text)]
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    return turns


def _signature(block: Json) -> str:
    return str(block.get("signature") or block.get("data") or "")


def _text_block(text: str) -> Json:
    return {"type": "text", "text": never_empty(text)}


def _result_block(result: ToolResult) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": portable_id(result.call_id)}
    block["content"] = never_empty(result.text)
    return {**block, "is_error": True} if result.is_error else block


def _reply_blocks(reply: Reply) -> list[Json]:
    uses = {
        call.id: {
            "type": "tool_use",
            "id": portable_id(call.id),
            "name": call.name,
            "input": dict(call.arguments),
        }
        for call in reply.calls
    }
    blocks = []
    for block in reply.wire.get(_WIRE) or ([_text_block(reply.text)] if reply.text.strip() else []):
        if block["type"] != "tool_use":
            blocks.append(block)
        elif block["id"] in uses:
            blocks.append(uses.pop(block["id"]))
    blocks += uses.values()
    if not blocks or _signature(blocks[-1]):
        blocks.append(_text_block(""))
    return blocks


def read_events(events: Sequence[Json]) -> Reply:
    """The SDK's own accumulator is not used, because it completes a cut-off call silently."""
    reason, usage = _ending(events)
    if reason == "model_context_window_exceeded":
        raise ContextFullError("The reply ran into the end of the model's context window.")
    if reason not in _STOPS:
        raise TransientError.ended(reason)
    blocks = _blocks(events)
    uses = [block for block in blocks if block["type"] == "tool_use"]
    calls = tuple(filter(None, map(_call, uses)))
    stop = _STOPS[reason]
    if stop is Stop.DONE and uses and (reason != "tool_use" or len(calls) < len(uses)):
        stop = Stop.UNREADABLE
    return Reply(
        text="\n".join(block["text"] for block in blocks if block.get("text")),
        calls=calls if stop is Stop.DONE else (),
        stop=stop,
        reasoning="\n".join(block["thinking"] for block in blocks if block.get("thinking")),
        usage=usage,
        wire={_WIRE: list(_kept(blocks))},
    )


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


def _call(block: Json) -> ToolCall | None:
    arguments = read_arguments(block.get("partial_json") or block.get("input"))
    if arguments is None or not block.get("closed"):
        return None
    return ToolCall(block["id"], block["name"], arguments)


def _kept(blocks: Iterable[Json]) -> Iterator[Json]:
    """What goes back in the history. A call is only marked, since `Reply.calls` holds it."""
    for block in blocks:
        if block["type"] == "tool_use":
            yield {"type": "tool_use", "id": block["id"]}
        elif block["type"] == "text" and block.get("text", "").strip():
            yield _text_block(block["text"])
        elif block["type"] in ("thinking", "redacted_thinking") and _signature(block):
            yield {key: value for key, value in block.items() if key != "closed"}
