"""Provider-neutral messages, and the interface of a model."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Protocol

from assay.core.errors import AssayError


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


@dataclass(frozen=True)
class UserText:
    """Text for the model, from the user or from Assay."""

    text: str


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


@dataclass(frozen=True)
class ToolMessage:
    """The answer to one `ToolCall`."""

    call_id: str
    text: str
    is_error: bool = False
    image: str = ""
    """A picture that goes with the text, as a `data:` URL."""


Message = UserText | Reply | ToolMessage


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
