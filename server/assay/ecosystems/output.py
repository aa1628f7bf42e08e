"""Keeping a check's output, and handing each stretch of it to its runner's reader."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from assay.ecosystems.base.lines import Lines, TooManyResultsError
from assay.ecosystems.base.runner import Runner
from assay.ecosystems.base.tally import Tally
from assay.ecosystems.linter_output import LinterOutput
from assay.ecosystems.registry import RUNNERS

_COMPLAINT = re.compile(
    r"(?:error|exception)s?\b|\b(?:fail(?:s|ed|ing|ures?)?|fatal|panic(?:ked)?|invalid|mismatch"
    r"|differs?|denied|missing|not found|would reformat|style issues)\b",
    re.I,
)
_KNOWN_TOTAL = re.compile(
    r"Found \d+ errors?|✖ \d+ problems?|Errors +Files$|[#ℹ] fail \d+$|Failed: +\S+#"
)
_KEPT_COMPLAINTS = 2000
_LINE_CHARACTERS = 2000
_BATCH_LINES = 2000
_FILE_BYTES = 256 * 2**20


class OutputLog:
    """All that a check printed, kept on disk so that memory stays bounded."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._written = 0
        self._batch: deque[str] = deque(maxlen=_BATCH_LINES)
        self.cut = False
        """Whether lines were dropped, for the size of the output or for want of disk."""

    def add(self, line: str) -> None:
        # One write to the page cache for many lines is cheap enough for the event loop.
        if len(self._batch) == _BATCH_LINES and not self.cut:
            data = "\n".join([*self._batch, ""]).encode(errors="replace")
            self.cut = True
            with suppress(OSError):
                if self._written + len(data) <= _FILE_BYTES:
                    with self._file.open("ab") as file:
                        self._written += file.write(data)
                    self._batch.clear()
                    self.cut = False
        self._batch.append(line[:_LINE_CHARACTERS])

    def __iter__(self) -> Iterator[str]:
        if self._written:
            try:
                with self._file.open(encoding="utf-8", errors="replace", newline="\n") as file:
                    yield from (line[:-1] for line in file)
            except OSError:
                self.cut = True
        yield from self._batch


def read_output(output: OutputLog, tally: Tally, runner: Runner | None, failed: bool) -> None:
    """Add what `output` tells to `tally`.

    If the command is plainly one `runner`, text in another's style was printed by a test. Findings
    count only if the command `failed`.
    """
    readers = [
        (first, read, each)
        for each in ([runner] if runner else RUNNERS)
        for first, read in each.printed.items()
    ]
    opens = re.compile("|".join(f"(?P<r{n}>{first})" for n, (first, *_) in enumerate(readers)))
    lines = Lines(output)
    findings = LinterOutput(lines, tally)
    try:
        for line in lines:
            if found := opens.match(line):
                lines.put_back(line)
                _, read, its_runner = readers[int(str(found.lastgroup)[1:])]
                tally.runs[its_runner.name] = tally.runs[its_runner.name] or 1
                with its_runner.reading(tally):
                    read(lines, tally)
                lines.unclaimed.clear()
                continue
            lines.unclaimed.append(line)
            if failed and not findings.add(line) and runner is None:
                _note_complaint(line, tally)
    except TooManyResultsError:
        tally.unfinished = True
    findings.record()
    tally.unfinished |= output.cut and bool(tally.tests or tally.failures)


def _note_complaint(line: str, tally: Tally) -> None:
    """A command that runs several tools can fail in one whose output has no reader."""
    has_room = len(tally.complaints) < _KEPT_COMPLAINTS
    if has_room and _COMPLAINT.search(line) and not _KNOWN_TOTAL.match(line):
        tally.complaints.append(line.strip())
