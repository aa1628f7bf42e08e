"""What the real APIs refuse. Each rule yields its complaints."""

import hashlib
import json
import re

_ID = re.compile(r"[a-zA-Z0-9_-]+")
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}


def sign(thinking):
    return hashlib.sha256(thinking.encode()).hexdigest()


def complaints(request, previous, thoughts):
    """`thoughts` maps the id of each call that was sent to the thinking that came with it."""
    if not request.body.get("model") or not request.messages:
        yield "model and messages are required"
        return
    if request.messages[0].get("role") != "user":
        yield "the first message must be the user's"
    if request.messages[-1].get("role") == "assistant":
        yield "the last message must not be the assistant's"
    if request.cloud and "anthropic_version" not in request.body:
        yield "anthropic_version is required"
    if request.provider == "anthropic":
        yield from _parameters(request.body)
        yield from _blocks(request.messages, thoughts)
        yield from _tool_uses(request.messages)
    elif request.provider == "openai":
        yield from _chat_messages(request.messages)
    yield from _strict_tools(request.body.get("tools", []))
    yield from _tools(request.body.get("tools", []), request.provider)
    if previous:
        yield from _changed_prefix(request, previous)


def extends(request, previous):
    known = len(previous.messages)
    return (
        len(request.messages) > known
        and request.messages[:known] == previous.messages
        and request.system == previous.system
        and request.body.get("tools") == previous.body.get("tools")
    )


def _changed_prefix(request, previous):
    # What follows the last assistant turn has not been answered yet, so it may still change.
    if not request.answered or request.messages[0] != previous.messages[0]:
        return
    if request.system != previous.system:
        yield "the system prompt changed within a conversation"
    if request.body.get("tools") != previous.body.get("tools"):
        yield "the tools changed within a conversation"
    pairs = zip(request.messages[: request.answered], previous.messages, strict=False)
    for index, (now, before) in enumerate(pairs):
        if now != before:
            yield f"messages.{index} changed within a conversation"


def _parameters(body):
    if not isinstance(body.get("max_tokens"), int):
        yield "max_tokens is required"
    if "temperature" in body:
        yield "temperature is not supported"
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "a forced tool_choice is not supported"
    if any(message.get("role") == "system" for message in body["messages"]):
        yield "system is a parameter, not a role"
    blocks = [block for message in body["messages"] for block in _content(message)]
    system = body["system"] if isinstance(body.get("system"), list) else []
    if (
        sum("cache_control" in part for part in [body, *system, *body.get("tools", []), *blocks])
        > 4
    ):
        yield "at most 4 cache breakpoints are allowed"


def _content(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _of_type(message, kind):
    return [block for block in _content(message) if block.get("type") == kind]


def _blocks(messages, thoughts):
    for index, message in enumerate(messages):
        if not _content(message):
            yield f"messages.{index} is empty"
        if any(not block.get("text", "").strip() for block in _of_type(message, "text")):
            yield f"messages.{index} has an empty text block"
        if any(
            b.get("is_error") and not b.get("content") for b in _of_type(message, "tool_result")
        ):
            yield f"messages.{index} has an error result without content"
        thinking = _of_type(message, "thinking")
        if any(block.get("signature") != sign(block.get("thinking", "")) for block in thinking):
            yield f"messages.{index} has a thinking block with an invalid signature"
        for use in _of_type(message, "tool_use"):
            sent = thoughts.get(use.get("id"))
            if sent is not None and [block.get("thinking") for block in thinking] != [sent]:
                yield f"messages.{index} lacks the thinking block that it was sent with"


def _tool_uses(messages):
    waiting, seen = [], set()
    for index, message in enumerate(messages):
        results = _of_type(message, "tool_result")
        if sorted(result.get("tool_use_id", "") for result in results) != sorted(waiting):
            yield f"messages.{index}: each tool_use needs one tool_result in the next message"
        if _content(message)[: len(results)] != results:
            yield f"messages.{index}: tool_result blocks must come first"
        waiting = [use.get("id", "") for use in _of_type(message, "tool_use")]
        for name in waiting:
            if name in seen or not _ID.fullmatch(name):
                yield f"messages.{index}: the tool_use id {name!r} is repeated or malformed"
            seen.add(name)


def _chat_messages(messages):
    waiting = []
    for index, message in enumerate(messages):
        if message.get("role") == "tool":
            if message.get("tool_call_id") in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                yield f"messages.{index} answers no tool call"
            continue
        if waiting:
            yield f"messages.{index}: tool calls {waiting} have no result"
        waiting = [call.get("id") for call in message.get("tool_calls") or []]
        if not waiting and not message.get("content"):
            yield f"messages.{index} is empty"
        for call in message.get("tool_calls") or []:
            if not is_json(call.get("function", {}).get("arguments")):
                yield f"messages.{index}: a call's arguments must be a string of JSON"
    if waiting:
        yield f"tool calls {waiting} have no result"


def is_json(text):
    try:
        json.loads(text)
    except (TypeError, ValueError):
        return False
    return True


def _tools(entries, provider):
    tools = [tool for entry in entries if "name" in (tool := entry.get("function", entry))]
    if len({tool["name"] for tool in tools}) < len(tools):
        yield "tools: names must be unique"
    for index, tool in enumerate(tools):
        schema = tool.get("input_schema") or tool.get("parameters") or {"type": "object"}
        if not (_ID.fullmatch(tool["name"]) and len(tool["name"]) <= 64):
            yield f"tools.{index}.name is malformed"
        if schema.get("type") != "object" or {"anyOf", "oneOf", "allOf"} & schema.keys():
            yield f"tools.{index}: the top of a schema must be an object, with no alternatives"
        if not all(re.fullmatch(r"[\w.-]{1,64}", name) for name in schema.get("properties", ())):
            yield f"tools.{index}: a property's name is malformed"
        for each in schema.get("properties", {}).values():
            if isinstance(each.get("required"), bool):
                yield f"tools.{index}: the schema must match JSON Schema 2020-12"
            if provider != "anthropic" and each.get("type") == "array" and "items" not in each:
                yield f"tools.{index}: an array's schema lacks items"


def _strict_tools(tools):
    for tool in (entry.get("function", entry) for entry in tools):
        if tool.get("strict"):
            schema = tool.get("input_schema") or tool.get("parameters")
            for fault in _strict_schema(schema, schema, ("#",)):
                yield f"the strict schema of {tool.get('name')} has {fault}"


def _strict_schema(schema, root, inside):
    if "oneOf" in schema:
        yield "oneOf"
    if _BOUNDS & schema.keys():
        yield "numeric bounds"
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "no additionalProperties: false"
    if (target := schema.get("$ref")) in inside:
        yield "recursion"
    elif target:
        yield from _strict_schema(root["$defs"][target.split("/")[-1]], root, (*inside, target))
    children = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    for child in filter(None, [*children, schema.get("items")]):
        yield from _strict_schema(child, root, inside)
