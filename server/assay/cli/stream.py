"""Writing styled text to stdout or stderr."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.console import Console
    from rich.status import Status


class OutputStream:
    """Uses rich on a terminal. In a pipe it prints plain text, since rich is slow to import."""

    def __init__(self, stream: TextIO) -> None:
        # A terminal's encoding may lack a character of a file name, which is no reason to crash.
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
        self._stream = stream
        self._spinner: Status | None = None
        self._is_plain = not (stream.isatty() or os.environ.get("FORCE_COLOR"))

    def write(self, *pieces: tuple[str, str]) -> None:
        """Each piece is a text and its style."""
        if self._is_plain:
            print(*(text for text, _ in pieces), sep="", end="", file=self._stream, flush=True)
        else:
            from rich.text import Text

            self._console.print(Text.assemble(*pieces), end="")

    def spin(self, text: str) -> None:
        if not self._is_plain:
            from rich.text import Text

            self._spinner = self._spinner or self._console.status("")
            self._spinner.update(Text(text, "dim"))
            self._spinner.start()

    def stop_spinning(self) -> None:
        if self._spinner is not None:
            self._spinner.stop()

    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console

        return Console(
            file=self._stream, soft_wrap=True, highlight=False, markup=False, emoji=False
        )
