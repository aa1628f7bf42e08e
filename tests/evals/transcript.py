"""A run as plain text: what each request added, the reply, and what the agent then printed."""

import json


def transcript(opening, exchanges, printed, labels):
    parts, sent = [opening], []
    for number, (exchange, then) in enumerate(zip(exchanges, printed, strict=True), 1):
        reply, request = exchange.reply, exchange.request
        label = f", wasted: {labels[number - 1]}" if labels[number - 1] else ""
        parts.append(f"{'=' * 20} Request {number}{label}")
        messages = [*_tools(request), *request.get("messages", ())]
        same = next(
            (n for n, pair in enumerate(zip(sent, messages, strict=False)) if pair[0] != pair[1]),
            min(len(sent), len(messages)),
        )
        if same:
            parts.append(f"(The first {same} parts are those of the last request.)")
        parts += map(_message, messages[same:])
        sent = messages
        tokens = [reply["usage"].get(f"{kind}_tokens", "?") for kind in ("prompt", "completion")]
        facts = f"{exchange.seconds:.0f} s, {tokens[0]} tokens in, {tokens[1]} out, {reply['stop']}"
        parts.append(_part(f"REPLY ({facts})", reply["text"], *map(_call, reply["calls"])))
        if exchange.error:
            said = "" if reply["text"] else exchange.body.decode(errors="replace")
            parts.append(_part("ERROR", exchange.error, said))
        parts.append(_part("the agent printed", then))
    return "\n\n".join(parts) + "\n"


def _tools(request):
    lines = [json.dumps(tool.get("function", tool)) for tool in request.get("tools", ())]
    return [{"role": "tools", "content": "\n".join(lines)}] if lines else []


def _message(message):
    content = message.get("content") or ""
    text = content if isinstance(content, str) else json.dumps(content, indent=2)
    calls = (_call(call["function"]) for call in message.get("tool_calls") or ())
    return _part(message["role"], text, *calls)


def _call(call):
    return f"CALL {call['name']} {call['arguments']}"


def _part(heading, *texts):
    return "\n".join([f"----- {heading}", *(text.rstrip() for text in texts if text.strip())])
