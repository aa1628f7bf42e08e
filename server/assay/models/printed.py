"""Calls as text, for a model that has no native tools or that prints its calls all the same."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from assay.models.calls import new_call_id, read_call, read_object
from assay.models.conversation import (
    Message,
    Reply,
    Request,
    Stop,
    ToolCall,
    ToolMessage,
    ToolSpec,
    UserText,
    unseen,
)
from assay.models.python_calls import with_python_calls
from assay.models.shapes import Json, openai_tools

_compact = partial(json.dumps, ensure_ascii=False)

_NAME_KEYS = ("name", "tool", "action")
_ARGUMENT_KEYS = ("arguments", "args", "params", "parameters")

_OBJECT_START = re.compile(r'\{\s*+"')
_TOKEN = re.compile(r'\s*+("(?:[^"\\\n]++|\\.)*+"?|[{}\[\]:,]|-?\d[\d.eE+-]*+|true|false|null)')
_NAMING = re.compile(
    r"""(?:[{,]\s*+["']?(?:name|tool|action)["']?\s*+:\s*+["']|<function=)([\w-]++)"""
)
_STRING_THEN_OBJECT_END = re.compile(r'"\s*+\}')
_MISTRAL_CALL = re.compile(r"\[TOOL_CALLS\] ?([\w-]++)(?:\[CALL_ID\]\w++)?(?:\[ARGS\]|(?=\{))")
_CALL_TAGS = ("<tool_call>", "[TOOL_CALLS]")
_WRAPPERS = (("```json", "```"), ("```", "```"), ("[", "]"), ("<tool_call>", "</tool_call>"))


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
        elif isinstance(message, ToolMessage):
            kind = "error" if message.is_error else "result"
            yield UserText(f"[{names.get(message.call_id, 'tool')} {kind}]\n{unseen(message).text}")
        else:
            yield message


def with_printed_call(reply: Reply, tools: Sequence[ToolSpec]) -> Reply:
    """`reply`, with the last well-formed call in its text moved into `calls`, in linear time."""
    if reply.calls or reply.stop is not Stop.DONE or not tools:
        return reply
    known = {tool.name: tool for tool in tools}
    if (as_python := with_python_calls(reply, known)).calls:
        return as_python
    as_json = _with_json_call(reply, known)
    return as_python if as_json is reply else as_json


def _with_json_call(reply: Reply, known: Mapping[str, ToolSpec]) -> Reply:
    text = reply.text
    marked = _MISTRAL_CALL.search(text)
    if marked and not _OBJECT_START.search(text, 0, marked.start()):  # Or it is an argument's text.
        return _with_marked_calls(reply)
    found = None
    attempted = left_open = False
    position = 0
    for start, end in _objects(text):
        value = read_object(text[start:end])
        if value is None:
            left_open = left_open or _names_a_tool(text[start:end], known)
            continue
        attempted = attempted or _names_a_tool(text[position:start], known)
        position = end
        if (call := as_call(value)) and call.name in known:
            found = (call, start, end, left_open)
        else:
            is_whole_reply = call is not None and not _prose(text, start, end, reach=40)
            attempted = attempted or is_whole_reply or _is_misshapen(value, known)
    if found:
        call, start, end, follows_broken_call = found
        # Otherwise it is text within the broken call's argument, such as a file's content.
        if not (follows_broken_call and _STRING_THEN_OBJECT_END.search(text, end)):
            return replace(reply, text=_prose(text, start, end, reach=len(text)), calls=(call,))
    if attempted or _names_a_tool(text[position:], known) or _has_call_tag(text):
        return replace(reply, stop=Stop.UNREADABLE)
    return reply


def _with_marked_calls(reply: Reply) -> Reply:
    """Mistral's own tokens mark real calls and never drafts, so all of them count, or none."""
    prose, *parts = _MISTRAL_CALL.split(reply.text)
    calls = []
    for name, rest in zip(parts[::2], parts[1::2], strict=True):
        if (arguments := read_object(rest)) is None:
            return replace(reply, stop=Stop.UNREADABLE)
        calls.append(ToolCall(new_call_id(), name, arguments))
    return replace(reply, text=prose.strip(), calls=tuple(calls))


def as_call(value: Mapping[str, Any]) -> ToolCall | None:
    """The call that a JSON object spells, in any of the usual ways."""
    value = _unwrapped(value)
    name = _name(value)
    if name is None or "description" in value:  # With a description, it defines a tool.
        return None
    key = next((key for key in _ARGUMENT_KEYS if key in value), None)
    if key is None:
        return ToolCall(new_call_id(), name, {}) if len(value) == 1 else None
    return read_call(new_call_id(), name, value[key])


def _unwrapped(value: Mapping[str, Any]) -> Mapping[str, Any]:
    """Models also imitate the envelopes of the chat API."""
    calls = value.get("tool_calls")
    if isinstance(calls, list) and calls and isinstance(calls[-1], dict):
        value = calls[-1]
    return value["function"] if isinstance(value.get("function"), dict) else value


def _name(value: Mapping[str, Any]) -> str | None:
    return next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), str)), None)


def _is_misshapen(value: Json, known: Mapping[str, ToolSpec]) -> bool:
    """It names a tool, with arguments that are no object or that lie beside the name."""
    inner = _unwrapped(value)
    tool = known.get(_name(inner) or "")
    if tool is None or "description" in inner:
        return False
    return any(key in inner for key in (*_ARGUMENT_KEYS, *tool.schema.get("properties", ())))


def _names_a_tool(text: str, known: Mapping[str, ToolSpec]) -> bool:
    return any(match[1] in known for match in _NAMING.finditer(text))


def _has_call_tag(text: str) -> bool:
    return any(line.lstrip().startswith(_CALL_TAGS) for line in text.splitlines())


def _objects(text: str) -> Iterator[tuple[int, int]]:
    """The spans, never overlapping, that start as JSON objects do."""
    position = 0
    while opening := _OBJECT_START.search(text, position):
        position = _end_of_object(text, opening.start())
        yield opening.start(), position


def _end_of_object(text: str, start: int) -> int:
    """Where the object closes, or where it stops looking like JSON."""
    depth, previous, position = 1, "{", start + 1
    while depth and (token := _TOKEN.match(text, position)):
        mark = text[token.start(1)]
        if mark == "{" and previous not in ":[,":
            break  # The model gave up on this object and began another.
        depth += (mark in "{[") - (mark in "}]")
        previous, position = mark, token.end()
    return position


def _prose(text: str, start: int, end: int, reach: int) -> str:
    """The text within `reach` of a call, without the call's own fence or tags."""
    before, after = text[max(0, start - reach) : start].rstrip(), text[end : end + reach].lstrip()
    for opening, closing in _WRAPPERS:
        if before.endswith(opening) and (after.startswith(closing) or not after):
            before, after = before.removesuffix(opening), after.removeprefix(closing)
            before, after = before.rstrip(), after.lstrip()
    return f"{before}\n{after}".strip()
