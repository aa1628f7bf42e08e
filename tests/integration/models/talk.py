import json

from assay.models.conversation import Request, ToolSpec, UserText
from tests.support.endpoint import recording

PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "additionalProperties": False}
TOOLS = (ToolSpec("read_file", "Read a file.", PATH), ToolSpec("write_file", "Write a file.", PATH))


def request(*messages):
    return Request("You edit code.", TOOLS, (UserText("Fix it."), *messages), "Answer in JSON.")


async def ask(model, *messages, told=None, on_delta=None):
    return await model.reply(request(*messages), ([] if told is None else told).append, on_delta)


def calls(reply):
    return [(call.name, call.arguments) for call in reply.calls]


def chat_stream(*deltas, finish="stop", done=True):
    """A reply in Chat Completions chunks, as one particular server would write it."""
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    lines = [json.dumps({"choices": [choice]}, ensure_ascii=False) for choice in choices]
    return recording("".join(f"data: {x}\n\n" for x in lines + ["[DONE]"] * done).encode())
