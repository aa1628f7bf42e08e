"""What two runs of one check say when they are laid side by side."""

import re
from collections import Counter
from dataclasses import replace

from assay.checks.runs import Run
from assay.checks.verdict import CheckResult, Failure, TestStatus
from assay.checks.wording import counted

SEPARATORS = ("::", " > ", "/", ".", "[")
"""What runners put between the parts of a test's id."""

_FILE = re.compile(r"[^:>]*\.(py|[cm]?[jt]sx?)|\.")


def marked(after: Run, before: Run | None) -> CheckResult:
    """`after`'s result, with the failures that `before` had too marked as preexisting."""
    old = Counter(failure.id for failure in before.result.failures) if before else Counter[str]()
    failures = []
    for failure in after.result.failures:
        old[failure.id] -= 1
        # That a whole check failed twice does not show that it failed in the same way.
        known = old[failure.id] >= 0 and not _is_whole(failure, after)
        failures.append(replace(failure, preexisting=known))
    return replace(after.result, failures=tuple(failures))


def new_failures(after: Run, before: Run | None) -> list[Failure]:
    return [failure for failure in marked(after, before).failures if not failure.preexisting]


def fixed(before: Run, after: Run) -> list[Failure]:
    """The failures of `before` that are gone, and not just out of sight."""
    return [failure for failure in new_failures(before, after) if _mended(failure, before, after)]


def named(failures: list[Failure], run: Run) -> list[Failure]:
    """Those that are a test or a finding, and not the whole check."""
    return [failure for failure in failures if not _is_whole(failure, run)]


def is_blind(run: Run) -> bool:
    """Whether there may be tests that this run never got to name."""
    tests = run.result.tests
    return run.opaque or any(f.id not in tests or is_file(f.id) for f in run.result.failures)


def is_file(test: str) -> bool:
    """Whether a runner gave this id to a file that it could not load, and not to a test."""
    return _FILE.fullmatch(test) is not None


def lost(before: Run, after: Run) -> list[str]:
    """The tests that ran in `before`, and are missing or skipped in `after`."""
    then, now = before.result.tests, after.result.tests
    gone = [
        test
        for test, status in then.items()
        if status is not TestStatus.SKIPPED and now.get(test) in (None, TestStatus.SKIPPED)
    ]
    if before.unnamed_passes or after.unnamed_passes:
        fewer = before.ran - after.ran
        skipped = [test for test in gone if test in now]
        return skipped or (
            [counted(fewer, "test") + " of " + after.result.name] if fewer > 0 else []
        )
    spare = _families(after)
    spare.subtract(_families(before))
    return [
        test
        for test in gone
        if test in now
        # A parameter's id may follow the source, as a version number or an address does.
        or (then[test] is TestStatus.PASSED and spare[_family(test)] < 0)
        or (then[test] is TestStatus.FAILED and not _opened(test, before, after))
    ]


def is_under(test: str, group: str) -> bool:
    return test.startswith(group) and test[len(group) :].startswith(SEPARATORS)


def _mended(failure: Failure, before: Run, after: Run) -> bool:
    if _is_whole(failure, before):
        return after.passed
    if status := after.result.tests.get(failure.id):
        return status is TestStatus.PASSED
    if failure.id not in before.result.tests:
        return not after.opaque
    return _opened(failure.id, before, after) or after.unnamed_passes > before.unnamed_passes


def _opened(group: str, before: Run, after: Run) -> bool:
    """Whether a failure stood for a file or a class that would not load, whose tests now run."""
    then = before.result.tests
    new = [
        test
        for test, status in after.result.tests.items()
        if status is not TestStatus.SKIPPED and test not in then
    ]
    if group.rpartition("/")[2] in ("conftest.py", "."):
        return bool(new)
    return any(is_under(test, group) for test in new)


def _is_whole(failure: Failure, run: Run) -> bool:
    return run.opaque and failure.id == run.result.name


def _family(test: str) -> str:
    return test.partition("[")[0] if test.endswith("]") else test


def _families(run: Run) -> Counter[str]:
    tests = run.result.tests.items()
    return Counter(_family(test) for test, status in tests if status is not TestStatus.SKIPPED)
