"""Running one command under the supervisor, with a time limit."""

import asyncio
import marshal
import secrets
import subprocess
import sys
import time
from collections.abc import Awaitable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from assay.errors import AssayError
from assay.sandbox import supervisor
from assay.sandbox.command import Launch
from assay.sandbox.output import Output

T = TypeVar("T")

APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)
    | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
"""Keeps a child from the terminal, whose Ctrl-C is for Assay to handle."""
_GRACE = 10
"""Seconds that the supervisor gets to end everything."""
_DRAIN = 2
"""Seconds to wait for the output's end, which a daemon that was handed the pipe can put off."""


class Ending(NamedTuple):
    exit_code: int | None
    output: str
    seconds: float
    errno: int | None = None
    """Why the program could not be started."""


async def run_process(launch: Launch, timeout: float, output: Output) -> Ending:
    """However this ends, every descendant has ended first."""
    mark = secrets.token_hex(8)
    psutil = find_spec("psutil")
    assert psutil and psutil.origin
    libraries = str(Path(psutil.origin).parents[1])
    env = {**launch.env, supervisor.MARK: mark}
    order = (launch.run, str(launch.cwd), env, libraries, launch.landlock)
    transport, watch = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Watch(output),
        *(*launch.wrapper, sys.executable, "-I", "-S", supervisor.__file__),
        **APART,
    )
    orders = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
    started = time.monotonic()
    try:
        orders.write(marshal.dumps(order))
        in_time, _ = await asyncio.wait([watch.exited], timeout=timeout)
        seconds = time.monotonic() - started
    finally:
        orders.close()
        await to_the_end(_wind_up(transport, watch, mark))
    text = output.finish()
    if not in_time:
        return Ending(None, text, seconds)
    match watch.report.split()[-2:]:
        case [b"exit", code]:
            return Ending(int(code), text, seconds)
        case [b"errno", number] if number.isdigit():
            return Ending(126, text, seconds, int(number))
    if not watch.report:
        return Ending(137, f"{text}\nThe command was killed from outside.\n", seconds)
    cause = watch.report.decode(errors="replace").strip().splitlines()[-1]
    raise AssayError(f"The command could not be started ({cause}). Check its `run` and `env`.")


async def to_the_end(work: Awaitable[T]) -> T:
    """Await `work`, and hold back any cancellation until it is done."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        if not task.cancelled():
            task.exception()
        raise cancelled
    return task.result()


class _Watch(asyncio.SubprocessProtocol):
    def __init__(self, output: Output) -> None:
        self._output = output
        self.report = b""
        self.exited: asyncio.Future[None] = asyncio.Future()
        self.drained: asyncio.Future[None] = asyncio.Future()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self._output.feed(data)
        else:
            self.report += data

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)


async def _wind_up(transport: asyncio.SubprocessTransport, watch: _Watch, mark: str) -> None:
    try:
        await asyncio.wait([watch.exited], timeout=_GRACE)
        if transport.get_returncode() != 0:
            await asyncio.to_thread(supervisor.end_marked, mark)
        await asyncio.wait([watch.drained], timeout=_DRAIN)
    finally:
        transport.close()
