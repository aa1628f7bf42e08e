"""What the command line prints: coloured on a terminal, plain in a pipe."""

import json
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from rich.console import Console
from rich.status import Status
from rich.text import Text

from assay.engine.report import Section
from assay.plain import one_line, printable
from assay.task.events import Event, EventKind, Judged

_DIFF_STYLES = {
    "diff ": "bold",
    "--- a/": "bold",
    "+++ b/": "bold",
    "@@": "cyan",
    "+": "green",
    "-": "red",
}
_OUTCOME_STYLES = {
    "passed": "bold green",
    "answered": "bold green",
    "failed": "bold red",
    "error": "bold red",
}


class Screen:
    """Results go to stdout and progress to stderr. All text is shown literally."""

    def __init__(self) -> None:
        self._out, self._err = _console(sys.stdout), _console(sys.stderr)
        self._spinner: Status | None = None
        self._mid_line = False

    def line(self, text: str = "", style: str = "") -> None:
        self._out.print(Text(printable(text), style))

    def note(self, text: str, style: str = "", end: str = "\n") -> None:
        self._end_words()
        self._err.print(Text(printable(text), style), end=end)

    def error(self, message: object) -> None:
        self.rest()
        self.note(f"assay: {message}", "red")

    def json(self, value: Any) -> None:
        sys.stdout.write(json.dumps(value, indent=2) + "\n")

    def diff(self, patch: str) -> None:
        text = Text()
        for line in printable(patch).removesuffix("\n").split("\n") if patch else ():
            style = next((s for start, s in _DIFF_STYLES.items() if line.startswith(start)), "")
            text.append(f"{line}\n", style)
        if self._out.is_terminal:
            self._out.print(text, end="")
        else:
            sys.stdout.write(text.plain)

    def sections(self, sections: Iterable[Section]) -> None:
        for section in sections:
            self.line(f"\n{section.heading}", "bold")
            for number, line in enumerate("\n".join(section.lines).split("\n")):
                verdict = section.heading == "Outcome" and number == 0
                self.line(f"  {line}", outcome_style(line.partition(".")[0]) if verdict else "")

    def event(self, event: Event) -> None:
        match event.kind:
            case EventKind.TEXT:
                self._words(event.text)
            case EventKind.PHASE:
                self.busy(event.text)
            case EventKind.ACTION:
                self.note(f"  {event.text}", "dim")
            case EventKind.PLAN:
                self.note("\n".join(f"    {line}" for line in event.text.split("\n")))
            case EventKind.HUNK:
                self.note(f"    hunk {one_line(event.text, 200)}", "cyan")
            case EventKind.ATTEMPT:
                self.note(event.text, "bold")
            case EventKind.WARNING:
                self.note(f"Warning: {event.text}", "yellow")
            case EventKind.RECHECKED:
                self.rest()
                status = event.detail.status if isinstance(event.detail, Judged) else ""
                self.note(event.text, outcome_style(status))
            case EventKind.QUESTION | EventKind.ENDED:
                self.rest()

    def _words(self, text: str) -> None:
        """The model's words are quoted, so that they cannot pass for Assay's."""
        if self._spinner is not None:
            self._spinner.stop()
        for line in printable(text).splitlines(keepends=True):
            self._err.print(Text.assemble(("" if self._mid_line else "> ", "dim"), line), end="")
            self._mid_line = not line.endswith("\n")

    def _end_words(self) -> None:
        if self._mid_line:
            self._err.print()
        self._mid_line = False

    def busy(self, text: str) -> None:
        self._end_words()
        if self._err.is_terminal:
            self._spinner = self._spinner or self._err.status("")
            self._spinner.update(Text(text, "dim"))
            self._spinner.start()

    def rest(self) -> None:
        self._end_words()
        if self._spinner is not None:
            self._spinner.stop()


def outcome_style(outcome: str) -> str:
    return _OUTCOME_STYLES.get(outcome, "bold yellow")


def _console(stream: TextIO) -> Console:
    # A terminal's encoding may lack a character of a file name, which is no reason to crash.
    if reconfigure := getattr(stream, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    return Console(file=stream, soft_wrap=True, highlight=False, markup=False, emoji=False)
