"""An engine on a thread of its own, so that the API blocks in any thread and any event loop."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent import futures
from typing import Any, TypeVar

from assay.engine.engine import Engine
from assay.errors import AssayError

T = TypeVar("T")

POLL_SECONDS = 0.1
"""On Windows, Ctrl-C does not interrupt a wait that has no timeout."""

_CLOSED = "This has been closed. Make a new one, or go on with `assay resume`."


class Background:
    """Its thread starts with the first piece of work, and is gone when `close` returns."""

    def __init__(self, engine: Engine) -> None:
        self.closed = False
        self._engine = engine
        self._loop: futures.Future[asyncio.AbstractEventLoop] = futures.Future()
        self._thread = threading.Thread(target=self._run, name="assay-engine", daemon=True)
        self._over = asyncio.Event()
        self._gone: futures.Future[None] = futures.Future()
        self._work: set[asyncio.Task[Any]] = set()
        self._lock = threading.Lock()
        self._last: Callable[[], Awaitable[None]] | None = None

    def submit(self, work: Callable[[], Awaitable[T]]) -> futures.Future[T]:
        async def tracked() -> T:
            task = asyncio.current_task()
            assert task is not None
            self._work.add(task)
            task.add_done_callback(self._work.discard)
            return await work()

        with self._lock:
            if self.closed:
                raise AssayError(_CLOSED)
            if self._thread.ident is None:
                self._thread.start()
            return asyncio.run_coroutine_threadsafe(tracked(), self._loop.result())

    def wait(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do `work` on the engine's thread. KeyboardInterrupt cancels it."""
        if threading.current_thread() is self._thread:
            raise AssayError("An async model or evaluator cannot wait for its own task.")
        future = self.submit(work)
        try:
            while not future.done():
                futures.wait([future], POLL_SECONDS)
            return future.result()
        except futures.CancelledError:
            raise AssayError(_CLOSED) from None
        finally:
            future.cancel()

    def close(self, last: Callable[[], Awaitable[None]] | None = None) -> None:
        """End every task and process. `last` then runs, before the thread ends."""
        with self._lock:
            closing, self.closed = not self.closed, True
            if self._thread.ident is None:
                return
            if closing:
                self._last = last
                self._loop.result().call_soon_threadsafe(self._over.set)
        while not self._gone.done():
            futures.wait([self._gone], POLL_SECONDS)
        self._thread.join()
        self._gone.result()

    def _run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=_new_loop) as runner:
                self._loop.set_result(runner.get_loop())
                runner.run(self._serve())
        except BaseException as error:
            if not self._loop.done():
                self._loop.set_exception(error)
            self._gone.set_exception(error)
        else:
            self._gone.set_result(None)

    async def _serve(self) -> None:
        await self._over.wait()
        for task in self._work:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._work, return_exceptions=True)
        await self._engine.close()
        if self._last is not None:
            await self._last()


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        # Jupyter's policy there makes a loop that cannot start processes.
        return asyncio.ProactorEventLoop()
    return asyncio.new_event_loop()
