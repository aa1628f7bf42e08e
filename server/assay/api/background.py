"""An engine on a thread of its own, so that the API blocks in any thread and any event loop."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent import futures
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from assay.core.errors import AssayError
from assay.engine.engine import Engine
from assay.system.background import BackgroundTasks
from assay.system.callbacks import Errand

T = TypeVar("T")
Errands = SimpleQueue[Errand]

_POLL_SECONDS = 0.1
"""On Windows, Ctrl-C does not interrupt a wait that has no timeout."""

_CLOSED = "This has been closed. Make a new one, or go on with `assay resume`."


class BackgroundEngine:
    """Runs an engine's event loop on its own thread, until `close` is called."""

    def __init__(self, engine: Engine) -> None:
        self.closing: futures.Future[None] | None = None
        self._engine, self._work = engine, BackgroundTasks()
        self._lock, self._over = threading.Lock(), asyncio.Event()
        self._loop: futures.Future[asyncio.AbstractEventLoop] = futures.Future()
        self._thread = threading.Thread(target=self._run, name="assay-engine", daemon=True)
        self._thread.start()

    def wait(self, work: Callable[[], Coroutine[Any, Any, T]], errands: Errands | None = None) -> T:
        """Do `work` on the engine's thread, and `errands` on this one. Ctrl-C cancels both."""

        async def tracked() -> T:
            return await self._work.start(work())

        if threading.current_thread() is self._thread:
            raise AssayError("An async model or evaluator cannot wait for its own task.")
        with self._lock:
            if self.closing:
                raise AssayError(_CLOSED)
            future = asyncio.run_coroutine_threadsafe(tracked(), self._loop.result())
        try:
            _run_until(future, errands or SimpleQueue())
            return future.result()
        except futures.CancelledError:
            raise AssayError(_CLOSED) from None
        finally:
            future.cancel()

    def close(self, last: Callable[[], Awaitable[None]] | None = None) -> None:
        """End every task and process. `last` then runs, before the thread ends."""
        with self._lock:
            loop = self._loop.result()
            self.closing = self.closing or asyncio.run_coroutine_threadsafe(self._end(last), loop)
        _run_until(self.closing, SimpleQueue())
        self._thread.join()
        self.closing.result()

    def _run(self) -> None:
        try:
            if sys.platform == "win32":
                # Jupyter's policy there makes a loop that cannot start processes.
                loop = asyncio.ProactorEventLoop()
            else:
                loop = asyncio.new_event_loop()
        except OSError as error:
            self._loop.set_exception(error)
            return
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            self._loop.set_result(loop)
            runner.run(self._over.wait())

    async def _end(self, last: Callable[[], Awaitable[None]] | None) -> None:
        try:
            await self._work.stop()
            await self._engine.close()
            if last is not None:
                await last()
        finally:
            self._over.set()


def _run_until(work: futures.Future[Any], errands: Errands) -> None:
    work.add_done_callback(lambda _: errands.put(lambda: None))
    while not work.done():
        with suppress(Empty):
            errands.get(timeout=_POLL_SECONDS)()
