"""unittest's report, for runs that the probe could not reach."""

import re

from assay.runners.printed.lines import Account, Lines
from assay.runners.results import TestStatus
from assay.runners.tally import Tally
from assay.runners.tracebacks import python_message, python_place

_NAME = r"(\w{1,300}) \(([\w.]{1,500})\)"
_RAN = r"Ran (\d{1,9}) tests? in \d+\.\d+s$"
OPENS = rf"test\w{{0,300}} \(\w+\.[\w.]+\)(?: \.\.\.|$)|(?:FAIL|ERROR): {_NAME}|{_RAN}"

_STARTED = re.compile(_NAME)
_FAILED = re.compile(rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_NAME}")
_ENDED = re.compile(r"(?:^| \.\.\. )(ok$|skipped ['\"]|expected failure$)")
_CLOSES = re.compile(_RAN)


def read(lines: Lines, tally: Tally) -> None:
    tally = tally.unless_reported("unittest")
    tests: list[Account] = []
    failed: list[Account] = []
    closing = None
    for line in lines:
        if closing := _CLOSES.match(line):
            break
        if found := _FAILED.match(line):
            failed.append(lines.account(_id(found)))
        elif failed:
            if line.strip("=-"):
                failed[-1].add(line)
        else:
            if found := _STARTED.match(line):
                tests.append(lines.account(_id(found)))
            if tests and (found := _ENDED.search(line)):
                tests[-1].status = TestStatus.PASSED if found[1] == "ok" else TestStatus.SKIPPED
    _record(tests, failed, tally)
    if closing:
        passed = sum(test.status is TestStatus.PASSED for test in tests)
        _summary(lines, int(closing[1]) - passed, failed, tally)
    else:
        tally.unfinished |= bool(tests)


def _id(found: re.Match[str]) -> str:
    method, owner = found[1], found[2]
    # Python 3.11 began to repeat the method's name in the brackets.
    name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
    return name.removeprefix("unittest.loader._FailedTest.")


def _record(tests: list[Account], failed: list[Account], tally: Tally) -> None:
    for test in tests:
        if test.status:
            tally.test(test.name, test.status)
    for test in failed:
        place = python_place(test.text, tally.places)
        tally.failed_test(test.name, python_message(test.text), place, test.text)


def _summary(lines: Lines, unnamed: int, failed: list[Account], tally: Tally) -> None:
    summary = next(filter(None, lines), "")
    skips = re.findall(r"(?:skipped|expected failures)=(\d{1,9})", summary)
    others = sum(map(int, skips)) + len({test.name for test in failed})
    tally.unnamed_passes += max(unnamed - others, 0)
    tally.unnamed_failures("unittest", summary.startswith("FAILED") and not failed)
    tally.closed.add("unittest")
