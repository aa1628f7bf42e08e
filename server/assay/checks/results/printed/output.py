"""Handing each stretch of a check's output to the reader of the runner that printed it."""

import re
from collections.abc import Iterable

from assay.checks.results.printed import cargo, go, jest, node, pytest, unittest, vitest
from assay.checks.results.printed.findings import Findings
from assay.checks.results.printed.lines import Lines, TooManyResultsError
from assay.checks.results.tally import Tally

_READERS = {
    "pytest": (pytest.OPENS, pytest.read),
    "unittest": (unittest.OPENS, unittest.read),
    "cargo": (cargo.OPENS, cargo.read),
    "go": (go.OPENS, go.read),
    "tap": (node.TAP_OPENS, node.read_tap),
    "spec": (node.SPEC_OPENS, node.read_spec),
    "jest": (jest.OPENS, jest.read),
    "vitest": (vitest.OPENS, vitest.read),
}


def read_output(output: Iterable[str], tally: Tally, runner: str | None, failed: bool) -> None:
    """Add what `output` tells to `tally`.

    If the command is plainly one `runner`, text in another's style was printed by a test. Findings
    count only if the command `failed`.
    """
    names = [runner] if runner in _READERS else list(_READERS)
    opens = re.compile("|".join(f"(?P<{name}>{_READERS[name][0]})" for name in names))
    lines = Lines(output)
    findings = Findings(lines, tally)
    try:
        for line in lines:
            if found := opens.match(line):
                lines.put_back(line)
                _READERS[str(found.lastgroup)][1](lines, tally)
                lines.unclaimed.clear()
                continue
            lines.unclaimed.append(line)
            if failed:
                findings.add(line)
    except TooManyResultsError:
        tally.unfinished = True
    findings.record()
