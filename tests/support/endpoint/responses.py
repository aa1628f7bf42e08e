"""OpenAI's Responses API: what it refuses, and a scripted reply in its wire format."""

import uuid

from openai.types.responses import response_create_params

from tests.support.endpoint.rules import is_json, sign
from tests.support.endpoint.streams import UNENDED, event, fragments

_PARAMETERS = response_create_params.ResponseCreateParamsStreaming.__annotations__.keys()


def complaints(body, thoughts):
    for name in body.keys() - _PARAMETERS:
        yield f"Unknown parameter: '{name}'"
    if body.get("store") is not False:
        yield "the user's code must not be stored"
    for tool in body.get("tools", []):
        if not {"type", "name", "parameters", "strict"} <= tool.keys():
            yield "a tool needs type, name, parameters and strict at its top level"
    items = body["input"]
    for index, (item, following) in enumerate(zip(items, [*items[1:], {}], strict=True)):
        if item.get("type") == "reasoning":
            if item.get("encrypted_content") != sign(item["id"]):
                yield f"input.{index}: invalid_encrypted_content"
            if not following.get("id"):
                yield f"input.{index}: reasoning without its required following item"
        elif item.get("id") in thoughts and thoughts[item["id"]] not in _ids(items[:index]):
            yield f"input.{index}: an item without its required reasoning item"
        if item.get("role") and not item.get("content"):
            yield f"input.{index} is empty"
    yield from _calls(items)


def _ids(items):
    return [item.get("id") for item in items]


def _calls(items):
    waiting = []
    for index, item in enumerate(items):
        if item.get("type") == "function_call":
            waiting.append(item["call_id"])
            if len(item["call_id"]) > 64 or not is_json(item.get("arguments")):
                yield f"input.{index}: a call needs a short id, and a string of JSON"
        elif item.get("type") == "function_call_output":
            if item["call_id"] in waiting:
                waiting.remove(item["call_id"])
            else:
                yield f"input.{index}: no tool call found for this output"
    if waiting:
        yield f"no tool output found for the function calls {waiting}"


def stream(answer, body, thoughts):
    """`thoughts` is told the id of the reasoning that came with each item."""
    yield event("response.created", response={"status": "in_progress", "output": []})
    thought = {"type": "reasoning", "id": f"rs_{uuid.uuid4().hex}", "summary": []}
    yield event("response.output_item.added", item=thought)
    for text in fragments(answer.thinking):
        yield event("response.reasoning_summary_text.delta", delta=text)
    if answer.thinking:
        thought["summary"] = [{"type": "summary_text", "text": answer.thinking}]
    items = [thought | {"encrypted_content": sign(thought["id"])}]
    for part in answer.parts:
        yield event("response.output_item.done", item=items[-1])
        kind = "function_call_arguments" if part.tool else "output_text"
        for text in fragments(part.text):
            yield event(f"response.{kind}.delta", delta=text)
        items.append(_item(part))
        thoughts[items[-1]["id"]] = thought["id"]
    if answer.fault == "overload":
        error = {"code": "server_error", "message": "Overloaded"}
        yield event("response.failed", response={"status": "failed", "error": error})
    if answer.fault in UNENDED:
        return
    yield event("response.output_item.done", item=items[-1])
    reason = answer.stop(
        calls=None, plain=None, max_tokens="max_output_tokens", refusal="content_filter"
    )
    response = {
        "id": f"resp_{uuid.uuid4().hex}",
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": items,
        "usage": {
            "input_tokens": answer.input_tokens,
            "input_tokens_details": {"cached_tokens": answer.cached_tokens},
            "output_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
        },
    }
    yield event(f"response.{response['status']}", response=response)


def _item(part):
    item = {"id": f"item_{uuid.uuid4().hex}", "status": "completed"}
    if part.tool:
        call = {"call_id": part.id, "name": part.tool, "arguments": part.text}
        return {"type": "function_call", **item, **call}
    content = [{"type": "output_text", "text": part.text, "annotations": []}]
    return {
        "type": "message",
        **item,
        "role": "assistant",
        "phase": "commentary",
        "content": content,
    }
