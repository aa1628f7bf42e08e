"""cargo-nextest, whose ids are those of its own JUnit report."""

import re
from functools import partial

from assay.ecosystems.base.project_paths import Cause
from assay.ecosystems.base.runner import Runner, WantedTests
from assay.ecosystems.base.style import Style
from assay.ecosystems.languages.rust import cargo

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

    def id(self, printed: str) -> str:
        return printed.replace(" ", "::")

    def cause(self, account: str) -> Cause:
        return cargo.cause(re.sub(r"(?m)^(?:  \w+ ───$| {4})", "", account), self.places)

    def passes(self) -> int:
        # A test that passed on a later try has not failed.
        passed = {test.name for test in self.tests}
        self.failures = [failure for failure in self.failures if failure[0] not in passed]
        return super().passes()


def _select(wanted: WantedTests) -> list[str]:
    """By a test's own name, since an id does not show where its binary's name ends."""
    names = tuple(name.rpartition("::")[2] for name in wanted.names)
    return cargo.select(wanted._replace(names=names))


RUNNER = Runner(
    "nextest",
    starts=r"cargo (?:\+\S+ )?nextest r(?:un)?",
    printed={_Printed.opens: _Printed.read},
    attach=partial(cargo.add_filters, "nextest"),
    select=_select,
    selects_when_wrapped=False,
)
