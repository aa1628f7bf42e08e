"""pytest. A plugin reports its tests, and its printed report serves where that cannot reach."""

import re
from dataclasses import replace

from assay.core.ids import TestId, parse_id
from assay.ecosystems.base.lines import Lines
from assay.ecosystems.base.project_paths import Cause
from assay.ecosystems.base.runner import Runner, WantedTests
from assay.ecosystems.base.style import Style
from assay.ecosystems.base.tally import Tally
from assay.ecosystems.languages.python.coverage import read_coverage
from assay.ecosystems.languages.python.probing import attach_python, read_report
from assay.ecosystems.languages.python.suite import SILENT, suite
from assay.ecosystems.languages.python.tracebacks import python_cause

_COUNTS = r"\d{1,9} (?:passed|failed|skipped|xfailed|xpassed|errors?|deselected|warnings?)"
_NONE_RUN = r"no tests ran|(?:no|[\d/]{1,20}) tests? collected"
_STATUS = "(?:(?P<passed>PASSED|XPASS)|(?P<failed>FAILED|ERROR)|(?P<skipped>SKIPPED|XFAIL))"
# A parameter can hold the dash that otherwise ends the id.
_LEADING = rf"{_STATUS} (?P<name>[^\s\[][^\[]*?(?:\[.*?\])?)(?: - (?P<message>.*))?$"
_DOTS = r"[.FEsxX]{1,2000} +\[ *(?:\d{1,3}%|\d{1,9}/\d{1,9})\]$"


class _Printed(Style):
    runner = "pytest"
    closes = rf"(?:=+ )?(?:{_COUNTS}|{_NONE_RUN})[\w, /()]{{0,200}} in \d+\.\d+(?:s| seconds)"
    opens = rf"=+ (?:test session starts|FAILURES|ERRORS|short test summary info) =+$|{closes}"
    promises = nested = r".*= test session starts ="
    stopped = r"!.*(?:outcomes\.Exit|stopping after \d+ failure)"
    listed = (
        ("short test summary info", _LEADING),
        ("", rf"\[gw\d+\] (?:\[ *\d+%\] )?{_LEADING}"),
        ("test session starts", rf"(?=\S*::)(?P<name>.+?)(?: <- \S+)? {_STATUS}(?: \(| +\[|$)"),
    )
    failure = ("FAILURES|ERRORS", r"_+ (?!_ )(?:ERROR (?:collecting|at \w+ of) )?(?P<name>.+) _+$")
    ends = r"=+ (?P<part>.{1,100}) =+$"

    def file(self, test: str) -> str | None:
        return self.places.path(test.partition("::")[0]) if ".py" in test else None

    def heading(self, test: str) -> str:
        return test.split("::", 1)[-1].replace("::", ".")

    def cause(self, account: str) -> Cause:
        return python_cause(account, self.places)

    def passes(self) -> int:
        tally = self.tally
        # Dots above a header were another run's.
        dots, tally.dotted_passes = 0 if self.promised else tally.dotted_passes, 0
        tally.unnamed_passes -= dots
        tally.dots_stopped &= not self.summary
        return super().passes() if self.summary else dots


def _read_dots(lines: Lines, tally: Tally) -> None:
    """The rows of dots, which under -qq are all that a passing run prints."""
    tally = tally.unless_reported("pytest")
    tally.dotted_passes = 0
    for line in lines:
        if not re.match(_DOTS, line):
            lines.put_back(line)
            break
        tally.dotted_passes += line.count(".") + line.count("X")
        tally.dots_stopped = not re.search(r"\[(?:100%|(\d+)/\1)\]$", line)
        if not tally.dots_stopped:
            break
    tally.unnamed_passes += tally.dotted_passes


def _select(wanted: WantedTests) -> list[str]:
    """The plugin looks for each in a test's id and in its file's path."""
    tests = wanted.tests("py|rst|txt|md")
    return ["::".join(filter(None, test)) for test in tests if " > " not in test[1]]


def _parse_id(text: str) -> TestId:
    test = parse_id(text, "::", files=r"[^:>]*\.py|\.")
    if test.file is None and "::" not in text:
        # A folder that could not be collected.
        return replace(test, path=tuple(text.split("/")))
    return replace(test, holds_all=test.is_file and test.name in ("conftest.py", "."))


RUNNER = Runner(
    "pytest",
    starts=r"py\.?test",
    printed={_Printed.opens: _Printed.read, _DOTS: _read_dots},
    parse_id=_parse_id,
    read_report=read_report,
    read_coverage=read_coverage,
    in_makefile=r"\b(py\.?test|unittest|tox|nox|manage\.py)\b",
    takes_test_files=True,
    detect=suite,
    attach=attach_python,
    select=_select,
    exclusive=True,
    may_say_nothing=SILENT,
)
