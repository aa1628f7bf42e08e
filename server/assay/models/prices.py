"""What a model's tokens cost."""

from assay.config.settings import Settings
from assay.models.conversation import Usage


def cost(usage: Usage, settings: Settings) -> float | None:
    """US dollars, or None if no prices are set. There is no built-in list to go out of date."""
    prices = settings.prices
    if prices is None:
        return None
    cache_read = prices.input if prices.cache_read is None else prices.cache_read
    cache_write = prices.input if prices.cache_write is None else prices.cache_write
    uncached = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
    return (
        uncached * prices.input
        + usage.cached_tokens * cache_read
        + usage.cache_write_tokens * cache_write
        + usage.output_tokens * prices.output
    ) / 1_000_000
