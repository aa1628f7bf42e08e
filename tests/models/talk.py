from assay.models.conversation import Request, Tool, UserText

PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "additionalProperties": False}
TOOLS = (Tool("read_file", "Read a file.", PATH), Tool("write_file", "Write a file.", PATH))


def request(*messages):
    return Request("You edit code.", TOOLS, (UserText("Fix it."), *messages), "Answer in JSON.")


async def ask(model, *messages, told=None):
    return await model.reply(request(*messages), ([] if told is None else told).append)


def calls(reply):
    return [(call.name, call.arguments) for call in reply.calls]
