"""Comparing two runs of one check: which failures are new, old or fixed."""

import re
from collections import Counter
from dataclasses import replace

from assay.core.ids import TestId
from assay.core.text import count, listed, printable
from assay.ecosystems.base.results import Failure, TestStatus
from assay.verdicts.runs import Run
from assay.verdicts.verdict import CheckResult

_ERROR = re.compile(r"Error\b.*:|\berror\b.*:|not found|[Cc]annot |undefined")


def marked(after: Run, before: Run | None) -> CheckResult:
    """`after`'s result, with the failures that `before` had too marked as preexisting."""
    old = Counter(map(_identity, before.result.failures if before else ()))
    old_subtests = {f.id: f.subtests for f in (before.result.failures if before else ())}
    failures = []
    for failure in after.result.failures:
        old[_identity(failure)] -= 1
        # That a whole check failed twice does not show that it failed in the same way.
        known = old[_identity(failure)] >= 0 and not _is_whole(failure, after)
        more = Counter(failure.subtests) - Counter(old_subtests.get(failure.id, ()))
        if known and more:
            message = f"These subtests did not fail before: {listed(more)}"
            failures.append(replace(failure, message=message))
        else:
            failures.append(replace(failure, preexisting=known))
    return replace(after.result, failures=tuple(failures))


def new_failures(after: Run, before: Run | None) -> list[Failure]:
    return [failure for failure in marked(after, before).failures if not failure.preexisting]


def unread_failure(after: Run, before: Run | None) -> str | None:
    """A sign that `after` fails in some new way besides those that it names."""
    if before is None or after.passed:
        return None
    old = Counter(map(_normalized, before.complaints))
    for line in after.complaints:
        old[_normalized(line)] -= 1
        if old[_normalized(line)] < 0:
            return f'it prints "{line[:200]}"'
    now, then = after.result.exit_code, before.result.exit_code
    # A lower status is no sign, because some runners exit with their number of failures.
    if now is not None and then is not None and now > then:
        return f"its exit status went from {then} to {now}"
    return None


def plain_message(failure: Failure) -> str:
    """Without memory addresses and absolute paths, which differ from run to run."""
    return re.sub(r"0x\w+|(?<![\w.])[/\\]\S+", "", failure.message)


def reworded(after: Run, before: Run | None) -> bool:
    """Whether any failure message is new, ignoring memory addresses and absolute paths."""

    def words(run: Run | None) -> set[str]:
        failures = run.result.failures if run else ()
        return {plain_message(each) for each in failures}

    return not words(after) <= words(before)


def fixed(before: Run, after: Run) -> list[Failure]:
    """The failures of `before` that are really fixed, not just skipped or no longer reported."""
    return [failure for failure in new_failures(before, after) if _is_fixed(failure, before, after)]


def named(failures: list[Failure], run: Run) -> list[Failure]:
    """The failures that belong to a test or a linter finding, not to the check as a whole."""
    return [failure for failure in failures if not _is_whole(failure, run)]


def may_have_missed_tests(run: Run) -> bool:
    """Whether there may be tests that this run never got to name."""
    tests = run.result.tests
    return run.opaque or any(f.test not in tests or f.did_not_load for f in run.result.failures)


def loaded_nothing(run: Run) -> bool:
    """Whether all that a test runner reported is files that it could not load or build."""
    if not run.ran:
        return run.is_test_runner and not run.passed
    return run.ran == sum(failure.did_not_load for failure in run.result.failures)


def first_error(run: Run) -> str:
    """A long line is passed over, since cutting it could leave half a secret."""
    lines = (line.strip() for line in run.result.output.splitlines() if len(line) <= 300)
    return printable(next((line for line in lines if _ERROR.search(line)), ""))


def lost(before: Run, after: Run) -> list[str]:
    """The tests that ran in `before`, and are missing or skipped in `after`."""
    then, now = before.result.tests, after.result.tests
    gone = [test for test in _ran(before) if now.get(test) in (None, TestStatus.SKIPPED)]
    if before.unnamed_passes or after.unnamed_passes:
        fewer = before.ran - after.ran
        skipped = [test.text for test in gone if test in now]
        return skipped or ([count(fewer, "unnamed test")] if fewer > 0 else [])
    spare = Counter(test.family for test in _ran(after))
    spare.subtract(test.family for test in _ran(before))
    return [
        test.text
        for test in gone
        if test in now
        # A parameter's id may follow the source, as a version number or an address does.
        or (then[test] is TestStatus.PASSED and spare[test.family] < 0)
        or (then[test] is TestStatus.FAILED and not _group_now_runs(test, before, after))
    ]


def _normalized(line: str) -> str:
    """A line without what differs from run to run: counts, plurals, times and temporary paths."""
    return re.sub(r"\S*\d\S*|(?<![\w.])[/\\]\S+|s\b|\s", "", line)


def _identity(failure: Failure) -> tuple[str, str]:
    # A file has many ways not to load, and a new one is a new failure.
    return failure.id, failure.message if failure.did_not_load else ""


def _is_fixed(failure: Failure, before: Run, after: Run) -> bool:
    if _is_whole(failure, before):
        return after.passed
    if status := after.result.tests.get(failure.test):
        return status is TestStatus.PASSED
    if failure.test not in before.result.tests:
        return not after.opaque and all(failure.id != other.id for other in after.result.failures)
    return (
        _group_now_runs(failure.test, before, after) or after.unnamed_passes > before.unnamed_passes
    )


def _group_now_runs(group: TestId, before: Run, after: Run) -> bool:
    """Whether a failure stood for a file, a class or a suite, whose tests now run."""
    if group.parameters:
        return False
    ran = _ran(after)
    if any(test.is_in(group) for test in ran):
        return True
    new = [test for test in ran if test not in before.result.tests]
    if group.holds_all:
        return bool(new)
    # node's ids do not name the file, and unittest may name a module without its package.
    if group.is_file and any(test.file is None for test in new):
        return True
    return any(test.includes(group.path) for test in new)


def _is_whole(failure: Failure, run: Run) -> bool:
    return run.opaque and failure.id == run.result.name


def _ran(run: Run) -> list[TestId]:
    return [test for test, status in run.result.tests.items() if status is not TestStatus.SKIPPED]
