"""The Chat Completions format: the history going out, and the chunk stream coming in."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from assay.models.calls import new_call_id, read_arguments
from assay.models.conversation import NOTHING, Reply, Request, Stop, ToolCall, ToolResult, Usage
from assay.models.failures import TransientError
from assay.models.shapes import Json

_WIRE = "openai"
_STOPS = {"length": Stop.CUT_OFF, "model_length": Stop.CUT_OFF, "content_filter": Stop.REFUSED}
_UNFINISHED = (None, "error", "abort", "insufficient_system_resource")


def write_messages(request: Request) -> list[Json]:
    turns: list[Json] = [{"role": "system", "content": request.system}]
    for message in request.messages:
        text = message.text if message.text.strip() else NOTHING
        if isinstance(message, Reply):
            turns.append(_assistant(message, text))
        elif isinstance(message, ToolResult):
            turns.append({"role": "tool", "tool_call_id": message.call_id, "content": text})
        elif turns[-1]["role"] == "user":
            # Many chat templates insist that the user and the assistant take turns.
            turns[-1]["content"] += f"\n\n{text}"
        else:
            turns.append({"role": "user", "content": text})
    return turns


def _assistant(reply: Reply, text: str) -> Json:
    if not reply.calls:
        return {"role": "assistant", "content": text}
    wire = reply.wire.get(_WIRE, {})
    turn: Json = {"role": "assistant", "content": reply.text, "tool_calls": []}
    if wire.get("returns_reasoning"):
        turn["reasoning_content"] = reply.reasoning
    for call in reply.calls:
        arguments = json.dumps(dict(call.arguments), ensure_ascii=False)
        entry = {"id": call.id, "type": "function"}
        function = {"function": {"name": call.name, "arguments": arguments}}
        turn["tool_calls"].append({**entry, **function, **wire.get("extras", {}).get(call.id, {})})
    return turn


@dataclass
class _GrowingCall:
    id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extras: Json = field(default_factory=dict)
    """Where some providers put the signature of their thinking, which must go back."""


def read_chunks(chunks: Sequence[Json], request: Request) -> Reply:
    choices = [choice for chunk in chunks for choice in chunk.get("choices") or ()]
    reason = next((c["finish_reason"] for c in reversed(choices) if c.get("finish_reason")), None)
    if reason in _UNFINISHED:
        raise TransientError("ended its reply early")
    deltas = [choice.get("delta") or {} for choice in choices]
    growing = _gather_calls(deltas)
    _make_ids_unique(growing, request)
    calls = tuple(filter(None, map(_call, growing)))
    refusal = _joined(deltas, "refusal")
    stop = Stop.REFUSED if refusal else _STOPS.get(str(reason), Stop.DONE)
    if stop is Stop.DONE and len(calls) < len(growing):
        stop = Stop.UNREADABLE
    thought, text = split_thinking(_joined(deltas, "content"))
    returned = _joined(deltas, "reasoning_content")
    extras = {call.id: call.extras for call in growing if call.extras}
    wire = {"returns_reasoning": bool(returned), "extras": extras}
    return Reply(
        text=text or refusal,
        calls=calls if stop is Stop.DONE else (),
        stop=stop,
        reasoning=returned or _joined(deltas, "reasoning") or thought,
        usage=_usage(chunks),
        wire={_WIRE: wire} if returned or extras else {},
    )


def split_thinking(text: str) -> tuple[str, str]:
    """A leading `<think>` section, whose calls are only drafts, and the rest."""
    if not text.lstrip().startswith("<think>"):
        return "", text
    thought, _, rest = text.lstrip().removeprefix("<think>").partition("</think>")
    return thought.strip(), rest.strip()


def _joined(deltas: Iterable[Json], key: str) -> str:
    return "".join(delta[key] for delta in deltas if isinstance(delta.get(key), str))


def _gather_calls(deltas: Iterable[Json]) -> list[_GrowingCall]:
    calls: list[_GrowingCall] = []
    latest: dict[int | None, _GrowingCall] = {}
    for fragment in (fragment for delta in deltas for fragment in delta.get("tool_calls") or ()):
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), fragment.get("id"), function.get("name")
        call = latest.get(index)
        # Some servers give every call the same index, or none.
        if call is None or (name and call.name and call_id and call_id != call.id):
            call = latest[index] = _GrowingCall(call_id or "")
            calls.append(call)
        call.name = call.name or name or ""
        if (piece := function.get("arguments")) is not None:
            call.pieces.append(piece if isinstance(piece, str) else json.dumps(piece))
        if extra := fragment.get("extra_content"):
            call.extras = {"extra_content": extra}
    return calls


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


def _usage(chunks: Sequence[Json]) -> Usage:
    usage: Json = next((chunk["usage"] for chunk in reversed(chunks) if chunk.get("usage")), {})
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"), cached)
    return Usage(*(int(count or 0) for count in counts))
