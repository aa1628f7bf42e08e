"""The Chat Completions format: the history going out, and the chunk stream coming in."""

import json
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from assay.models.calls import new_call_id, read_arguments, read_object
from assay.models.conversation import (
    Reply,
    Request,
    Stop,
    ToolCall,
    ToolResult,
    WordKind,
    never_empty,
)
from assay.models.failures import TransientError
from assay.models.opaque import opaque_fields
from assay.models.shapes import Json, openai_usage
from assay.models.think_tags import split_thinking

END: Json = {"end": "[DONE]"}
"""Stands, among the chunks, for the line that ends a whole stream."""
_WIRE = "openai"
_TURN_FIELDS = ("role", "content", "refusal", "tool_calls", "index")
_CALL_FIELDS = ("id", "type", "function", "index")
_STOPS = {
    **dict.fromkeys(("stop", "tool_calls", "function_call", "eos", "eos_token"), Stop.DONE),
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use"), Stop.DONE),
    **dict.fromkeys(("length", "model_length", "max_tokens"), Stop.CUT_OFF),
    "content_filter": Stop.REFUSED,
    "malformed_function_call": Stop.UNREADABLE,
}


def write_messages(request: Request, refused: Container[str] = ()) -> list[Json]:
    """Of the opaque fields that came with a turn, those named in `refused` are left out."""
    turns: list[Json] = [{"role": "system", "content": request.system}]
    for message in request.messages:
        text = never_empty(message.text)
        if isinstance(message, Reply):
            turns.append(_assistant(message, refused))
        elif isinstance(message, ToolResult):
            turns.append({"role": "tool", "tool_call_id": message.call_id, "content": text})
        elif turns[-1]["role"] == "user":
            # Many chat templates insist that the user and the assistant take turns.
            turns[-1]["content"] += f"\n\n{text}"
        else:
            turns.append({"role": "user", "content": text})
    return turns


def opaque_names(request: Request) -> set[str]:
    replies = (message for message in request.messages if isinstance(message, Reply))
    stored = map(_opaque, replies)
    return {name for turn, calls in stored for fields in (turn, *calls.values()) for name in fields}


def _opaque(reply: Reply) -> tuple[Json, dict[str, Json]]:
    """The fields of the turn, and those of each call by its id."""
    wire = reply.wire.get(_WIRE, {})
    # Journals of version 1 may hold only this flag, beside the reply's own reasoning.
    flagged = {"reasoning_content": reply.reasoning} if wire.get("returns_reasoning") else {}
    return wire.get("fields", flagged), wire.get("extras", {})


def _assistant(reply: Reply, refused: Container[str]) -> Json:
    def allowed(fields: Mapping[str, Any]) -> Json:
        return {name: value for name, value in fields.items() if name not in refused}

    fields, extras = _opaque(reply)
    turn = {"role": "assistant", "content": never_empty(reply.text), **allowed(fields)}
    calls = []
    for call in reply.calls:
        arguments = json.dumps(dict(call.arguments), ensure_ascii=False)
        function = {"name": call.name, "arguments": arguments}
        entry = {"id": call.id, "type": "function", "function": function}
        calls.append(entry | allowed(extras.get(call.id, {})))
    return turn | {"content": reply.text, "tool_calls": calls} if calls else turn


def words(chunk: Json) -> Iterator[tuple[WordKind, str]]:
    for delta in _deltas([chunk]):
        thought = delta.get("reasoning_content") or delta.get("reasoning")
        yield "thinking", thought if isinstance(thought, str) else ""
        yield from _parts(delta.get("content"), "text")
        yield "text", delta.get("refusal") or ""


def _parts(content: Any, kind: WordKind) -> Iterator[tuple[WordKind, str]]:
    """Content is text, or a list of parts in which thinking has content of its own."""
    if isinstance(content, str):
        yield kind, content
        return
    for part in content or ():
        yield from _parts(part.get("thinking"), "thinking")
        yield from _parts(
            part.get("text"), kind if part.get("type", "text") == "text" else "thinking"
        )


def _deltas(chunks: Iterable[Json]) -> list[Json]:
    return [choice.get("delta") or {} for chunk in chunks for choice in chunk.get("choices") or ()]


@dataclass
class _GrowingCall:
    id: str
    index: int | None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    fragments: list[Json] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        ends = bool(self.pieces) and self.pieces[-1].rstrip()[-1:] in ("}", "")
        return ends and read_object("".join(self.pieces)) is not None


def read_chunks(chunks: Sequence[Json], request: Request) -> Reply:
    deltas, said = _deltas(chunks), [each for chunk in chunks for each in words(chunk)]
    thought, text = split_thinking("".join(piece for kind, piece in said if kind == "text"))
    growing = _gather_calls(deltas)
    _make_ids_unique(growing, request)
    calls = tuple(filter(None, map(_call, growing)))
    stop = _stop(chunks, is_whole=all(c.is_whole for c in growing) and bool(growing or text))
    if any(delta.get("refusal") for delta in deltas):
        stop = Stop.REFUSED
    elif stop is Stop.DONE and len(calls) < len(growing):
        stop = Stop.UNREADABLE
    fields = opaque_fields(deltas, _TURN_FIELDS)
    extras = {c.id: found for c in growing if (found := opaque_fields(c.fragments, _CALL_FIELDS))}
    usage: Json = next((chunk["usage"] for chunk in reversed(chunks) if chunk.get("usage")), {})
    return Reply(
        text=text,
        calls=calls if stop is Stop.DONE else (),
        stop=stop,
        reasoning="".join(piece for kind, piece in said if kind == "thinking") or thought,
        usage=openai_usage(usage, "prompt_tokens", "completion_tokens"),
        wire={_WIRE: {"fields": fields, "extras": extras}} if fields or extras else {},
    )


def _stop(chunks: Sequence[Json], is_whole: bool) -> Stop:
    choices = [choice for chunk in chunks for choice in chunk.get("choices") or ()]
    reason = next((c["finish_reason"] for c in reversed(choices) if c.get("finish_reason")), None)
    if reason is None and is_whole and chunks[-1] is END:
        return Stop.DONE
    if stop := _STOPS.get(str(reason).lower()):
        return stop
    raise TransientError.ended(reason)


def _gather_calls(deltas: Iterable[Json]) -> list[_GrowingCall]:
    """Servers repeat, skip and leave out both `index` and `id`, so only a name starts a call."""
    calls: list[_GrowingCall] = []
    for fragment in (fragment for delta in deltas for fragment in delta.get("tool_calls") or ()):
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), fragment.get("id"), function.get("name")
        piece = function.get("arguments")
        piece = piece if isinstance(piece, str) else "" if piece is None else json.dumps(piece)
        likeliest = sorted(calls, key=lambda call: (call.id == call_id, call.index == index))
        call = likeliest[-1] if calls else None
        if call is None or (name and call.name and _is_another(call, fragment, piece)):
            calls.append(call := _GrowingCall(call_id or "", index))
        call.name = call.name or name or ""
        call.pieces.append(piece)
        call.fragments.append(fragment)
    return calls


def _is_another(call: _GrowingCall, fragment: Json, piece: str) -> bool:
    """Whether a fragment with a name starts a new call. Some servers name every fragment."""
    call_id, has_moved = fragment.get("id"), fragment.get("index") != call.index
    if fragment["function"]["name"] != call.name or (call_id != call.id if call_id else has_moved):
        return True
    return bool(piece or has_moved) and call.is_whole


def _make_ids_unique(calls: Iterable[_GrowingCall], request: Request) -> None:
    """Some servers send no ids, and some count from zero in each reply."""
    taken = {message.call_id for message in request.messages if isinstance(message, ToolResult)}
    for call in calls:
        if not call.id or call.id in taken:
            call.id = new_call_id()
        taken.add(call.id)


def _call(call: _GrowingCall) -> ToolCall | None:
    arguments = read_arguments("".join(call.pieces))
    return ToolCall(call.id, call.name, arguments) if call.name and arguments is not None else None
