"""Querying a server for its model's limits and features. Each kind has its own URL for that."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple
from urllib.parse import quote

from assay.models.provider import Provider
from assay.models.shapes import Json

_OLLAMA_SMALLEST_WINDOW = 4096
_SMALL = re.compile(r"[\d.]+M|[0-3](\.\d+)?B")
"""Under four billion parameters, as Ollama spells a size."""


class ServedModel(NamedTuple):
    window: int | None = None
    longest_reply: int | None = None
    has_tools: bool = True
    is_provisional: bool = False
    """Whether to query again after the first reply, when the model will be loaded."""
    is_small: bool = False
    takes_images: bool = True
    """False only if the server says so."""


async def probe(provider: Provider, page: Callable[..., Awaitable[Json]]) -> ServedModel:
    model = provider.settings.model
    if provider.has_model_info and provider.sdk == "anthropic" and "claude" in model:
        told = await page(f"/v1/models/{quote(model, safe='')}")
        sees = _field(_field(told.get("capabilities"), "image_input"), "supported") is not False
        return ServedModel(
            _count(told, "max_input_tokens"), _count(told, "max_tokens"), takes_images=sees
        )
    if not (provider.has_model_info and provider.url):
        return ServedModel()
    paths = ("/props", "/api/ps", "/api/v0/models", "/v1/models")
    llama_cpp, ollama, lm_studio, models = await asyncio.gather(*map(page, paths))
    if "default_generation_settings" in llama_cpp:
        has_tools = _field(llama_cpp.get("chat_template_caps"), "supports_tools") is not False
        sees = _field(llama_cpp.get("modalities"), "vision") is not False
        window = _count(llama_cpp["default_generation_settings"], "n_ctx")
        return ServedModel(window, None, has_tools, takes_images=sees)
    if isinstance(ollama.get("models"), list):
        # It tells the window only of a loaded model, and a request with no prompt loads one. That
        # also reloads a model that another client had loaded with a window of its own.
        await page("/api/generate", {"model": model, "stream": False})
        running = (await page("/api/ps")).get("models")
        loaded = _entry(running, "name", model, f"{model}:latest")
        window = _count(loaded, "context_length")
        small = bool(_SMALL.fullmatch(str(_field(_field(loaded, "details"), "parameter_size"))))
        sees = _may_have((await page("/api/show", {"model": model})).get("capabilities"), "vision")
        # Ollama cuts a long prompt silently, so a guess must be low.
        return ServedModel(
            window or _OLLAMA_SMALLEST_WINDOW,
            is_provisional=not window,
            is_small=small,
            takes_images=sees,
        )
    window = _count(_entry(lm_studio.get("data"), "id", model), "loaded_context_length")
    listed = _entry(models.get("data"), "id", model)
    window = window or _count(listed, "max_model_len") or _count(listed, "context_length")
    sees = _may_have(_field(_field(listed, "architecture"), "input_modalities"), "image")
    return ServedModel(window, is_provisional=window is None, takes_images=sees)


def _may_have(features: Any, name: str) -> bool:
    return not isinstance(features, list) or name in features


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _count(value: Any, key: str) -> int | None:
    count = _field(value, key)
    return count if isinstance(count, int) and count > 0 else None


def _entry(entries: Any, key: str, *names: str) -> Any:
    listed = entries if isinstance(entries, list) else []
    wanted = {name.lower() for name in names}
    return next((entry for entry in listed if str(_field(entry, key)).lower() in wanted), None)
