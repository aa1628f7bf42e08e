"""Work that goes on in the background of an event loop, and how it is ended."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


class BackgroundTasks:
    """Holds references to running tasks, which could otherwise be garbage collected."""

    def __init__(self) -> None:
        self.running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self.running.add(task := asyncio.create_task(work))
        task.add_done_callback(self.running.discard)
        return task

    def replace(self, work: Coroutine[Any, Any, object]) -> None:
        cancel_once(*self.running)
        self.start(work)

    async def stop(self) -> None:
        cancel_once(*self.running)
        await asyncio.gather(*self.running, return_exceptions=True)


def cancel_once(*tasks: asyncio.Task[Any] | None) -> None:
    """Cancel each task at most once: a second cancel would interrupt its process clean-up."""
    for task in tasks:
        if task is not None and not task.cancelling():
            task.cancel()


def on_signal_to_end(callback: Callable[[], object]) -> None:
    loop = asyncio.get_running_loop()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback))


async def end(*tasks: asyncio.Future[Any]) -> None:
    """Cancel tasks, and wait until they have cleared up."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Await all of `work` side by side. If one raises, the others are ended first."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await end(*tasks)
