"""cargo-nextest, whose ids are those of its own JUnit report."""

import re
from dataclasses import replace

from assay.runners.adapter import Launch, Runner
from assay.runners.adapters import cargo
from assay.runners.printed.lines import Lines
from assay.runners.printed.style import Report, Style
from assay.runners.project_paths import Place
from assay.runners.tally import Tally
from assay.runners.wanted import Wanted
from assay.sandbox.shell import Invocation

_TEST = r" \[[ \d.s]{1,20}\] (?:\([ \d/─]{1,20}\) )?(?P<name>\S+ \S+)$"
_FAILED = r" {0,12}(?:TRY \d+ )?(?:FAIL|TIMEOUT|ABORT|SIG[A-Z]+|LEAK-FAIL|FAIL \+ LEAK)"


class _Printed(Style):
    runner = "nextest"
    opens = promises = r" {4}Starting \d+ tests? across \d+ binar"
    closes = r" {5}Summary \["
    stopped = rf"{closes}.*\] \d+/\d+ tests? run"
    listed = (("", rf" {{0,12}}(?:TRY \d+ )?(?:(?P<passed>PASS|LEAK)|(?P<skipped>SKIP)){_TEST}"),)
    failure = ("", _FAILED + _TEST)
    ends = r" {0,12}[A-Z][A-Z\d ]{3,12} \[|─{12}$|  Cancelling "

    def id(self, printed: str, report: Report, tally: Tally) -> str:
        return printed.replace(" ", "::")

    def explain(self, text: str, report: Report, tally: Tally) -> tuple[str, Place]:
        text = re.sub(r"(?m)^(?:  \w+ ───$| {4})", "", text)
        return cargo.message(text), cargo.panic_place(text, tally)

    def passes(self, report: Report, lines: Lines, tally: Tally) -> int:
        # A test that passed on a later try has not failed.
        passed = {test.name for test in report.tests}
        report.failures = [failure for failure in report.failures if failure[0] not in passed]
        return super().passes(report, lines, tally)


def _select(call: Invocation, wanted: Wanted) -> list[str]:
    """By a test's own name, since an id does not show where its binary's name ends."""
    names = tuple(name.rpartition("::")[2] for name in wanted.names)
    return cargo.select(call, replace(wanted, names=names))


def _attach(launch: Launch) -> None:
    cargo.add_filters(launch, launch.selection.get("nextest", []))


RUNNER = Runner(
    "nextest",
    starts=r"cargo (?:\+\S+ )?nextest r(?:un)?",
    printed={_Printed.opens: _Printed().read},
    attach=_attach,
    select=_select,
    selects_when_wrapped=False,
)
