"""Calling the user's functions on the thread that called `run`.

No thread can be stopped from outside, so this is what lets Ctrl-C interrupt such a function.
"""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial, wraps
from typing import Any, TypeVar

from assay.api.background import POLL_SECONDS

T = TypeVar("T")


class Errands:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._waiting: dict[threading.Thread, Future[Any]] = {}
        self._lock = threading.Lock()
        self._closed = False

    def handed_back(self, function: Callable[..., T]) -> Callable[..., T]:
        """A stand-in that, from any other thread, has `run_until` call `function`."""

        @wraps(function, updated=())
        def stand_in(*arguments: object) -> T:
            answer: Future[T] = Future()
            with self._lock:
                if self._closed:
                    answer.cancel()
                self._waiting[threading.current_thread()] = answer
            self._queue.put(partial(_answer, answer, partial(function, *arguments)))
            return answer.result()

        return stand_in

    def run_until(self, work: Future[T]) -> T:
        work.add_done_callback(lambda _: self._queue.put(lambda: None))
        while not work.done():
            try:
                errand = self._queue.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            errand()
        return work.result()

    def close(self) -> None:
        """Let go of the threads that still wait for an answer."""
        with self._lock:
            self._closed = True
            waiting = dict(self._waiting)
        for thread, answer in waiting.items():
            answer.cancel()
            thread.join()


def _answer(answer: Future[T], call: Callable[[], T]) -> None:
    try:
        answer.set_result(call())
    except (Exception, SystemExit) as error:
        answer.set_exception(error)
