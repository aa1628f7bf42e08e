"""What a self-hosted server tells about its model: llama.cpp, vLLM and Ollama each have a page."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from assay.models.shapes import Json

if TYPE_CHECKING:
    from assay.models.transport import Transport

TIMEOUT = 2.0
_OLLAMA_SMALLEST_WINDOW = 4096


@dataclass(frozen=True)
class Served:
    window: int | None = None
    has_tools: bool = True
    is_provisional: bool = False
    """The server will know better once it has loaded the model."""


async def probe(transport: "Transport", model: str) -> Served:
    props, models, running = await asyncio.gather(
        *(_page(transport, path) for path in ("/props", "/v1/models", "/api/ps"))
    )
    if "default_generation_settings" in props:
        has_tools = _field(props.get("chat_template_caps"), "supports_tools") is not False
        return Served(_count(props["default_generation_settings"], "n_ctx"), has_tools)
    if isinstance(running.get("models"), list):
        # Ollama cuts a long prompt silently, so a guess must be low.
        loaded = _entry(running["models"], "name", model, f"{model}:latest")
        window = _count(loaded, "context_length")
        return Served(window or _OLLAMA_SMALLEST_WINDOW, is_provisional=loaded is None)
    listed = _entry(models.get("data"), "id", model)
    return Served(_count(listed, "max_model_len") or _count(listed, "context_length"))


async def _page(transport: "Transport", path: str) -> Json:
    try:
        async with asyncio.timeout(TIMEOUT):
            return await transport.page(path)
    except TimeoutError:
        return {}


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _count(value: Any, key: str) -> int | None:
    count = _field(value, key)
    return count if isinstance(count, int) and count > 0 else None


def _entry(entries: Any, key: str, *names: str) -> Any:
    listed = entries if isinstance(entries, list) else []
    return next((entry for entry in listed if _field(entry, key) in names), None)
