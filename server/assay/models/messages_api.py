"""Claude, or anything else that serves Anthropic's Messages API."""

import re
from collections.abc import Sequence
from functools import cache

import anthropic
import httpx2

from assay.config.settings import Settings
from assay.errors import SetupError
from assay.models.conversation import ModelError, OnDelta, OnRetry, Reply, Request, Tool
from assay.models.credentials import given_key, key_variable, scrub
from assay.models.failures import Rejection
from assay.models.messages_format import read_events, signatures, write_messages
from assay.models.remote import RemoteModel
from assay.models.shapes import Json, anthropic_tools
from assay.models.transport import Transport, client_options

_OPTIONAL = {
    "eager_input_streaming": r"eager_input_streaming",
    "cache_control": r"cache_control",
    "output_config": r"output_config|effort",
    "thinking": r"(?i)adaptive|thinking(?!.{0,40}block)",
}
"""Parameters that older models and gateways reject, with the words that they use for each."""
_REPLY_LIMIT = re.compile(r"max_tokens: \d+ > (\d+)")


class MessagesModel(RemoteModel):
    path = "/v1/messages"
    usual_window = 200_000
    usual_reply_tokens = 32_000
    reads_printed_calls = False

    def __init__(self, settings: Settings) -> None:
        options = client_options(anthropic, settings)
        if key := given_key(settings):
            options[key_variable(settings).removeprefix("ANTHROPIC_").lower()] = key
        try:
            client = anthropic.AsyncAnthropic(**options)
        except anthropic.AnthropicError as error:
            raise SetupError(_unusable_profile(error)) from None
        if not key and client.credentials is None:
            raise SetupError(_unusable_profile("it cannot be read"))
        super().__init__(settings, Transport(anthropic, client, settings))
        self._dropped: set[str] = set()
        self._void_thoughts: set[str] = set()
        self._reply_limit: int | None = None

    def _may_be_self_hosted(self) -> bool:
        return super()._may_be_self_hosted() and "claude" not in self._settings.model

    async def reply(
        self, request: Request, on_retry: OnRetry, on_delta: OnDelta | None = None
    ) -> Reply:
        try:
            return await super().reply(request, on_retry)
        except anthropic.AnthropicError as error:
            # The transport has dealt with the API's errors; this one came from fetching a token.
            raise ModelError(_unusable_profile(error)) from None

    def _body(self, request: Request, actions: Sequence[Tool]) -> Json:
        effort = self._settings.effort
        cached = self._wanted(cache_control={"type": "ephemeral"})
        eager = self._wanted(eager_input_streaming=True)  # Or a long call looks like a stall.
        return {
            "model": self._settings.model,
            "max_tokens": self._reply_limit or self._reply_tokens(),
            "stream": True,
            "messages": write_messages(request.messages, self._void_thoughts),
            **cached,
            **self._wanted(
                # Its own breakpoint lets the next task and a compacted conversation reuse it.
                system=request.system and [{"type": "text", "text": request.system, **cached}],
                tools=[{**tool, **eager} for tool in anthropic_tools(request.tools)],
                thinking={"type": "adaptive", "display": "summarized"},
                output_config=effort and {"effort": effort},
            ),
        }

    def _wanted(self, **parameters: object) -> Json:
        return {
            key: value for key, value in parameters.items() if value and key not in self._dropped
        }

    def _read(self, events: Sequence[Json], request: Request) -> Reply:
        return read_events(events)

    def _give_way(self, rejection: Rejection, body: Json, request: Request) -> str | None:
        if rejection.mentions("signature"):
            # A task resumed with another model or account, or with a newer Assay's prompts.
            void = signatures(request.messages) - self._void_thoughts
            self._void_thoughts |= void
            return "the thinking of earlier turns" if void else None
        limit = _REPLY_LIMIT.search(rejection.message)
        if limit and self._reply_limit is None and int(limit[1]):
            self._reply_limit = int(limit[1])
            return f"replies of over {limit[1]} tokens"
        for name, words in _OPTIONAL.items():
            is_sent = name in body or any(name in tool for tool in body.get("tools", ()))
            if is_sent and rejection.mentions(words):
                self._dropped.add(name)
                return name
        return None


@cache
def build_error_types() -> None:
    """The SDK builds them at its first error, which would hold up the event loop for 0.2 s."""
    response = httpx2.Response(404, request=httpx2.Request("GET", "http://unused.invalid"))
    anthropic.NotFoundError("", response=response, body={"error": {"message": ""}})


def _unusable_profile(reason: object) -> str:
    return (
        f"The Anthropic profile gives no credentials ({scrub(str(reason))}). "
        "Put it right, or set ANTHROPIC_API_KEY."
    )
