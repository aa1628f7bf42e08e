"""Running one command under the supervisor, with a time limit."""

import asyncio
import marshal
import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from assay.core.errors import AssayError, SetupError
from assay.core.remedies import Remedy, RemedyKind
from assay.sandbox import supervisor
from assay.sandbox.command import Launch, Steps
from assay.sandbox.dialogue import Dialogue
from assay.sandbox.output import Output
from assay.sandbox.policy.limits import Limits
from assay.sandbox.steps import psutil_folder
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


class StepResults(NamedTuple):
    """What came of a command's setup and teardown."""

    setup: int | None
    """Its exit status: None if it did not end, and 0 if there is no setup."""
    setup_output: str
    server_output: str
    """What the processes that the setup left printed later."""
    teardown: int | None
    teardown_output: str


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
    steps: StepResults | None = None


class ConfinementError(SetupError):
    """The system refused a step of the sandbox, so the command did not run."""

    def __init__(self, cause: str, remedy: str = "Run `assay doctor`.") -> None:
        super().__init__(
            f"The sandbox could not be set up ({cause}).", Remedy(RemedyKind.DOCTOR, remedy)
        )
        self.cause = cause


async def run_process(
    launch: Launch,
    timeout: float,
    output: Output,
    limits: Limits | None = None,
    between_steps: Callable[[str], object] = str,
    dialogue: Dialogue | None = None,
) -> ProcessResult:
    """Run a command. Every descendant process has ended before this returns or raises.

    A launch with steps waits while `between_steps` is called in a thread: with `setup` once that
    has ended, and with `ran` before the teardown, unless the time is up or a limit was passed.
    """
    mark = secrets.token_hex(8)
    order = launch._asdict() | {
        "cwd": str(launch.cwd),
        "env": {**launch.env, supervisor.MARK: mark},
        "libraries": str(psutil_folder().parent),
        "steps": launch.steps and launch.steps._asdict(),
        "limits": limits and tuple(limits),
        "talks": dialogue is not None,
    }
    transport, watch = await asyncio.get_running_loop().subprocess_exec(
        lambda: _SupervisorProtocol(output, dialogue),
        *(*launch.wrapper, sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).parent)),
        # The command may be able to read its parent's variables, so these hold no key.
        env={name: os.environ[name] for name in os.environ if _TO_START_PYTHON.fullmatch(name)},
        **APART,
    )
    orders = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
    started = time.monotonic()
    try:
        orders.write(marshal.dumps(order))
        if dialogue:
            dialogue.begin(orders)
        while (step := await watch.next_pause(started + timeout)) in ("setup", "ran"):
            if "limit" not in watch.said:
                await to_the_end(asyncio.to_thread(between_steps, step))
            if step == "ran":
                break
            orders.write(supervisor.GO_ON)
        seconds = time.monotonic() - started
    finally:
        orders.close()
        grace = _GRACE + (supervisor.TEARDOWN_SECONDS if launch.steps else 0)
        await to_the_end(_shut_down(transport, watch, mark, grace))
    steps = launch.steps and watch.step_results(launch.steps)
    return _ending(watch.said, output.finish(), seconds, step is not None)._replace(steps=steps)


def _ending(said: dict[str, list[str]], text: str, seconds: float, in_time: bool) -> ProcessResult:
    if "broken" in said:
        raise ConfinementError(said["broken"][0])
    ending = ProcessResult(None, text, seconds, None, next(iter(said.get("limit", ())), None), said)
    if not in_time:
        return ending
    if "errno" in said and said["errno"][0].isdigit():
        return ending._replace(exit_code=126, errno=int(said["errno"][0]))
    # Whatever becomes of a teardown, the command's own status stands.
    if codes := said.get("ran") or said.get("exit"):
        return ending._replace(exit_code=137 if ending.limit else int(codes[0]))
    if said.keys() <= {"limit", "local", "remote", "socket", "setup", "last"}:
        killed = f"{text}\nThe command was killed from outside.\n"
        return ending._replace(exit_code=137, output=killed)
    cause = said["last"][0]
    raise AssayError(f"The command could not be started ({cause}). Check its `run` and `env`.")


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
    def __init__(self, output: Output, dialogue: Dialogue | None) -> None:
        self._on_stdout = dialogue.stdout.feed_data if dialogue else output.feed
        self._printed = {name: output.another() for name in ("setup", "server", "teardown")}
        self._printed["stderr"] = output
        self._unfinished = b""
        self._pauses: asyncio.Queue[str] = asyncio.Queue()
        self.said: dict[str, list[str]] = {}
        """The report's values by their kind, and under `last` its last line."""
        self.exited: asyncio.Future[None] = asyncio.Future()
        self.drained: asyncio.Future[None] = asyncio.Future()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self._on_stdout(data)
        else:
            *lines, self._unfinished = (self._unfinished + data).split(b"\n")
            for line in filter(None, map(bytes.strip, lines)):
                self._heard(os.fsdecode(line))

    def _heard(self, line: str) -> None:
        kind, _, value = line.partition(" ")
        if kind == "printed":
            step, _, data = value.partition(" ")
            self._printed[step].feed(bytes.fromhex(data))
            return
        self.said.setdefault(kind, []).append(value)
        self.said["last"] = [line]
        if kind in ("setup", "ran"):
            self._pauses.put_nowait(kind)

    async def next_pause(self, deadline: float) -> str | None:
        """The step that has ended, or `exit`. None if `deadline` comes first."""
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                return await self._pauses.get()
        except TimeoutError:
            return None

    def step_results(self, steps: Steps) -> StepResults:
        def status(step: str, command: object) -> int | None:
            return next(map(int, self.said.get(step, ())), None) if command else 0

        return StepResults(
            status("setup", steps.setup),
            self._printed["setup"].finish(),
            self._printed["server"].finish(),
            status("teardown", steps.teardown),
            self._printed["teardown"].finish(),
        )

    def process_exited(self) -> None:
        self._pauses.put_nowait("exit")
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)


async def _shut_down(
    transport: asyncio.SubprocessTransport, watch: _SupervisorProtocol, mark: str, grace: float
) -> None:
    try:
        await asyncio.wait([watch.exited], timeout=grace)
        if transport.get_returncode() != 0:
            await asyncio.to_thread(end_marked, mark)
        await asyncio.wait([watch.drained], timeout=_DRAIN)
    finally:
        transport.close()
