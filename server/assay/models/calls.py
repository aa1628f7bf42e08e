"""Parsing and validating the tool calls in a model's reply, for every adapter."""

import hashlib
import json
import math
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from assay.models.conversation import Reply, Stop, ToolCall
from assay.models.shapes import Json


def new_call_id() -> str:
    # Nine letters or digits, because Mistral's chat templates accept nothing else.
    return secrets.token_hex(5)[:9]


def portable_id(call_id: str) -> str:
    """A call id that every provider accepts, for a task that is resumed with another one."""
    if re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", call_id):
        return call_id
    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:24]


def read_object(text: str) -> Json | None:
    """The JSON object that `text` is, or None. Nothing is repaired."""
    try:
        value = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def read_arguments(value: Any) -> Json | None:
    """A call's arguments, given as an object, as JSON text or, if there are none, not at all."""
    if value is None or value == "":
        return {}
    if isinstance(value, str):
        return read_object(value)
    return value if isinstance(value, dict) else None


def read_call(call_id: str, name: str, arguments: Any) -> ToolCall | None:
    read = read_arguments(arguments)
    return ToolCall(call_id, name, read) if name and read is not None else None


def with_calls(reply: Reply, calls: Sequence[ToolCall | None]) -> Reply:
    """A whole reply has all of its calls, or none if one of them cannot be read."""
    if reply.stop is not Stop.DONE:
        return reply
    if not all(calls):
        return replace(reply, stop=Stop.UNREADABLE)
    return replace(reply, calls=tuple(filter(None, calls)))


def _finite(text: str) -> float:
    """Guard against NaN and infinity, which Python parses but no endpoint accepts."""
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
