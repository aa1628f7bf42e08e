"""Token counts for a model that reports none, so that the limits on a task still bind."""

from dataclasses import replace

from assay.models.conversation import Message, Reply, Request, Usage

_CHARACTERS_PER_TOKEN = 4


def with_usage(reply: Reply, request: Request) -> Reply:
    if reply.usage.total:
        return reply
    tools = sum(len(tool.description) + len(str(tool.schema)) for tool in request.tools)
    sent = len(request.system) + tools + sum(map(_size, request.messages))
    received = _size(reply) + len(reply.reasoning)
    usage = Usage(sent // _CHARACTERS_PER_TOKEN + 1, received // _CHARACTERS_PER_TOKEN + 1)
    return replace(reply, usage=usage)


def _size(message: Message) -> int:
    calls = message.calls if isinstance(message, Reply) else ()
    return len(message.text) + sum(len(call.name) + len(str(call.arguments)) for call in calls)
