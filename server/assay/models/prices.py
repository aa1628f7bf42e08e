"""What a reply cost: in tokens, and by the user's `prices` or else the table of genai-prices."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from assay.config.settings import Settings
from assay.models.conversation import Message, Reply, Request, Usage
from assay.models.provider import Provider

_CHARACTERS_PER_TOKEN = 4
_SAME_PRICE = {"claude-sonnet-5-6": "claude-sonnet-5-5", "claude-opus-5-6": "claude-opus-5-5"}
"""Models that came out after the oldest table allowed. The table's own row wins once it has one."""


class Listing(NamedTuple):
    cost: Callable[[Usage], float]
    window: int | None


def cost(reply: Reply, settings: Settings) -> float | None:
    """US dollars, or None if the price is not known."""
    prices, usage = settings.prices, reply.usage
    if prices is None:
        return reply.listed_cost
    cache_read = prices.input if prices.cache_read is None else prices.cache_read
    cache_write = prices.input if prices.cache_write is None else prices.cache_write
    uncached = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
    return (
        uncached * prices.input
        + usage.cached_tokens * cache_read
        + usage.cache_write_tokens * cache_write
        + usage.output_tokens * prices.output
    ) / 1_000_000


def listing(provider: Provider) -> Listing | None:
    """The model's row in the installed table, which is never updated over the network. It blocks.

    A chosen endpoint is looked up by its address, so that a local server is not taken for the
    hosted one whose model it runs.
    """
    if provider.is_local:
        return None
    import genai_prices

    settings, url = provider.settings, provider.url
    newer = next((name for name in _SAME_PRICE if name in settings.model), "")
    for name in (settings.model, settings.model.replace(newer, _SAME_PRICE.get(newer, ""))):
        with suppress(LookupError):
            seller, row = genai_prices.data_snapshot.get_snapshot().find_provider_model(
                name, None, None if url else settings.provider, url
            )
            break
    else:
        return None

    def listed_cost(usage: Usage) -> float:
        # The table refuses parts that add up to more than their whole.
        sent = max(usage.input_tokens, usage.cached_tokens + usage.cache_write_tokens)
        counts = genai_prices.Usage(
            input_tokens=sent,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        return float(row.calc_price(counts, seller).total_price)

    # A row without prices would come to nothing, and a cost limit would never bind.
    return Listing(listed_cost, row.context_window) if listed_cost(Usage(1, 1)) else None


def with_usage(reply: Reply, request: Request) -> Reply:
    """`reply`, with estimated usage if none was reported, so that budgets still apply."""
    if reply.usage.total:
        return reply
    tools = sum(len(tool.description) + len(str(tool.schema)) for tool in request.tools)
    sent = len(request.system) + tools + sum(map(_size, request.messages))
    received = _size(reply) + len(reply.reasoning)
    usage = Usage(sent // _CHARACTERS_PER_TOKEN + 1, received // _CHARACTERS_PER_TOKEN + 1)
    return replace(reply, usage=usage)


def _size(message: Message) -> int:
    calls = message.calls if isinstance(message, Reply) else ()
    return len(message.text) + sum(len(call.name) + len(str(call.arguments)) for call in calls)
