"""Provider-neutral messages, and the interface of a model."""

import operator
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from enum import StrEnum
from itertools import takewhile
from typing import Any, Literal, NamedTuple, Protocol

from assay.core.errors import AssayError
from assay.models.images import Image


def never_empty(text: str) -> str:
    """`text`, or a placeholder, since endpoints reject an empty message or tool result."""
    return text if text.strip() else "(empty)"


@dataclass(frozen=True)
class Usage:
    """The tokens of one reply, or of several."""

    input_tokens: int = 0
    """All input, whether read from the cache, written to it or neither."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(operator.add, astuple(self), astuple(other)))

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens


class ToolSpec(NamedTuple):
    name: str
    description: str
    schema: Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """The model's request to run a tool."""

    id: str
    name: str
    arguments: Mapping[str, Any]


class Stop(StrEnum):
    DONE = "done"
    """The reply is whole, with or without calls."""
    CUT_OFF = "cut_off"
    """It reached the limit on a reply's length."""
    UNREADABLE = "unreadable"
    """It tried to call a tool, and the call cannot be read."""
    REFUSED = "refused"
    STOPPED = "stopped"
    """The endpoint ended it for another reason, such as a deadline."""


@dataclass(frozen=True)
class UserText:
    """Text for the model, from the user or from Assay."""

    text: str
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class Reply:
    """One turn of the model. It has calls only if it stopped as `DONE`."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Stop = Stop.DONE
    reasoning: str = ""
    usage: Usage = Usage()
    wire: Mapping[str, Any] = field(default_factory=dict)
    """JSON that the adapter needs to send this turn back unchanged, such as signed thinking."""
    listed_cost: float | None = None
    """US dollars by the table of prices, if the model is in it."""
    stop_reason: str = ""
    """The endpoint's own word for why the reply ended."""


@dataclass(frozen=True)
class ToolMessage:
    """The answer to one `ToolCall`."""

    call_id: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()


Message = UserText | Reply | ToolMessage


def images_in(message: Message) -> tuple[Image, ...]:
    return () if isinstance(message, Reply) else message.images


def unseen(message: Message, only: Container[Image] | None = None) -> Message:
    """The message without its images, or those in `only`, for a model that cannot take them."""
    kept = tuple(each for each in images_in(message) if only is not None and each not in only)
    if isinstance(message, Reply) or kept == message.images:
        return message
    return replace(message, text=f"{message.text}\nYou cannot be shown this image.", images=kept)


def new_user_images(messages: Sequence[Message]) -> list[Image]:
    """The user's images that the model has not replied to yet."""
    new = takewhile(lambda message: not isinstance(message, Reply), reversed(messages))
    return [image for message in new if isinstance(message, UserText) for image in message.images]


class Request(NamedTuple):
    system: str
    tools: Sequence[ToolSpec]
    messages: Sequence[Message]
    """Starts with a `UserText`. Each `Reply` is followed by one result per call, then any text."""
    json_actions: str = ""
    """How to write an action as JSON: added to the system prompt where tools are not native."""


class ModelError(AssayError):
    """The endpoint failed, and retrying did not or would not help."""


class ContextFullError(ModelError):
    """The prompt does not fit the model's context window."""


class ImageRefusedError(ModelError):
    """The model cannot be sent an image that the user has just attached."""


WordKind = Literal["text", "thinking"]
OnDelta = Callable[[WordKind, str], None]
OnRetry = Callable[[str], None]


class Model(Protocol):
    async def context_window(self) -> int:
        """How many tokens the prompt may hold, with room left for a reply."""

    async def uses_tools(self) -> bool:
        """False for a small model that works better without tools. Its replies are kept short."""

    async def reply(
        self, request: Request, on_retry: OnRetry, on_delta: OnDelta | None = None
    ) -> Reply:
        """The next turn.

        `on_retry` is told of each wait, in a sentence for the user. `on_delta` is given the words
        as they arrive, only for display: after a retry they begin again.
        """

    async def close(self) -> None:
        """Release connections."""
