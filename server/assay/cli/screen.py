"""What the command line prints: coloured on a terminal, plain in a pipe."""

import json
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from assay.cli.stream import OutputStream
from assay.core.text import count, one_line, printable
from assay.engine.journal.saving import PastTask
from assay.engine.reports.moments import Moment
from assay.engine.reports.report import report
from assay.engine.reports.state import TaskState
from assay.task.events import EventKind, TaskEvent, VerdictExcerpt
from assay.task.plan import checklist

_DIFF_STYLES = {
    "diff ": "bold",
    "--- a/": "bold",
    "+++ b/": "bold",
    "@@": "cyan",
    "+": "green",
    "-": "red",
}
_COLOURS = {"passed": "green", "answered": "green", "failed": "red", "error": "red"}


class Screen:
    """Results go to stdout and progress to stderr. All text is shown literally."""

    def __init__(self) -> None:
        self._out, self._err = OutputStream(sys.stdout), OutputStream(sys.stderr)
        self._mid_line = False

    def line(self, text: str = "", style: str = "") -> None:
        self._out.write((printable(text), style), ("\n", ""))

    def note(self, text: str, style: str = "", end: str = "\n") -> None:
        self._end_words()
        self._err.write((printable(text), style), (end, ""))

    def error(self, message: object) -> None:
        self.idle()
        self.note(f"assay: {message}", "red")

    def json(self, value: Any) -> None:
        sys.stdout.write(json.dumps(value, indent=2, default=vars) + "\n")

    def diff(self, patch: str) -> None:
        lines = printable(patch).removesuffix("\n").split("\n") if patch else ()
        self._out.write(*((f"{line}\n", _diff_style(line)) for line in lines))

    def sections(self, sections: Mapping[str, Sequence[str]], skip: str = "") -> None:
        for heading, lines in sections.items():
            if lines and heading != skip:
                self.line(f"\n{heading}", "bold")
                first, *rest = "\n".join(lines).split("\n")
                style = f"bold {_colour(first.partition('.')[0])}" if heading == "Outcome" else ""
                self.line(f"  {first}", style)
                for line in rest:
                    self.line(f"  {line}")

    def verdict(self, text: str, status: str) -> None:
        self.idle()
        self.note(text, f"bold {_colour(status)}")

    def task(self, task: TaskState) -> None:
        self.line(f"{task.id}: {task.description.objective}\n", "bold")
        self.diff(task.patch)
        self.sections({"Plan": checklist(task.plan).splitlines(), **report(task, in_editor=False)})

    def tasks(self, tasks: Iterable[PastTask]) -> None:
        for past in tasks:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(past.created))
            outcome = past.standing if past.outcome else "not finished"
            pending = f" ({count(past.pending, 'hunk')} pending)" if past.pending else ""
            line = f"{past.task}  {when}  {outcome:<15}  {one_line(past.objective, 60)}{pending}"
            self.line(line, _colour(outcome))

    def moments(self, task: str, moments: Iterable[Moment]) -> None:
        for each in moments:
            self.line(f"{each.seq:>5}  {each.kind:<8} {one_line(each.text, 80)}")
        self.note(f"`assay rewind {task} --to SEQ` goes back to just before one of these.")

    def event(self, event: TaskEvent) -> None:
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
            case EventKind.NOTE:
                self.note(event.text)
            case EventKind.WARNING:
                self.note(f"Warning: {event.text}", "yellow")
            case EventKind.RECHECKED:
                status = event.detail.status if isinstance(event.detail, VerdictExcerpt) else ""
                self.verdict(event.text, status)
            case EventKind.QUESTION | EventKind.ENDED:
                self.idle()

    def _words(self, text: str) -> None:
        """The model's words are quoted, so that they cannot pass for Assay's."""
        self._err.stop_spinning()
        for line in printable(text).splitlines(keepends=True):
            self._err.write(("" if self._mid_line else "> ", "dim"), (line, ""))
            self._mid_line = not line.endswith("\n")

    def _end_words(self) -> None:
        if self._mid_line:
            self._err.write(("\n", ""))
        self._mid_line = False

    def busy(self, text: str) -> None:
        self._end_words()
        self._err.spin(text)

    def idle(self) -> None:
        self._end_words()
        self._err.stop_spinning()


def _diff_style(line: str) -> str:
    return next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), "")


def _colour(outcome: str) -> str:
    return _COLOURS.get(outcome, "yellow")
