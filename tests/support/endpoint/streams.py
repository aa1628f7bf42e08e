"""A scripted reply in each provider's wire format."""

import json
import uuid
from dataclasses import dataclass

from tests.support.endpoint.rules import sign
from tests.support.endpoint.turns import Broken, Call, Say

UNENDED = ("overload", "stall", "cut", "early_end")
"""The faults after which no stop reason is sent."""


@dataclass(frozen=True)
class Part:
    text: str
    """Prose, or the JSON of a call's arguments."""
    tool: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class Answer:
    parts: list
    fault: str | None
    thinking: str
    input_tokens: int
    cached_tokens: int

    @property
    def output_tokens(self):
        return 1 + sum(len(part.text) for part in self.parts) // 4

    def stop(self, *, calls, plain, max_tokens, refusal):
        usual = calls if any(part.tool for part in self.parts) else plain
        return {"max_tokens": max_tokens, "refusal": refusal}.get(self.fault, usual)


def compose(turn, request, cached_tokens, sees_tools):
    fault, turn = (turn.how, turn.turn) if isinstance(turn, Broken) else (None, turn)
    scripted = turn if isinstance(turn, list | tuple) else [turn]
    parts = [_part(item, request, sees_tools) for item in scripted]
    if fault and parts:
        last = parts.pop()
        parts.append(Part(last.text[: len(last.text) * 2 // 3], last.tool, last.id))
    shown = request.body.get("thinking", {}).get("display") == "summarized"
    shown = shown or "summary" in request.body.get("reasoning", {})
    thinking = f"Thinking about message {len(request.messages)}." if shown else ""
    return Answer(parts, fault, thinking, request.tokens, cached_tokens)


def _part(item, request, sees_tools):
    if isinstance(item, Say):
        return Part(item.text)
    if not isinstance(item, Call):
        raise TypeError(f"{item!r} is not a turn")
    if not request.body.get("tools"):
        return Part(json.dumps({"name": item.name, "arguments": item.arguments}))
    if not sees_tools:
        return Part("I have no tools.")
    text = json.dumps(item.arguments) if item.arguments or request.provider != "anthropic" else ""
    return Part(text, item.name, f"toolu_{uuid.uuid4().hex[:20]}")


def fragments(text):
    step = max(1, -(-len(text) // 3))
    return [text[start : start + step] for start in range(0, len(text), step)]


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _block(index, start, deltas):
    yield event("content_block_start", index=index, content_block=start)
    for delta in deltas:
        yield event("content_block_delta", index=index, delta=delta)


def messages_stream(answer, model):
    usage = {
        "input_tokens": answer.input_tokens - answer.cached_tokens,
        "cache_read_input_tokens": answer.cached_tokens,
        "cache_creation_input_tokens": 0,
        "output_tokens": 1,
    }
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
    yield event("message_start", message={**message, "content": [], "usage": usage})
    yield event("ping")
    thought = [{"type": "thinking_delta", "thinking": text} for text in fragments(answer.thinking)]
    signature = {"type": "signature_delta", "signature": sign(answer.thinking)}
    yield from _block(
        0, {"type": "thinking", "thinking": "", "signature": ""}, [*thought, signature]
    )
    for index, part in enumerate(answer.parts, 1):
        yield event("content_block_stop", index=index - 1)
        if part.tool:
            start = {"type": "tool_use", "id": part.id, "name": part.tool, "input": {}}
            kind, key = "input_json_delta", "partial_json"
        else:
            start, kind, key = {"type": "text", "text": ""}, "text_delta", "text"
        yield from _block(index, start, [{"type": kind, key: t} for t in fragments(part.text)])
    if answer.fault == "overload":
        yield event("error", error={"type": "overloaded_error", "message": "Overloaded"})
    if answer.fault in UNENDED:
        return
    yield event("content_block_stop", index=len(answer.parts))
    stop = answer.stop(
        calls="tool_use", plain="end_turn", max_tokens="max_tokens", refusal="refusal"
    )
    yield event(
        "message_delta", delta={"stop_reason": stop}, usage={"output_tokens": answer.output_tokens}
    )
    yield event("message_stop")


def _finish_reason(answer):
    return answer.stop(
        calls="tool_calls", plain="stop", max_tokens="length", refusal="content_filter"
    )


def _chat_usage(answer):
    return {
        "prompt_tokens": answer.input_tokens,
        "completion_tokens": answer.output_tokens,
        "total_tokens": answer.input_tokens + answer.output_tokens,
        "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
    }


def _chat_call(part, arguments):
    function = {"name": part.tool, "arguments": arguments}
    return {"id": part.id, "type": "function", "function": function}


def chat_stream(answer, model, with_usage):
    def chunk(**fields):
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": model}
        return f"data: {json.dumps({**head, **fields})}\n\n"

    def delta(finish_reason=None, **fields):
        return chunk(choices=[{"index": 0, "delta": fields, "finish_reason": finish_reason}])

    yield delta(role="assistant", content=None)
    index = -1
    for part in answer.parts:
        if part.tool:
            index += 1
            yield delta(tool_calls=[{"index": index, **_chat_call(part, "")}])
        for text in fragments(part.text):
            fragment = {"index": index, "function": {"arguments": text}}
            yield delta(tool_calls=[fragment]) if part.tool else delta(content=text)
    if answer.fault == "overload":
        yield 'data: {"error": {"type": "server_error", "message": "Overloaded"}}\n\n'
    if answer.fault in UNENDED:
        return
    yield delta(_finish_reason(answer))
    if with_usage:
        yield chunk(choices=[], usage=_chat_usage(answer))
    yield "data: [DONE]\n\n"


def chat_completion(answer, model):
    text = "".join(part.text for part in answer.parts if not part.tool)
    message = {"role": "assistant", "content": text or None}
    if calls := [_chat_call(part, part.text) for part in answer.parts if part.tool]:
        message["tool_calls"] = calls
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": _finish_reason(answer)}],
        "usage": _chat_usage(answer),
    }


_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def error_body(provider, code, message):
    error = {"type": _ERROR_TYPES.get(code, "api_error"), "message": message}
    return {"type": "error", "error": error} if provider == "anthropic" else {"error": error}


def too_long_message(provider, tokens, limit):
    if provider == "anthropic":
        return f"prompt is too long: {tokens} tokens > {limit} maximum"
    return f"This model's maximum context length is {limit} tokens. You sent {tokens} tokens."
