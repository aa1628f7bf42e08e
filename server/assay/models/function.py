"""The user's own function as a model."""

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

from assay.models.calls import read_object, with_calls
from assay.models.chat_api import write_messages
from assay.models.conversation import (
    ImageRefusedError,
    ModelError,
    OnDelta,
    OnRetry,
    Reply,
    Request,
    Stop,
    UserText,
    new_user_images,
    unseen,
)
from assay.models.prices import with_usage
from assay.models.printed import as_call, with_printed_call, without_tools
from assay.models.shapes import openai_tools
from assay.models.think_tags import split_thinking
from assay.system.callbacks import call_back


class FunctionModel:
    """Wraps `function(messages, tools)` or `function(prompt)`, sync or async.

    `messages` and `tools` are plain dicts in the shape of OpenAI's chat API. `prompt` is the whole
    conversation, with instructions for writing a call as JSON. The function returns a string
    (prose, or a call printed as text), a `{"name": ..., "arguments": ...}` dict, or a list of them.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._takes_prompt = _takes_prompt(function)

    async def uses_tools(self) -> bool:
        return True

    async def context_window(self) -> int:
        return 100_000

    async def reply(
        self, request: Request, on_retry: OnRetry, on_delta: OnDelta | None = None
    ) -> Reply:
        arguments: tuple[Any, ...]
        if self._takes_prompt:
            if new_user_images(request.messages):
                raise ImageRefusedError("A model function that takes one prompt takes no images.")
            request = request._replace(messages=[*map(unseen, request.messages)])
            turns = write_messages(without_tools(request))
            prompt = "".join(f"## {turn['role']}\n{turn['content']}\n\n" for turn in turns)
            arguments = (f"{prompt}## assistant\n",)
        else:
            # A function may expect text alone, unless its own user has attached an image.
            messages = [m if isinstance(m, UserText) else unseen(m) for m in request.messages]
            request = request._replace(messages=messages)
            arguments = (write_messages(request), openai_tools(request.tools))
        try:
            result = await call_back(self._function, *arguments)
        except Exception as error:
            raise ModelError(f"The model function raised {error!r}.") from error
        items = result if isinstance(result, list | tuple) else [result]
        parts = [_read(item, request) for item in items]
        reply = Reply(
            text="\n".join(part.text for part in parts if part.text),
            stop=Stop.DONE if all(part.stop is Stop.DONE for part in parts) else Stop.UNREADABLE,
            reasoning="\n".join(part.reasoning for part in parts if part.reasoning),
        )
        reply = with_calls(reply, [call for part in parts for call in part.calls])
        if on_delta and reply.reasoning:
            on_delta("thinking", reply.reasoning)
        if on_delta and reply.text:
            on_delta("text", reply.text)
        return with_usage(reply, request)

    async def close(self) -> None:
        """There is no connection to close."""


def _takes_prompt(function: Callable[..., Any]) -> bool:
    """One required parameter takes the prompt, unless another is there for the tools."""
    signature = inspect.signature(function)
    try:
        signature.bind("prompt")
    except TypeError:
        return False
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    return "tools" not in signature.parameters and inspect.Parameter.VAR_POSITIONAL not in kinds


def _read(item: object, request: Request) -> Reply:
    if isinstance(item, str):
        reasoning, text = split_thinking(item)
        return with_printed_call(Reply(text, reasoning=reasoning), request.tools)
    try:
        value = read_object(json.dumps(dict(item))) if isinstance(item, Mapping) else None
    except (TypeError, ValueError):
        value = None
    if value is None:
        raise ModelError(
            f"The model function returned {item!r:.200}. It must return a string, "
            'a {"name": ..., "arguments": ...} dict of JSON values, or a list of those.'
        )
    call = as_call(value)
    return Reply(calls=(call,)) if call else Reply(json.dumps(value), stop=Stop.UNREADABLE)
