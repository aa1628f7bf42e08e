"""Calling a function that may never return, such as the user's model or evaluator."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

Errand = Callable[[], None]


async def call_back(
    function: Callable[..., Any], *arguments: object, send: Callable[[Errand], None] | None = None
) -> Any:
    """Call a sync or async function and return its result. What it raises becomes an Exception.

    A sync function runs on a new thread, unless `send` passes the call to another thread.
    """
    future: Future[Any] = Future()

    def run() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            if send and isinstance(error, KeyboardInterrupt):
                raise
            # StopIteration and SystemExit must not propagate through the event loop.
            is_plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
            future.set_exception(error if is_plain else RuntimeError(repr(error)))

    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    if send:
        send(run)
    else:
        # A thread cannot be cancelled, and one from the loop's pool would hold up the exit.
        threading.Thread(target=run, name="assay-callback", daemon=True).start()
    answer = await asyncio.wrap_future(future)
    return await answer if inspect.isawaitable(answer) else answer
