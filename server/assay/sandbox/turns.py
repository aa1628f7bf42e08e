"""Taking turns, for runs that share ports, temporary folders or the user's services."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

from assay.system.folders import make_private, state_folder

_QUEUES: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


@asynccontextmanager
async def turn() -> AsyncIterator[None]:
    """Wait for exclusive use of the shared resources, across all the user's Assay processes."""
    from filelock import AsyncFileLock  # It takes 10 ms, and most runs need no turn.

    file = make_private(state_folder()) / "network.lock"
    # The file lock is polled, so it alone would not serve this process's runs in order.
    queue = _QUEUES.setdefault(asyncio.get_running_loop(), asyncio.Lock())
    async with queue, AsyncFileLock(file, mode=0o600, run_in_executor=False):
        yield
