"""A model behind an HTTP API: all that the wire formats have in common."""

import asyncio
import json
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from assay.models.conversation import (
    ImageRefusedError,
    Message,
    ModelError,
    OnDelta,
    OnRetry,
    Reply,
    Request,
    Stop,
    ToolMessage,
    ToolSpec,
    WordKind,
    images_in,
    new_user_images,
    unseen,
)
from assay.models.failures import NEEDS_RESPONSES, RejectedError, TransientError, explain
from assay.models.images import Image
from assay.models.prices import Listing, with_usage
from assay.models.printed import with_printed_call, without_tools
from assay.models.probe import ServedModel, probe
from assay.models.provider import Provider
from assay.models.python_calls import with_python_calls
from assay.models.shapes import Json
from assay.models.think_tags import ThinkTags

if TYPE_CHECKING:
    from assay.models.transport import Transport

WAITS: tuple[float, ...] = (0.5, 1, 2, 4, 8, 16)
"""Seconds before each retry, unless the endpoint says how long to wait."""
LONGEST_WAIT = 120
"""If the endpoint asks for more seconds than this, the task stops and says so."""
_SMALL_REPLY_TOKENS = 1000
_RACING_TEMPERATURE = 0.7
"""At 0, the drafts of a race would all be the same."""
_NO_TOOLS = (
    r"(?i)(not|n't) support (tool|function)|tools? (use |calling )?(is |are )?not supported"
    r"|--jinja|--enable-auto-tool-choice|--tool-call-parser|endpoints found that support tool"
)


class RemoteModel(ABC):
    path: ClassVar[str]
    optional: ClassVar[Sequence[tuple[str, str]]]
    """Parameters that some endpoints reject, with the words that they use for each."""
    usual_window: ClassVar[int] = 128_000
    usual_reply_tokens: ClassVar[int] = 16_000
    reads_printed_calls: ClassVar[bool] = True
    """Whether a call in the text counts even where tools are native."""

    def __init__(self, provider: Provider, transport: "Transport", listing: Listing | None) -> None:
        self.listing = listing
        self._provider = provider
        self._settings = provider.settings
        self._transport = transport
        self._served: ServedModel | None = None
        self._has_replied = False
        self._offered: set[str] = set()
        self._dropped: set[str] = set()
        self._rejected_wires: set[str] = set()
        self._rejected_images: set[Image] = set()
        self._rejected_tools: set[str] = set()

    @abstractmethod
    def _body(self, request: Request, actions: Sequence[ToolSpec]) -> Json:
        """`actions` are the tools that the reply must call in JSON text, if any."""

    @abstractmethod
    def _words(self, event: Json) -> Iterator[tuple[WordKind, str]]:
        """What the event adds to the reply's text or thinking."""

    @abstractmethod
    def _read(self, events: Sequence[Json], request: Request) -> Reply: ...

    def _may_send(self, name: str) -> bool:
        self._offered.add(name)
        return name not in self._dropped

    def _wanted(self, **parameters: Any) -> Json:
        """The `parameters` that have a value, and that the endpoint has not rejected."""
        return {k: v for k, v in parameters.items() if v is not None and self._may_send(k)}

    def _drop_parameter(self, rejection: RejectedError, request: Request) -> str | None:
        """Stop sending the optional parameter that was rejected, and return its name."""
        for name, words in self.optional:
            if name in self._offered - self._dropped and rejection.mentions(words):
                self._dropped.add(name)
                return name
        return None

    async def _served_model(self) -> ServedModel:
        self._served = self._served or await probe(self._provider, self._transport.page)
        return self._served

    async def context_window(self) -> int:
        if not self._settings.context_window:
            await self._served_model()
        return self.window - min(self._reply_tokens(), self.window // 2)

    @property
    def window(self) -> int:
        """The size of the context window in tokens, from the best source so far."""
        told, listed = self._served and self._served.window, self.listing and self.listing.window
        return self._settings.context_window or told or listed or self.usual_window

    def _reply_tokens(self) -> int:
        longest = (self._served and self._served.longest_reply) or self.usual_reply_tokens
        return self._settings.max_reply_tokens or min(longest, self.window // 4)

    async def uses_tools(self) -> bool:
        settings = self._settings
        is_small = settings.tool_calls == "auto" and (await self._served_model()).is_small
        if not (is_small or settings.tool_calls == "none"):
            return True
        # Ollama's own defaults are a temperature of 1 and no limit, and such a model then rambles.
        longest, heat = settings.max_reply_tokens or _SMALL_REPLY_TOKENS, settings.temperature
        if heat is None:
            heat = _RACING_TEMPERATURE if settings.race > 1 else 0
        self._settings = replace(settings, max_reply_tokens=longest, temperature=heat)
        return False

    async def _has_native_tools(self) -> bool:
        if self._settings.tool_calls != "auto":
            return self._settings.tool_calls != "json"
        return "tools" not in self._dropped and (await self._served_model()).has_tools

    async def reply(
        self, request: Request, on_retry: OnRetry, on_delta: OnDelta | None = None
    ) -> Reply:
        """Get a reply, with retries. The SDKs' own are off: users cannot see or cancel them."""
        for number, usual in enumerate(WAITS, 1):
            try:
                return await self.attempt(request, on_retry, on_delta)
            except TransientError as error:
                asked, jittered = error.retry_after, usual * random.uniform(0.75, 1)
                if asked is not None and asked > LONGEST_WAIT:
                    raise error.too_long_to_wait() from None
                wait = jittered if asked is None else asked
                when = f"Retry {number} of {len(WAITS)} in {wait:.1f} s."
                on_retry(f"The model endpoint {error}. {when}")
            await asyncio.sleep(wait)
        try:
            return await self.attempt(request, on_retry, on_delta)
        except TransientError as error:
            raise ModelError(
                f"The model endpoint {error}, and {len(WAITS)} retries did not help.", error.remedy
            ) from None

    async def attempt(self, request: Request, on_retry: OnRetry, on_delta: OnDelta | None) -> Reply:
        """Try once, dropping any parameters that are rejected. Raises `TransientError`."""
        if new_user_images(request.messages) and not (await self._served_model()).takes_images:
            raise ImageRefusedError(f"The model {self._settings.model} takes no images.")
        while True:
            is_native = await self._has_native_tools()
            tools = [tool for tool in request.tools if tool.name not in self._rejected_tools]
            request = request._replace(tools=tools)
            sent = request if is_native else without_tools(request)
            sent = sent._replace(messages=[*map(self._without_rejected_parts, sent.messages)])
            body = self._body(sent, () if is_native else request.tools)
            body |= {"model": self._settings.model, "stream": True}
            try:
                events = await self._transport.stream(self.path, body, self._listener(on_delta))
                break
            except RejectedError as rejection:
                unwanted = self._unwanted(rejection, sent) or self._drop_image(rejection, sent)
                if unwanted is None:
                    if rejection.status == 503:
                        self._served = None  # llama.cpp tells nothing while it loads its model.
                    raise explain(rejection, self._provider, self._transport.address) from None
            on_retry(f"The model endpoint does not take {unwanted}. Trying another way.")
        with _malformed_events_as_transient():
            reply = self._read(events, request)
        if self.reads_printed_calls or not is_native:
            reply = with_printed_call(reply, request.tools)
        elif not reply.calls and _prints_a_call(reply, request.tools):
            reply = replace(reply, stop=Stop.UNREADABLE)
        if self._served and self._served.is_provisional and not self._has_replied:
            self._served = None
        self._has_replied = True
        reply = with_usage(reply, request)
        return replace(reply, listed_cost=self.listing.cost(reply.usage)) if self.listing else reply

    def _listener(self, on_delta: OnDelta | None) -> Callable[[Json], None]:
        tell = ThinkTags(on_delta or (lambda *_: None))

        def listen(event: Json) -> None:
            with _malformed_events_as_transient():
                said = [(kind, str(words)) for kind, words in self._words(event) if words]
            for each in said:
                tell(*each)

        return listen

    def _unwanted(self, rejection: RejectedError, request: Request) -> str | None:
        if rejection.is_too_long or rejection.mentions(NEEDS_RESPONSES):
            return None
        if request.tools and self._settings.tool_calls == "auto" and rejection.mentions(_NO_TOOLS):
            self._dropped.add("tools")
            return "native tools"
        if rejection.status not in (400, 422):
            return None
        if rejection.mentions("signature|invalid_encrypted_content"):
            # A task resumed with another model or account, or with a newer Assay's prompts.
            wires = {
                json.dumps(m.wire) for m in request.messages if isinstance(m, Reply) and m.wire
            }
            self._rejected_wires |= wires
            return "the thinking of earlier turns" if wires else None
        return self._drop_parameter(rejection, request) or self._drop_tool(rejection, request)

    def _drop_tool(self, rejection: RejectedError, request: Request) -> str | None:
        """Stop offering an MCP server's tool if the error names it, or its place in the list."""
        for place, tool in enumerate(request.tools):
            named = rf"(tools|function_declarations)[.\[]{place}\b|\b{re.escape(tool.name)}\b"
            if "__" in tool.name and rejection.mentions(named):
                self._rejected_tools.add(tool.name)
                return f"the tool {tool.name}"
        return None

    def _drop_image(self, rejection: RejectedError, request: Request) -> str | None:
        """Stop sending the newest image, if the error may be about images, or its size.

        The task may depend on one that the user has just attached, so that raises instead.
        """
        is_named = rejection.names_images(self._settings.model)
        if not (is_named or rejection.is_about_content):
            return None
        new = new_user_images(request.messages)
        suspects = (m for m in request.messages if is_named or isinstance(m, ToolMessage))
        if images := [image for m in suspects for image in images_in(m) if image not in new]:
            self._rejected_images.add(images[-1])
            return "this image"
        if new:
            raise ImageRefusedError(
                f"The model {self._settings.model} refused the request with the image "
                f"(HTTP {rejection.status}: {rejection.message}). It may take no images."
            )
        return None

    def _without_rejected_parts(self, message: Message) -> Message:
        message = unseen(message, self._rejected_images)
        void = self._rejected_wires
        if void and isinstance(message, Reply) and json.dumps(message.wire) in void:
            return replace(message, wire={})
        return message

    async def close(self) -> None:
        await self._transport.close()


def _prints_a_call(reply: Reply, tools: Sequence[ToolSpec]) -> bool:
    """A model with native tools may quote JSON, so that counts only if it is the whole reply."""
    printed = with_printed_call(reply, tools)
    if printed is reply:
        return False
    as_python = with_python_calls(reply, {tool.name: tool for tool in tools})
    return as_python is not reply or (bool(printed.calls) and not printed.text)


@contextmanager
def _malformed_events_as_transient() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError):
        raise TransientError("sent events that do not follow its API") from None
