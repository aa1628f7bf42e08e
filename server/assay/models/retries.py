"""Bounded retries that the user can see and cancel. The SDKs' own are neither, so they are off."""

import asyncio
import random
from collections.abc import Awaitable, Callable

from assay.models.conversation import ModelError, Reply
from assay.models.failures import TransientError

WAITS: tuple[float, ...] = (0.5, 1, 2, 4, 8, 16)
"""Seconds before each retry, unless the endpoint says how long to wait."""
LONGEST_WAIT = 60


async def with_retries(
    attempt: Callable[[], Awaitable[Reply]], on_retry: Callable[[str], None]
) -> Reply:
    for number, usual in enumerate(WAITS, 1):
        try:
            return await attempt()
        except TransientError as error:
            asked = error.retry_after
            wait = usual * random.uniform(0.75, 1) if asked is None else min(asked, LONGEST_WAIT)
            on_retry(f"The model endpoint {error}. Retry {number} of {len(WAITS)} in {wait:.1f} s.")
        await asyncio.sleep(wait)
    try:
        return await attempt()
    except TransientError as error:
        raise ModelError(
            f"The model endpoint {error}, and {len(WAITS)} retries did not help. {error.remedy}"
        ) from None
