"""Anything that serves OpenAI's Chat Completions API: Ollama, llama.cpp, vLLM and hosted ones."""

from collections.abc import Sequence

from assay.models.chat_format import read_chunks, write_messages
from assay.models.conversation import Reply, Request, Tool
from assay.models.remote import RemoteModel
from assay.models.shapes import Json, action_format, openai_tools


class ChatModel(RemoteModel):
    path = "/chat/completions"
    optional = (
        ("max_tokens", r"max_tokens"),
        ("max_completion_tokens", r"max_completion_tokens"),
        ("temperature", r"(?i)temperature"),
        ("reasoning_effort", r"(?i)reasoning.effort|support thinking|think value"),
        ("stream_options", r"stream_options|include_usage"),
        ("response_format", r"(?i)response.format|json.schema|grammar"),
    )

    def _body(self, request: Request, actions: Sequence[Tool]) -> Json:
        settings = self._settings
        shape = {"type": "json_schema", "json_schema": action_format(actions)}
        return self._wanted(
            messages=write_messages(request),
            tools=openai_tools(request.tools) or None,
            temperature=settings.temperature,
            reasoning_effort=settings.effort,
            stream_options={"include_usage": True},
            response_format=shape if actions else None,
            **{self._length_parameter(): settings.max_reply_tokens},
        )

    def _length_parameter(self) -> str:
        """Other servers may ignore the newer name silently; OpenAI rejects the older aloud."""
        first, second = "max_completion_tokens", "max_tokens"
        if self._provider.url:
            first, second = second, first
        return second if first in self._dropped else first

    def _read(self, events: Sequence[Json], request: Request) -> Reply:
        return read_chunks(events, request)
