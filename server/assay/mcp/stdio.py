"""The MCP server's process: its streams, and its end."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from assay.engine.order import Order
from assay.engine.outside_loop import UNNAMED_TASK
from assay.engine.request import order_for, root_for
from assay.errors import AssayError, SetupError
from assay.plain import printable

_REFUSED = 2


def serve(
    root: Path | None, file: Path | None, checks: Sequence[str], cases: Sequence[str]
) -> NoReturn:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    try:
        _require_sdk()
        task = None if file else UNNAMED_TASK
        folder, order = root_for(root), order_for(task, file=file, checks=checks, cases=cases)
    except AssayError as error:
        sys.stderr.write(f"assay: {printable(str(error))}\n")
        sys.exit(_REFUSED)
    status = asyncio.new_event_loop().run_until_complete(_serve(folder, order))
    sys.stderr.flush()
    # Everything is closed and saved. After a signal, the SDK's thread still waits on stdin.
    os._exit(status)


def _require_sdk() -> None:
    try:
        # The SDK's first major version has no such module.
        import mcp.server.context  # noqa: F401
    except ImportError as error:
        raise SetupError(
            f"`assay mcp` needs the MCP SDK, version 2 ({error}). In a clone of Assay, install it "
            "with its extra: uv tool install '.[mcp]'"
        ) from error


async def _serve(root: Path, order: Order) -> int:
    from assay.mcp.server import Tools

    loop, tools, over = asyncio.get_running_loop(), Tools(root, order), asyncio.Event()
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(over.set))
    serving = asyncio.create_task(tools.serve())
    serving.add_done_callback(lambda _: over.set())
    await over.wait()
    await tools.close()
    if serving.done() and (error := serving.exception()):
        logging.getLogger(__name__).error("The connection failed: %r", error)
        return 1
    return 0
