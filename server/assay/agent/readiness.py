"""Checking before each call to the model that the task could still be verified."""

import asyncio

from assay.agent.workbench import Workbench
from assay.system.folders import cache_folder
from assay.system.storage import StorageError, require_room


async def require_ready(bench: Workbench) -> None:
    """Raises SetupError if the workspace is gone, or the checks would have nowhere to run."""
    bench.task.live.workspace.require_present()
    if bench.task.description.ask:
        return
    bench.verifier.require_set_up()
    try:
        await asyncio.to_thread(require_room, cache_folder())
    except StorageError:
        # The overlay does without the cache.
        if await bench.isolation.method() == "mirror":
            raise
