"""Making one run out of several runs of a whole check on one tree. All functions here are pure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from assay.core.ids import TestId
from assay.core.text import listed
from assay.ecosystems.base.results import Failure, TestStatus
from assay.verdicts.runs import Run
from assay.verdicts.verdict import CheckStatus


def failing(run: Run) -> set[TestId]:
    return {failure.test for failure in run.result.failures}


def passed_in(run: Run, test: TestId) -> bool:
    """Not failing is not enough, since the run may have ended before it reached the test."""
    if test in failing(run) or run.doubt:
        return False
    if status := run.result.tests.get(test):
        return status is TestStatus.PASSED
    is_whole_check = test.text == run.result.name
    return (run.passed and is_whole_check) or (bool(run.unnamed_passes) and not run.opaque)


def may_be_chance(run: Run, failures: Iterable[Failure]) -> bool:
    """A compiler or a linter would say the same again, and a timeout would take as long again."""
    result = run.result
    if run.doubt or run.missing or run.only_lints or run.hit_limit or run.setup_failed:
        return False
    if result.status is CheckStatus.TIMEOUT or (result.denial and result.denial.certain):
        return False
    return all(
        not each.did_not_load and (each.test in result.tests or each.id == result.name)
        for each in failures
    )


def flaky_in(runs: Sequence[Run]) -> frozenset[TestId]:
    failed = {test for run in runs for test in failing(run)}
    return frozenset(test for test in failed if any(passed_in(run, test) for run in runs))


def _steady_run(runs: Sequence[Run]) -> Run | None:
    """The first run in which no flaky test failed, and nothing failed that the first run lacks."""
    allowed = failing(runs[0]) - flaky_in(runs)
    return next((run for run in runs if failing(run) <= allowed and not run.doubt), None)


def merged(runs: Sequence[Run]) -> Run:
    """Only a run that really passed as a whole can stand for a pass."""
    flaky, first = flaky_in(runs), runs[0]
    if run := _steady_run(runs):
        return run._replace(flaky=flaky)
    if rest := tuple(each for each in first.result.failures if each.test not in flaky):
        tests = {**first.result.tests, **dict.fromkeys(flaky & failing(first), TestStatus.PASSED)}
        return first._replace(result=replace(first.result, failures=rest, tests=tests), flaky=flaky)
    doubt = (
        f"{first.result.name} did not pass once in {len(runs)} runs, because flaky tests fail by "
        f"turns: fix {listed(sorted(map(str, flaky)))}, or run the checks again."
    )
    return first._replace(flaky=flaky, doubt=doubt)
