"""What a server tells about its model. Each kind of server has a page of its own."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

if TYPE_CHECKING:
    from assay.models.transport import Transport

_OLLAMA_SMALLEST_WINDOW = 4096


@dataclass(frozen=True)
class Served:
    window: int | None = None
    longest_reply: int | None = None
    has_tools: bool = True
    is_provisional: bool = False
    """The server may know better once it has answered a prompt."""


async def probe_claude(transport: "Transport", model: str) -> Served:
    page = await transport.page(f"/v1/models/{quote(model, safe='')}")
    return Served(_count(page, "max_input_tokens"), _count(page, "max_tokens"))


async def probe(transport: "Transport", model: str) -> Served:
    paths = ("/props", "/api/ps", "/api/v0/models", "/v1/models")
    llama_cpp, ollama, lm_studio, models = await asyncio.gather(*map(transport.page, paths))
    if "default_generation_settings" in llama_cpp:
        has_tools = _field(llama_cpp.get("chat_template_caps"), "supports_tools") is not False
        return Served(_count(llama_cpp["default_generation_settings"], "n_ctx"), None, has_tools)
    if isinstance(ollama.get("models"), list):
        return await _probe_ollama(transport, model)
    window = _count(_entry(lm_studio.get("data"), "id", model), "loaded_context_length")
    listed = _entry(models.get("data"), "id", model)
    window = window or _count(listed, "max_model_len") or _count(listed, "context_length")
    return Served(window, is_provisional=window is None)


async def _probe_ollama(transport: "Transport", model: str) -> Served:
    """It tells the window only of a loaded model, and a request with no prompt loads one.

    That also reloads a model that another client had loaded with a window of its own.
    """
    await transport.page("/api/generate", {"model": model, "stream": False})
    running = (await transport.page("/api/ps")).get("models")
    window = _count(_entry(running, "name", model, f"{model}:latest"), "context_length")
    # Ollama cuts a long prompt silently, so a guess must be low.
    return Served(window or _OLLAMA_SMALLEST_WINDOW, is_provisional=window is None)


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _count(value: Any, key: str) -> int | None:
    count = _field(value, key)
    return count if isinstance(count, int) and count > 0 else None


def _entry(entries: Any, key: str, *names: str) -> Any:
    listed = entries if isinstance(entries, list) else []
    wanted = {name.lower() for name in names}
    return next((entry for entry in listed if str(_field(entry, key)).lower() in wanted), None)
