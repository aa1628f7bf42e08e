"""Running one command under the supervisor, with a time limit."""

import asyncio
import marshal
import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Awaitable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from assay.core.errors import AssayError, SetupError
from assay.sandbox import supervisor
from assay.sandbox.command import Launch
from assay.sandbox.output import Output
from assay.sandbox.policy.limits import Limits
from assay.sandbox.supervisor.descendants import end_marked

T = TypeVar("T")

APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)
    | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
"""Detaches a child from the terminal, so that only Assay receives Ctrl-C."""
_GRACE = 10
"""Seconds that the supervisor gets to end everything."""
_DRAIN = 2
"""Seconds to wait for the output to close. A daemon that holds the pipe can delay that."""
_TO_START_PYTHON = re.compile(
    r"(?i)PATH|SYSTEMROOT|COMSPEC|PATHEXT|LANG|LC_\w+|(DY)?LD_LIBRARY_PATH"
)
_START = "import sys; sys.path.append(sys.argv[1]); from supervisor.main import main; main()"


class ProcessResult(NamedTuple):
    exit_code: int | None
    output: str
    seconds: float
    errno: int | None = None
    """Why the program could not be started."""
    limit: str | None = None
    """The limit at which it was stopped."""
    refused: Mapping[str, list[str]] = {}
    """The addresses that it could not reach, by their kind."""


class ConfinementError(SetupError):
    """The system refused a step of the sandbox, so the command did not run."""

    def __init__(self, cause: str, remedy: str = "Run `assay doctor`.") -> None:
        super().__init__(f"The sandbox could not be set up ({cause}). {remedy}")
        self.cause = cause


async def run_process(
    launch: Launch, timeout: float, output: Output, limits: Limits | None = None
) -> ProcessResult:
    """Run a command. Every descendant process has ended before this returns or raises."""
    mark = secrets.token_hex(8)
    psutil = find_spec("psutil")
    assert psutil and psutil.origin
    order = launch._asdict() | {
        "cwd": str(launch.cwd),
        "env": {**launch.env, supervisor.MARK: mark},
        "libraries": str(Path(psutil.origin).parents[1]),
        "limits": limits and tuple(limits),
    }
    transport, watch = await asyncio.get_running_loop().subprocess_exec(
        lambda: _SupervisorProtocol(output),
        *(*launch.wrapper, sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).parent)),
        # The command may be able to read its parent's variables, so these hold no key.
        env={name: os.environ[name] for name in os.environ if _TO_START_PYTHON.fullmatch(name)},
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
        await to_the_end(_shut_down(transport, watch, mark))
    return _ending(os.fsdecode(watch.report), output.finish(), seconds, bool(in_time))


def _ending(report: str, text: str, seconds: float, in_time: bool) -> ProcessResult:
    lines = [line for line in report.splitlines() if line]
    said: dict[str, list[str]] = {}
    for kind, _, value in (line.partition(" ") for line in lines):
        said.setdefault(kind, []).append(value)
    if "broken" in said:
        raise ConfinementError(said["broken"][0])
    ending = ProcessResult(None, text, seconds, None, next(iter(said.get("limit", ())), None), said)
    if not in_time:
        return ending
    if "errno" in said and said["errno"][0].isdigit():
        return ending._replace(exit_code=126, errno=int(said["errno"][0]))
    if "exit" in said:
        return ending._replace(exit_code=137 if ending.limit else int(said["exit"][0]))
    if said.keys() <= {"limit", "local", "remote", "socket"}:
        killed = f"{text}\nThe command was killed from outside.\n"
        return ending._replace(exit_code=137, output=killed)
    raise AssayError(f"The command could not be started ({lines[-1]}). Check its `run` and `env`.")


async def to_the_end(work: Awaitable[T]) -> T:
    """Await `work`, and hold back any cancellation until it is done."""
    task = asyncio.ensure_future(work)
    cancelled = False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            # Keeping the error would make a reference cycle through its traceback.
            cancelled = True
    if cancelled:
        if not task.cancelled():
            task.exception()
        raise asyncio.CancelledError
    return task.result()


class _SupervisorProtocol(asyncio.SubprocessProtocol):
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


async def _shut_down(
    transport: asyncio.SubprocessTransport, watch: _SupervisorProtocol, mark: str
) -> None:
    try:
        await asyncio.wait([watch.exited], timeout=_GRACE)
        if transport.get_returncode() != 0:
            await asyncio.to_thread(end_marked, mark)
        await asyncio.wait([watch.drained], timeout=_DRAIN)
    finally:
        transport.close()
