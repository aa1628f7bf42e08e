"""An event loop on which time is simulated, so that a seed decides every race."""

import asyncio
from collections import deque

DELAYS = (0, 0, 0, 0.0005, 0.002, 0.008)


class SimulatedLoop(asyncio.SelectorEventLoop):
    """Waiting takes no real time. A thread's work starts late, and its result comes later still."""

    def __init__(self, random):
        super().__init__()
        self._random, self._now = random, 0.0
        self._selector.select = self._skip_ahead

    def time(self):
        return self._now

    def run_in_executor(self, executor, function, *arguments):
        future = self.create_future()

        def settle(how, value):
            if not future.done():
                how(value)

        def work():
            try:
                outcome = future.set_result, function(*arguments)
            except Exception as error:
                outcome = future.set_exception, error
            self.call_later(self._random.choice(DELAYS), settle, *outcome)

        self.call_later(self._random.choice(DELAYS), work)
        return future

    def _skip_ahead(self, seconds):
        assert seconds is not None, "Everything waits, and nothing is left to happen"
        self._now += seconds
        return []


class Wire:
    """One direction of the transport: messages keep their order, and each takes its time."""

    def __init__(self, random):
        self._random = random
        self._queue = deque()

    def send(self, handler, *arguments):
        self._queue.append((handler, arguments))
        asyncio.get_running_loop().call_later(self._random.choice(DELAYS), self._deliver)

    def _deliver(self):
        handler, arguments = self._queue.popleft()
        handler(*arguments)
