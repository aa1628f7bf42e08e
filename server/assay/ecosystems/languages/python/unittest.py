"""unittest. Hooks report its tests, and the printed report serves where none can."""

import re
from dataclasses import replace

from assay.core.ids import TestId, parse_id
from assay.ecosystems.base.project_paths import Cause
from assay.ecosystems.base.runner import Runner, WantedTests
from assay.ecosystems.base.style import Style
from assay.ecosystems.languages.python.coverage import read_coverage
from assay.ecosystems.languages.python.probing import attach_python, read_report
from assay.ecosystems.languages.python.suite import SILENT
from assay.ecosystems.languages.python.tracebacks import python_cause

_NAME = r"(?P<name>\w{1,300} \([\w.]{1,500}\))"
_FIXTURE = re.compile(r"^(?:setUp|tearDown)\w+ \((.*)\)$")
_ENDED = r"(?:(?P<passed>ok$)|(?P<skipped>skipped ['\"]|expected failure$))"


class _Printed(Style):
    runner = "unittest"
    closes = r"Ran (\d{1,9}) tests? in \d+\.\d+s$"
    promises = r"test\w{0,300} \(\w+\.[\w.]+\)(?: \.\.\.|$)"
    opens = rf"{promises}|(?:FAIL|ERROR): \w{{1,300}} \([\w.]{{1,500}}\)|{closes}"
    listed = (("", rf"{_NAME}(?:.* \.\.\. {_ENDED})?"), ("", rf"(?:.* \.\.\. )?{_ENDED}"))
    failure = ("", rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_NAME}")
    ends = "={70}$"
    rule = "-{70}$"

    def id(self, printed: str) -> str:
        method, owner = printed.removesuffix(")").split(" (")
        # Python 3.11 began to repeat the method's name in the brackets.
        name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
        return name.removeprefix("unittest.loader._FailedTest.")

    def cause(self, account: str) -> Cause:
        return python_cause(account, self.places)

    def passes(self) -> int:
        ran = re.match(self.closes, self.summary)
        if ran is None:
            return 0
        outcome, failed = next(filter(None, self.lines), ""), {name for name, _ in self.failures}
        self.tally.unnamed_failures("unittest", outcome.startswith("FAILED") and not failed)
        skips = re.findall(r"(?:skipped|expected failures)=(\d{1,9})", outcome)
        return int(ran[1]) - sum(map(int, skips)) - len(failed)


def _select(wanted: WantedTests) -> list[str]:
    """The hooks look for each in a test's id and in its file's path."""
    names = (f"{path}::{rest}".strip(":") for path, rest in wanted.tests("py"))
    return [_FIXTURE.sub(r"\1", name) for name in names]


def _parse_id(text: str) -> TestId:
    """A class or a module that fails as a whole is named by its fixture."""
    return replace(parse_id(_FIXTURE.sub(r"\1", text), r"\."), text=text)


RUNNER = Runner(
    "unittest",
    starts="unittest",
    printed={_Printed.opens: _Printed.read},
    parse_id=_parse_id,
    failed_to_load="Failed to import test module",
    read_report=read_report,
    read_coverage=read_coverage,
    takes_test_files=True,
    attach=attach_python,
    select=_select,
    exclusive=True,
    may_say_nothing=SILENT,
)
