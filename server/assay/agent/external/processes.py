"""A program that runs beside a task, and must not outlive it."""

import asyncio
import os
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, Any

from assay.core.text import one_line
from assay.sandbox import supervisor
from assay.sandbox.output import Output
from assay.sandbox.process import APART, to_the_end
from assay.sandbox.supervisor.descendants import end_marked

_WATCH = (
    "import sys; sys.stdin.read(); "
    "from assay.sandbox.supervisor.descendants import end_marked; end_marked(sys.argv[1])"
)
_LAST_BYTES = 400


@asynccontextmanager
async def marked() -> AsyncIterator[dict[str, str]]:
    """Yield environment variables. Any process that inherits them is killed when the block ends."""
    mark = secrets.token_hex(8)
    # The system closes its stdin however Assay dies.
    watcher = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", _WATCH, mark),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **APART,
    )

    async def end() -> None:
        await asyncio.to_thread(end_marked, mark)
        if watcher.returncode is None:
            watcher.kill()
        await watcher.wait()

    try:
        yield {supervisor.MARK: mark}
    finally:
        await to_the_end(end())


def stderr_tail(stderr: IO[Any]) -> str:
    """The end of what a program wrote to this file, as a sentence to add to a message."""
    os.lseek(stderr.fileno(), max(os.fstat(stderr.fileno()).st_size - _LAST_BYTES, 0), os.SEEK_SET)
    output = Output()
    output.feed(os.read(stderr.fileno(), _LAST_BYTES))
    said = one_line(output.finish(), _LAST_BYTES)
    return f' It last printed: "{said}".' if said else ""
