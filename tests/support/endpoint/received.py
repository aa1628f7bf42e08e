"""A request as the endpoint saw it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

BYTES_PER_TOKEN = 4


@dataclass
class Received:
    provider: str
    """The wire format: `anthropic`, `openai` for Chat Completions, or `responses`."""
    body: dict
    headers: dict
    size: int
    at: float
    port: int
    """The client's port, which tells one connection from another."""
    path: str
    cloud: str | None
    extends_previous: bool = False
    """It repeats the whole of the previous request, and adds to it."""

    @property
    def tokens(self):
        return self.size // BYTES_PER_TOKEN

    @cached_property
    def messages(self):
        """The conversation, without the system prompt."""
        if self.provider == "responses":
            runs = groupby(self.body.get("input", []), _role)
            return [{"role": role, "content": list(items)} for role, items in runs]
        return [m for m in self.body.get("messages", []) if m.get("role") != "system"]

    @cached_property
    def system(self):
        inline = [m for m in self.body.get("messages", []) if m.get("role") == "system"]
        return _text([self.body.get("system"), self.body.get("instructions"), inline])

    @cached_property
    def answered(self):
        """How many messages there are up to the last assistant turn, that one included."""
        turns = [n for n, m in enumerate(self.messages, 1) if m.get("role") == "assistant"]
        return max(turns, default=0)

    @cached_property
    def text(self):
        """All text: the system prompt, the tools and every message."""
        return _text([self.system, self.body.get("tools"), self.messages])

    @cached_property
    def last(self):
        """The tool results and user text that follow the last assistant turn."""
        return _text(self.messages[self.answered :])


_NOT_TEXT = {"role", "type", "id", "tool_use_id", "tool_call_id", "signature", "cache_control"}
_NOT_TEXT |= {"call_id", "encrypted_content", "status", "phase"}


def _role(item):
    return item.get("role", "tool" if item.get("type") == "function_call_output" else "assistant")


def _text(value):
    return "\n".join(_strings(value))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in _NOT_TEXT])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
