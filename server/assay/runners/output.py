"""Handing each stretch of a check's output to the reader of the runner that printed it."""

import re
from collections.abc import Iterable

from assay.runners.adapters import RUNNERS
from assay.runners.printed.findings import Findings
from assay.runners.printed.lines import Lines, TooManyResultsError
from assay.runners.tally import Tally

_COMPLAINT = re.compile(
    r"(?:error|exception)s?\b|\b(?:fail(?:s|ed|ing|ures?)?|fatal|panic(?:ked)?|invalid|mismatch"
    r"|differs?|denied|missing|not found|would reformat|style issues)\b",
    re.I,
)
_KNOWN_TOTAL = re.compile(r"Found \d+ errors?|✖ \d+ problems?|Errors +Files$|[#ℹ] fail \d+$")
_KEPT_COMPLAINTS = 2000


def read_output(output: Iterable[str], tally: Tally, runner: str | None, failed: bool) -> None:
    """Add what `output` tells to `tally`.

    If the command is plainly one `runner`, text in another's style was printed by a test. Findings
    count only if the command `failed`.
    """
    readers = [r for each in RUNNERS if runner in (None, each.name) for r in each.printed.items()]
    opens = re.compile("|".join(f"(?P<r{n}>{first})" for n, (first, _) in enumerate(readers)))
    lines = Lines(output)
    findings = Findings(lines, tally)
    try:
        for line in lines:
            if found := opens.match(line):
                lines.put_back(line)
                readers[int(str(found.lastgroup)[1:])][1](lines, tally)
                lines.unclaimed.clear()
                continue
            lines.unclaimed.append(line)
            if failed and not findings.add(line) and runner is None:
                _note_complaint(line, tally)
    except TooManyResultsError:
        tally.unfinished = True
    findings.record()


def _note_complaint(line: str, tally: Tally) -> None:
    """A command that runs several tools can fail in one whose output has no reader."""
    has_room = len(tally.complaints) < _KEPT_COMPLAINTS
    if has_room and _COMPLAINT.search(line) and not _KNOWN_TOTAL.match(line):
        tally.complaints.append(line.strip())
