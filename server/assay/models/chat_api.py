"""Anything that serves OpenAI's Chat Completions API: Ollama, llama.cpp, vLLM and hosted ones."""

from collections.abc import Sequence

import openai

from assay.config.settings import Settings
from assay.models.chat_format import read_chunks, write_messages
from assay.models.conversation import Reply, Request, Tool
from assay.models.credentials import base_url, given_key
from assay.models.failures import Rejection
from assay.models.remote import RemoteModel
from assay.models.shapes import Json, action_schema, openai_tools
from assay.models.transport import Transport, client_options

_OPTIONAL = {
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "temperature": r"(?i)temperature",
    "reasoning_effort": r"(?i)reasoning.effort|support thinking|think value",
    "stream_options": r"stream_options|include_usage",
    "response_format": r"(?i)response.format|json.schema|grammar",
}
"""Parameters that some endpoints reject, with the words that they use for each."""


class ChatModel(RemoteModel):
    path = "/chat/completions"
    usual_window = 128_000
    usual_reply_tokens = 16_000
    reads_printed_calls = True

    def __init__(self, settings: Settings) -> None:
        key = given_key(settings)
        options = client_options(openai, settings)
        # The SDK insists on a key. Without one, the header that would carry it is left out.
        client = openai.AsyncOpenAI(api_key=key or "unused", **options)
        headers = {} if key else {"Authorization": openai.omit}
        super().__init__(settings, Transport(openai, client, settings, headers))
        self._dropped: set[str] = set()

    def _body(self, request: Request, actions: Sequence[Tool]) -> Json:
        settings = self._settings
        optional = {
            "tools": openai_tools(request.tools) or None,
            self._length_parameter(): settings.max_reply_tokens,
            "temperature": settings.temperature,
            "reasoning_effort": settings.effort,
            "stream_options": {"include_usage": True},
            "response_format": _response_format(actions) if actions else None,
        }
        return {
            "model": settings.model,
            "stream": True,
            "messages": write_messages(request),
            **{k: v for k, v in optional.items() if v is not None and k not in self._dropped},
        }

    def _length_parameter(self) -> str:
        """Other servers may ignore the newer name silently; OpenAI rejects the older aloud."""
        first, second = "max_completion_tokens", "max_tokens"
        if base_url(self._settings):
            first, second = second, first
        return second if first in self._dropped else first

    def _read(self, events: Sequence[Json], request: Request) -> Reply:
        return read_chunks(events, request)

    def _give_way(self, rejection: Rejection, body: Json, request: Request) -> str | None:
        for name, words in _OPTIONAL.items():
            if name in body and rejection.mentions(words):
                self._dropped.add(name)
                return name
        return None


def _response_format(actions: Sequence[Tool]) -> Json:
    schema = {"name": "action", "schema": action_schema(actions)}
    return {"type": "json_schema", "json_schema": schema}
