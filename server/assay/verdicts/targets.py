"""Whether the tests that a task must make pass do pass."""

from collections.abc import Collection

from assay.core.ids import TestId
from assay.ecosystems.base.results import TestStatus
from assay.verdicts.comparison import fixed
from assay.verdicts.observations import CheckRuns
from assay.verdicts.runs import Run

EVERY_FAILURE = "*"


def matches(target: str, test: TestId) -> bool:
    return target in (test.text, EVERY_FAILURE) or test.is_meant_by(target.removeprefix("./"))


def is_known(target: str, checks: Collection[CheckRuns]) -> bool:
    runs = [run for check in checks for run in (check.after, check.before) if run]
    return any(target == run.result.name or _ids(target, run) for run in runs)


def shortfall(target: str, checks: Collection[CheckRuns]) -> str | None:
    """Why `target` is not met, or None if it is."""
    if target == EVERY_FAILURE:
        passed = all(check.after.passed for check in checks)
        return None if passed else "The task requires every check to pass."
    if not is_known(target, checks):
        return f"The target {target} matches no test that the checks report."
    for check in checks:
        if problem := _problem(target, check.after, check.before):
            return f"The target {target} {problem}."
    return None


def _problem(target: str, after: Run, before: Run | None) -> str | None:
    if target == after.result.name:
        return None if after.passed else "still fails"
    if any(matches(target, failure.test) for failure in after.result.failures):
        return "still fails"
    now = {after.result.tests[test] for test in _ids(target, after)}
    if now == {TestStatus.SKIPPED}:
        return "is skipped"
    if before is None:
        return None
    now_fixed = {failure.test for failure in fixed(before, after)}
    failed = {failure.test for failure in before.result.failures if matches(target, failure.test)}
    if not failed <= now_fixed:
        return "is skipped" if TestStatus.SKIPPED in now else "did not run"
    return "did not run" if _ids(target, before) and not now and not failed else None


def _ids(target: str, run: Run) -> list[TestId]:
    ids = {*run.result.tests, *(failure.test for failure in run.result.failures)}
    return [test for test in ids if matches(target, test)]
