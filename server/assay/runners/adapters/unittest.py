"""unittest and Django. Hooks report their tests, and the printed report serves where none can."""

import re

from assay.runners.adapter import Runner
from assay.runners.printed.lines import Lines
from assay.runners.printed.style import Report, Style
from assay.runners.probing import attach_python
from assay.runners.project_paths import Place
from assay.runners.tally import Tally
from assay.runners.tracebacks import python_message, python_place
from assay.runners.wanted import Wanted
from assay.sandbox.shell import Invocation

_NAME = r"(?P<name>\w{1,300} \([\w.]{1,500}\))"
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

    def id(self, printed: str, report: Report, tally: Tally) -> str:
        method, owner = printed.removesuffix(")").split(" (")
        # Python 3.11 began to repeat the method's name in the brackets.
        name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
        return name.removeprefix("unittest.loader._FailedTest.")

    def explain(self, text: str, report: Report, tally: Tally) -> tuple[str, Place]:
        return python_message(text), python_place(text, tally.places)

    def passes(self, report: Report, lines: Lines, tally: Tally) -> int:
        ran = re.match(self.closes, report.summary)
        if ran is None:
            return 0
        outcome, failed = next(filter(None, lines), ""), {name for name, _ in report.failures}
        tally.unnamed_failures("unittest", outcome.startswith("FAILED") and not failed)
        skips = re.findall(r"(?:skipped|expected failures)=(\d{1,9})", outcome)
        return int(ran[1]) - sum(map(int, skips)) - len(failed)


def _select(call: Invocation, wanted: Wanted) -> list[str]:
    """The hooks look for each in a test's id and in its file's path."""
    names = (f"{path}::{rest}".strip(":") for path, rest in wanted.tests("py"))
    return [re.sub(r"^(?:setUp|tearDown)\w+ \((.*)\)$", r"\1", name) for name in names]


RUNNER = Runner(
    "unittest",
    starts="unittest",
    printed={_Printed.opens: _Printed().read},
    attach=attach_python,
    select=_select,
    exclusive=True,
)
DJANGO = Runner(
    "unittest", starts=r"(?:python[\d.]* )?\S*manage\.py test", printed={}, select=_select
)
