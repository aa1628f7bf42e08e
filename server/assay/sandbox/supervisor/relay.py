"""Passing the supervisor's stdin on to a command, and keeping its stderr out of its stdout."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

_CHUNK = 200
"""Bytes of output in one line of the report. A pipe keeps 512 together on every system."""


class Relay:
    def __init__(self, report: Callable[[bytes], None]) -> None:
        self.stdin, self._to_command = os.pipe()
        self._from_command, self.stderr = os.pipe()
        self._report = report
        self._waiting: SimpleQueue[bytes] = SimpleQueue()
        """A command that stops reading must not keep the end of the input from being seen."""
        self._reporter = Thread(target=self._report_errors, daemon=True)

    def start(self) -> None:
        """Call this once the command has its ends of the pipes."""
        os.close(self.stdin)
        os.close(self.stderr)
        self._reporter.start()
        Thread(target=self._feed, daemon=True).start()

    def pass_input_on(self) -> None:
        """It returns when the supervisor's stdin closes."""
        while data := sys.stdin.buffer.read1():  # type: ignore[union-attr]
            self._waiting.put(data)

    def finish(self) -> None:
        """Wait for the last of what the command printed."""
        self._reporter.join(1)

    def _feed(self) -> None:
        with suppress(OSError), open(self._to_command, "wb") as pipe:
            while True:
                pipe.write(self._waiting.get())
                pipe.flush()

    def _report_errors(self) -> None:
        while data := os.read(self._from_command, _CHUNK):
            self._report(f"\nprinted stderr {data.hex()}\n".encode())
