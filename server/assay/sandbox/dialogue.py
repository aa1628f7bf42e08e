"""Talking to a command over its stdin and stdout while it runs."""

import asyncio
from pathlib import Path


class Dialogue:
    """The caller's end of a lasting command's streams. Its stderr is the run's output.

    Such a command waits for no other run, and no other run waits for it.
    """

    def __init__(self) -> None:
        self.folder = Path()
        """Where the command sees the root. It is set by the time that the dialogue has `begun`."""
        self.begun = asyncio.Event()
        self.stdout = asyncio.StreamReader()
        self._stdin: asyncio.WriteTransport | None = None

    def begin(self, stdin: asyncio.WriteTransport) -> None:
        self._stdin = stdin
        self.begun.set()

    def write(self, data: bytes) -> None:
        if self._stdin and not self._stdin.is_closing():
            self._stdin.write(data)

    def close(self) -> None:
        """End the command."""
        if self._stdin:
            self._stdin.close()
