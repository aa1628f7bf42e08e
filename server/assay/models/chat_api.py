"""Anything that serves OpenAI's Chat Completions API: Ollama, llama.cpp, vLLM and hosted ones."""

import re
from collections.abc import Iterator, Sequence

from assay.models.chat_format import opaque_names, read_chunks, words, write_messages
from assay.models.conversation import Reply, Request, Tool, WordKind
from assay.models.failures import Rejection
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
        ("cache_control", r"cache_control"),
    )
    _reasons_on_every_turn = False

    def _body(self, request: Request, actions: Sequence[Tool]) -> Json:
        settings = self._settings
        shape = {"type": "json_schema", "json_schema": action_format(actions)}
        messages = write_messages(request, self._dropped)
        for turn in messages:
            if self._reasons_on_every_turn and turn["role"] == "assistant":
                turn.setdefault("reasoning_content", "")
        return self._wanted(
            messages=messages,
            # Claude caches only when it is asked to, also behind a router.
            cache_control={"type": "ephemeral"} if "claude" in settings.model else None,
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

    def _give_way(self, rejection: Rejection, request: Request) -> str | None:
        if rejection.mentions(r"reasoning_content.*(passed back|is missing)"):
            # The turn came without any, or from another model.
            was_padded, self._reasons_on_every_turn = self._reasons_on_every_turn, True
            return None if was_padded else "turns that lack reasoning_content"
        for name in sorted(opaque_names(request) - self._dropped):
            if rejection.mentions(rf"[.'\"`]{re.escape(name)}\b"):
                self._dropped.add(name)
                return f"{name} in the history"
        return super()._give_way(rejection, request)

    def _words(self, event: Json) -> Iterator[tuple[WordKind, str]]:
        return words(event)

    def _read(self, events: Sequence[Json], request: Request) -> Reply:
        return read_chunks(events, request)
