"""Claude, or anything else that serves Anthropic's Messages API."""

import re
from collections.abc import Iterator, Sequence

from assay.models.conversation import Reply, Request, Tool, WordKind
from assay.models.failures import Rejection
from assay.models.messages_format import read_events, write_messages
from assay.models.probe import Served, probe_claude
from assay.models.remote import RemoteModel
from assay.models.shapes import Json, anthropic_tools

_REPLY_LIMIT = re.compile(r"max_tokens: \d+ > (\d+)")


class MessagesModel(RemoteModel):
    path = "/v1/messages"
    usual_window = 200_000
    usual_reply_tokens = 32_000
    reads_printed_calls = False
    optional = (
        ("eager_input_streaming", r"eager_input_streaming"),
        ("cache_control", r"cache_control"),
        ("cache marks", r"cache_control"),
        ("output_config", r"output_config|effort"),
        ("thinking", r"(?i)adaptive|thinking(?!.{0,40}block)"),
    )
    _reply_limit: int | None = None

    async def _probe(self) -> Served:
        if "claude" not in self._settings.model:
            return await super()._probe()
        return await probe_claude(self._transport, self._settings.model)

    def _body(self, request: Request, actions: Sequence[Tool]) -> Json:
        effort = self._settings.effort
        messages = write_messages(request.messages)
        cached = (
            {"cache_control": {"type": "ephemeral"}}
            if self._wanted(**{"cache marks": True})
            else {}
        )
        if "cache_control" in self._dropped:
            # An endpoint without automatic caching may still cache up to a marked block.
            messages[-1]["content"][-1] |= cached
        eager = self._wanted(eager_input_streaming=True)  # Or a long call looks like a stall.
        return self._wanted(
            max_tokens=self._reply_limit or self._reply_tokens(),
            messages=messages,
            # Its own breakpoint lets the next task and a compacted conversation reuse it.
            system=[{"type": "text", "text": request.system, **cached}] if request.system else None,
            tools=[{**tool, **eager} for tool in anthropic_tools(request.tools)] or None,
            thinking={"type": "adaptive", "display": "summarized"},
            output_config=effort and {"effort": effort},
            **cached,
        )

    def _words(self, event: Json) -> Iterator[tuple[WordKind, str]]:
        if event["type"] == "content_block_delta":
            yield "thinking", event["delta"].get("thinking") or ""
            yield "text", event["delta"].get("text") or ""

    def _read(self, events: Sequence[Json], request: Request) -> Reply:
        return read_events(events)

    def _give_way(self, rejection: Rejection, request: Request) -> str | None:
        limit = _REPLY_LIMIT.search(rejection.message)
        if limit and self._reply_limit is None and int(limit[1]):
            self._reply_limit = int(limit[1])
            return f"replies of over {limit[1]} tokens"
        return super()._give_way(rejection, request)
