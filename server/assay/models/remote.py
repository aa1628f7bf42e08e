"""A model behind an HTTP API: all that the two providers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from assay.config.settings import Settings
from assay.models.conversation import OnDelta, OnRetry, Reply, Request, Tool
from assay.models.credentials import base_url
from assay.models.estimate import with_usage
from assay.models.failures import Rejection, TransientError, explain
from assay.models.plain import without_tools
from assay.models.printed import with_printed_call
from assay.models.probe import Served, probe
from assay.models.retries import with_retries
from assay.models.shapes import Json
from assay.models.transport import Transport

_NO_TOOLS = (
    r"(?i)(not|n't) support (tool|function)|tools? (use |calling )?(is |are )?not supported"
    r"|--jinja|--enable-auto-tool-choice|--tool-call-parser|endpoints found that support tool"
)


class RemoteModel(ABC):
    path: ClassVar[str]
    usual_window: ClassVar[int]
    usual_reply_tokens: ClassVar[int]
    reads_printed_calls: ClassVar[bool]
    """Whether a call in the text counts even where tools are native."""

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._settings = settings
        self._transport = transport
        self._served = None if self._may_be_self_hosted() else Served()
        self._refused_tools = False

    @abstractmethod
    def _body(self, request: Request, actions: Sequence[Tool]) -> Json:
        """`actions` are the tools that the reply must call in JSON text, if any."""

    @abstractmethod
    def _read(self, events: Sequence[Json], request: Request) -> Reply: ...

    @abstractmethod
    def _give_way(self, rejection: Rejection, body: Json, request: Request) -> str | None:
        """Stop sending what the endpoint objects to, and name it. Each thing is given up once."""

    def _may_be_self_hosted(self) -> bool:
        return base_url(self._settings) is not None

    async def context_window(self) -> int:
        if not self._settings.context_window:
            await self._ask_server()
        return self._window() - min(self._reply_tokens(), self._window() // 2)

    def _window(self) -> int:
        told = self._served.window if self._served else None
        return self._settings.context_window or told or self.usual_window

    def _reply_tokens(self) -> int:
        return self._settings.max_reply_tokens or min(self.usual_reply_tokens, self._window() // 4)

    async def _ask_server(self) -> Served:
        if self._served is None:
            self._served = await probe(self._transport, self._settings.model)
        return self._served

    async def _has_native_tools(self) -> bool:
        if self._settings.tool_calls != "auto":
            return self._settings.tool_calls == "native"
        return not self._refused_tools and (await self._ask_server()).has_tools

    async def reply(
        self, request: Request, on_retry: OnRetry, on_delta: OnDelta | None = None
    ) -> Reply:
        reply = await with_retries(lambda: self._attempt(request, on_retry), on_retry)
        if self._served and self._served.is_provisional:
            self._served = None
        return with_usage(reply, request)

    async def _attempt(self, request: Request, on_retry: Callable[[str], None]) -> Reply:
        while True:
            is_native = await self._has_native_tools()
            sent = request if is_native else without_tools(request)
            body = self._body(sent, () if is_native else request.tools)
            answer = await self._transport.stream(self.path, body)
            if not isinstance(answer, Rejection):
                break
            unwanted = self._unwanted(answer, body, sent)
            if unwanted is None:
                if answer.status == 503 and self._may_be_self_hosted():
                    self._served = None  # llama.cpp tells nothing while it loads its model.
                raise explain(answer, self._settings, self._transport.address)
            on_retry(f"The model endpoint does not take {unwanted}. Trying without.")
        try:
            reply = self._read(answer, request)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise TransientError("sent events that do not follow its API") from None
        if is_native and not self.reads_printed_calls:
            return reply
        return with_printed_call(reply, request.tools)

    def _unwanted(self, rejection: Rejection, body: Json, request: Request) -> str | None:
        if rejection.is_too_long:
            return None
        if (
            "tools" in body
            and self._settings.tool_calls == "auto"
            and rejection.mentions(_NO_TOOLS)
        ):
            self._refused_tools = True
            return "native tools"
        return self._give_way(rejection, body, request) if rejection.status in (400, 422) else None

    async def close(self) -> None:
        await self._transport.close()
