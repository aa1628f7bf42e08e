"""A task's message history, which is append-only until the context window fills."""

import json
from collections.abc import Sequence
from dataclasses import replace

from assay.agent import prompts, skills, user_images
from assay.agent.reading import digest
from assay.agent.workbench import Workbench
from assay.core.errors import AssayError
from assay.models.conversation import Message, Reply, ToolMessage, UserText, images_in
from assay.models.images import Image, with_labels
from assay.task.records import Shown

_CHARS_PER_TOKEN = 3.5
_IMAGE_CHARS = 6000
"""An image takes about as many tokens as this much text."""
_FILLED_BY_LOOKUPS, _LEAST_FOR_A_TURN = 0.8, 0.1
"""Shares of the window. A summary is asked for only above the first."""
_LEAST_ROOM = 500
_FIXED_TOKENS = 1500
"""About what the system prompt and the tool list take."""


def append(bench: Workbench, message: UserText | ToolMessage) -> None:
    """Redact a message and add it. Once it has been sent, it can never be changed."""
    bench.task.work.history.append(replace(message, text=sendable(bench, message.text)))


def append_with_images(bench: Workbench, text: str) -> None:
    """Add text, with the user's images that are not yet in the history."""
    images = unsent_images(bench)
    unnamed = [image for image in images if image.label not in text]
    append(bench, UserText(with_labels(text, unnamed), images))


def unsent_images(bench: Workbench) -> tuple[Image, ...]:
    said = [message for message in bench.task.work.history if isinstance(message, UserText)]
    return user_images.unsent(bench, {image for message in said for image in message.images})


def sendable(bench: Workbench, text: str) -> str:
    return bench.secrets.redact(text).encode("utf-8", "replace").decode()


def close_open_calls(history: list[Message]) -> None:
    """Give a result to every call that a cancel or a crash left without one."""
    answered = set()
    for message in reversed(history):
        if isinstance(message, ToolMessage):
            answered.add(message.call_id)
        elif isinstance(message, Reply):
            history += [
                ToolMessage(call.id, prompts.INTERRUPTED_CALL, is_error=True)
                for call in message.calls
                if call.id not in answered
            ]
            return


def estimated_tokens(history: list[Message]) -> int:
    """The next prompt's size: the endpoint's last count, and a guess for the rest."""
    chars = 0
    for message in reversed(history):
        if isinstance(message, Reply):
            if message.usage.input_tokens:
                return message.usage.total + int(chars / _CHARS_PER_TOKEN)
            chars += sum(len(json.dumps(call.arguments)) for call in message.calls)
        chars += len(message.text) + _IMAGE_CHARS * len(images_in(message))
    return _FIXED_TOKENS + int(chars / _CHARS_PER_TOKEN)


def room_for_lookup(history: list[Message], window: int, lookups_left: int) -> int:
    """How many characters one of a turn's reads may take, so that the model gets to see them all.

    A turn that overflowed the window would be replaced by notes before it was ever sent.
    """
    asked = max(place for place, message in enumerate(history, 1) if isinstance(message, Reply))
    limit = max(
        window * _FILLED_BY_LOOKUPS, estimated_tokens(history[:asked]) + window * _LEAST_FOR_A_TURN
    )
    free = limit - estimated_tokens(history)
    # Most results need less than an equal share, so each may take nearly two.
    return max(int(free * _CHARS_PER_TOKEN * 2 / (lookups_left + 1)), _LEAST_ROOM)


def users_words(inbox: Sequence[str]) -> str:
    """The follow-ups in an inbox, without news that quotes files."""
    return "\n".join(each for each in inbox if each.startswith(prompts.STEERING.format(text="")))


async def take_news(bench: Workbench) -> str:
    """Empty the inbox. If it was empty, list the files that changed since the model read them."""
    task = bench.task
    await task.live.sync()
    edited = []
    for path in sorted(task.live.workspace.buffers().keys() & task.work.shown.keys()):
        try:
            lines = await task.live.read(path)
        except AssayError:
            continue
        if task.work.shown[path].digest and task.work.shown[path].digest != digest(lines or ()):
            task.work.shown[path] = Shown()
            edited.append(path)
    news, task.work.inbox = [*task.work.inbox], ()
    if edited and not news:
        news.append(f"The user has changed these files since you read them: {', '.join(edited)}.")
    return "\n\n".join([*news, await skills.invoked(bench, news)]).rstrip()
