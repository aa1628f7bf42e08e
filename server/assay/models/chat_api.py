"""Anything that serves OpenAI's Chat Completions API: Ollama, llama.cpp, vLLM and hosted ones."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from assay.models.calls import new_call_id, read_call, read_object, with_calls
from assay.models.conversation import (
    Reply,
    Request,
    Stop,
    ToolMessage,
    ToolSpec,
    WordKind,
    images_in,
    never_empty,
)
from assay.models.failures import RejectedError
from assay.models.opaque import opaque_fields
from assay.models.remote import RemoteModel
from assay.models.shapes import Json, action_format, openai_tools, openai_usage
from assay.models.stops import stop_for
from assay.models.think_tags import split_thinking

END: Json = {"end": "[DONE]"}
"""The event that represents `[DONE]`, the last line of a complete stream."""
_WIRE = "openai"
_TURN_FIELDS = ("role", "content", "refusal", "tool_calls", "index")
_CALL_FIELDS = ("id", "type", "function", "index")
_BARE_TURNS = "turns that lack reasoning_content"


class ChatModel(RemoteModel):
    path = "/chat/completions"
    optional = (
        (_BARE_TURNS, r"reasoning_content.*(passed back|is missing)"),
        ("max_tokens", r"max_tokens"),
        ("max_completion_tokens", r"max_completion_tokens"),
        ("temperature", r"(?i)temperature"),
        ("reasoning_effort", r"(?i)reasoning.effort|support thinking|think value"),
        ("stream_options", r"stream_options|include_usage"),
        ("response_format", r"(?i)response.format|json.schema|grammar"),
        ("cache_control", r"cache_control"),
    )

    def _body(self, request: Request, actions: Sequence[ToolSpec]) -> Json:
        settings = self._settings
        shape = {"type": "json_schema", "json_schema": action_format(actions)}
        messages = write_messages(request, self._dropped)
        for turn in messages:
            # The turn may have come without any, or from another model.
            if turn["role"] == "assistant" and not self._may_send(_BARE_TURNS):
                turn.setdefault("reasoning_content", "")
        # Other servers may ignore the newer name silently; OpenAI rejects the older one.
        older, newer = "max_tokens", "max_completion_tokens"
        first, second = (older, newer) if self._provider.url else (newer, older)
        return self._wanted(
            messages=messages,
            # Claude caches only when it is asked to, also behind a router.
            cache_control={"type": "ephemeral"} if "claude" in settings.model else None,
            tools=openai_tools(request.tools) or None,
            temperature=settings.temperature,
            reasoning_effort=settings.effort,
            stream_options={"include_usage": True},
            response_format=shape if actions else None,
            **{second if first in self._dropped else first: settings.max_reply_tokens},
        )

    def _drop_parameter(self, rejection: RejectedError, request: Request) -> str | None:
        if unwanted := super()._drop_parameter(rejection, request):
            return unwanted
        stored = [_opaque(message) for message in request.messages if isinstance(message, Reply)]
        names = {name for turn, calls in stored for name in chain(turn, *calls.values())}
        for name in sorted(names - self._dropped):
            if rejection.mentions(rf"[.'\"`]{re.escape(name)}\b"):
                self._dropped.add(name)
                return f"{name} in the history"
        return None

    def _words(self, event: Json) -> Iterator[tuple[WordKind, str]]:
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            thought = delta.get("reasoning_content") or delta.get("reasoning")
            yield "thinking", thought if isinstance(thought, str) else ""
            yield from _parts(delta.get("content"), "text")
            yield "text", delta.get("refusal") or ""

    def _read(self, events: Sequence[Json], request: Request) -> Reply:
        choices = [choice for event in events for choice in event.get("choices") or ()]
        deltas = [choice.get("delta") or {} for choice in choices]
        said = [each for event in events for each in self._words(event)]
        thought, text = split_thinking("".join(piece for kind, piece in said if kind == "text"))
        calls = _gather_calls(deltas)
        _make_ids_unique(calls, request)
        reason = _last(choices, "finish_reason")
        is_whole = all(call.is_whole for call in calls) and bool(calls or text)
        if reason is None and is_whole and events[-1] is END:
            reason = "stop"
        stop = stop_for(reason)
        fields = opaque_fields(deltas, _TURN_FIELDS)
        extras = {c.id: found for c in calls if (found := opaque_fields(c.fragments, _CALL_FIELDS))}
        reply = Reply(
            text=text,
            stop=Stop.REFUSED if _last(deltas, "refusal") else stop,
            reasoning="".join(piece for kind, piece in said if kind == "thinking") or thought,
            usage=openai_usage(_last(events, "usage") or {}, "prompt_tokens", "completion_tokens"),
            wire={_WIRE: {"fields": fields, "extras": extras}} if fields or extras else {},
            stop_reason=str(reason),
        )
        return with_calls(reply, [read_call(c.id, c.name, "".join(c.pieces)) for c in calls])


def write_messages(request: Request, refused: Container[str] = ()) -> list[Json]:
    """The conversation as chat messages, without the opaque fields named in `refused`."""
    turns: list[Json] = [{"role": "system", "content": request.system}]
    images: list[Json] = []
    for message in request.messages:
        text = never_empty(message.text)
        if isinstance(message, Reply):
            turns, images = _with_images(turns, images), []
            turns.append(_assistant(message, refused))
        elif isinstance(message, ToolMessage):
            turns.append({"role": "tool", "tool_call_id": message.call_id, "content": text})
        elif turns[-1]["role"] == "user":
            # Many chat templates insist that the user and the assistant take turns.
            turns[-1]["content"] += f"\n\n{text}"
        else:
            turns.append({"role": "user", "content": text})
        images += [{"type": "image_url", "image_url": {"url": i.url}} for i in images_in(message)]
    return _with_images(turns, images)


def _with_images(turns: list[Json], images: list[Json]) -> list[Json]:
    """Images go in the user's turn. A tool's result holds only text, so one may be added."""
    if images:
        said = turns.pop()["content"] if turns[-1]["role"] == "user" else "From the results above:"
        turns.append({"role": "user", "content": [{"type": "text", "text": said}, *images]})
    return turns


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


def _last(parts: Sequence[Json], key: str) -> Any:
    return next((part[key] for part in reversed(parts) if part.get(key)), None)


@dataclass
class _GrowingCall:
    """A tool call whose pieces are still arriving."""

    id: str
    index: int | None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    fragments: list[Json] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        ends = bool(self.pieces) and self.pieces[-1].rstrip()[-1:] in ("}", "")
        return ends and read_object("".join(self.pieces)) is not None


def _gather_calls(deltas: Iterable[Json]) -> list[_GrowingCall]:
    """Join fragments into calls. A name starts a call, since `index` and `id` are unreliable."""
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
    taken = {message.call_id for message in request.messages if isinstance(message, ToolMessage)}
    for call in calls:
        if not call.id or call.id in taken:
            call.id = new_call_id()
        taken.add(call.id)
